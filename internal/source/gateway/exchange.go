package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/control/system"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/loopback"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

const (
	maxBody  = 4 << 20     // of a request, in bytes
	bodyTime = time.Minute // in which it has to arrive
)

// exchange is one request of the platform, on its way through.
type exchange struct {
	*Gateway
	ctx context.Context
	w   http.ResponseWriter
	in  *http.Request

	connector string
	workflow  string // that of its token; empty if it has none
	state     *service.State
	policy    *policy.Policy
	system    policy.System
	message   mcpwire.Message // the body's, unless that is a batch

	token     system.Token  // the system's own, once a request has left
	streaming bool          // the client has been sent the start of a stream
	lastEvent mcpwire.Event // the latest id and the latest wait that the system's stream has given
}

// authenticate finds the connector whose token the request has. end is to be called when the request is over.
func (x *exchange) authenticate(cancel context.CancelFunc) (end func(), err error) {
	if origin := x.in.Header.Get("Origin"); origin != "" && !isLocal(origin) {
		return nil, refuse(http.StatusForbidden, "Holdpoint's gateway serves no web pages' requests.")
	}
	scheme, token, _ := strings.Cut(x.in.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	const remedy = "The session's vault needs, for this URL, a token from: holdpoint token add NAME --role connector"
	account, err := x.Identity.Bearer(x.ctx, token)
	lapsed, hasLapsed := errors.AsType[identity.Lapsed](err)
	switch {
	case hasLapsed:
		return nil, refuse(http.StatusUnauthorized, "This is Holdpoint's gateway, and %v.", lapsed)
	case errors.Is(err, identity.ErrInvalid) || !strings.EqualFold(scheme, "Bearer"):
		return nil, refuse(http.StatusUnauthorized, "This is Holdpoint's gateway, and the request has none of its tokens. %s", remedy)
	case err != nil:
		return nil, err
	}
	workflow, isConnector := account.AsToken(service.Connector, x.Gate.Now())
	if !isConnector {
		return nil, refuse(http.StatusForbidden, "The token %s is not a connector's. %s", account.User, remedy)
	}
	x.connector, x.workflow = account.User, workflow
	return x.inUse.Begin(token, account, cancel), nil
}

func isLocal(origin string) bool {
	u, err := url.Parse(origin)
	return err == nil && loopback.Is(u.Hostname())
}

func (x *exchange) run() (err error) {
	x.state, err = x.Store.Service(x.ctx)
	if err != nil {
		return err
	}
	x.policy, err = policies.InForce(x.ctx, x.Store, x.state)
	if err != nil {
		return err
	}
	name := x.in.PathValue("system")
	x.system = x.policy.System(name)
	if x.system.MCP == "" {
		return refuse(http.StatusNotFound, "Holdpoint's policy has no system %.100q with an mcp URL.", name)
	}
	switch x.in.Method {
	case http.MethodPost:
		return x.post()
	case http.MethodGet, http.MethodDelete: // a session's stream, and its end
		return x.relay(nil, nil)
	}
	x.w.Header().Set("Allow", "GET, POST, DELETE")
	return refuse(http.StatusMethodNotAllowed, "An MCP server takes GET, POST and DELETE.")
}

func (x *exchange) post() error {
	body, err := x.readBody()
	if err != nil {
		return err
	}
	messages, batch, err := mcpwire.ReadRequest(body)
	if err != nil {
		return malformed(err)
	}
	if !batch {
		x.message = messages[0]
	}
	for _, m := range messages {
		if err := mcpwire.CheckHeaders(x.in.Header, m); err != nil {
			return mismatched(err)
		}
	}
	if x.message.Method == mcpwire.CallTool {
		return x.call(body)
	}
	listings := slices.DeleteFunc(messages, func(m mcpwire.Message) bool { return m.Method != mcpwire.ListTools })
	if len(listings) == 0 {
		return x.relay(body, nil)
	}
	return x.relay(body, func(reply []byte) ([]byte, error) { return x.editListings(listings, reply) })
}

func (x *exchange) readBody() ([]byte, error) {
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "Holdpoint's gateway takes a request of up to %d MiB.", maxBody>>20)
	switch {
	case x.in.ContentLength > maxBody:
		return nil, tooLarge
	case x.in.Header["Content-Encoding"] != nil:
		return nil, refuse(http.StatusUnsupportedMediaType, "Holdpoint's gateway reads the body, so send it with no Content-Encoding.")
	}
	connection := http.NewResponseController(x.w)
	_ = connection.SetReadDeadline(time.Now().Add(bodyTime)) // only a test's recorder has none
	body, err := io.ReadAll(io.LimitReader(x.in.Body, maxBody+1))
	switch {
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "The body did not arrive whole.")
	case len(body) > maxBody:
		return nil, tooLarge
	}
	_ = connection.SetReadDeadline(time.Time{})
	return body, nil
}
