package proxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// refusal is the proxy's own answer to a request. Its message says what to change.
type refusal struct {
	status  int
	message string

	evenObserving bool // the request cannot be forwarded in any mode
}

func (r refusal) Error() string { return r.message }

func (r refusal) inAnyMode() refusal {
	r.evenObserving = true
	return r
}

// maxMessage bounds a refusal, which can quote the request, in characters.
const maxMessage = 2000

func refuse(status int, format string, args ...any) refusal {
	return refusal{status: status, message: fmt.Sprintf("%.*s", maxMessage, secret.MaskServers(fmt.Sprintf(format, args...)))}
}

func forbidden(format string, args ...any) refusal {
	return refuse(http.StatusForbidden, format, args...)
}

// platformError is the platform's refusal of a request that the proxy made for an application, which gets it as it came.
type platformError struct {
	status int
	header http.Header
	body   []byte
}

func (e platformError) Error() string { return fmt.Sprintf("the platform answered %d", e.status) }

// errNoAnswer is wrapped by the error of a request that the platform did not answer.
var errNoAnswer = errors.New("the platform gave no answer")

// errMayHaveApplied is wrapped, too, if that request was a write.
var errMayHaveApplied = errors.New("the request may have taken effect")

var errorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusForbidden:             "permission_error",
	http.StatusConflict:              "conflict_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	http.StatusBadGateway:            "api_error",
	http.StatusServiceUnavailable:    "api_error",
	http.StatusBadRequest:            "invalid_request_error",
}

// answerError answers in the platform's shape, so that the SDKs raise the error as usual.
func (p *Proxy) answerError(w http.ResponseWriter, r *http.Request, err error) {
	if passed, ok := errors.AsType[platformError](err); ok {
		maps.Copy(w.Header(), passed.header)
		w.WriteHeader(passed.status)
		_, _ = w.Write(passed.body) // a client that has gone needs no answer
		return
	}
	answer := p.refusalFor(r.Context(), err)
	if answer.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "10")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	detail := map[string]string{"type": errorTypes[answer.status], "message": answer.message}
	_ = json.MarshalWrite(w, map[string]any{"type": "error", "error": detail}, rawjson.Lenient, json.Deterministic(true))
}

// refusalFor puts an error in words for the application. The cause of a failure stays in the server's log.
func (p *Proxy) refusalFor(ctx context.Context, err error) refusal {
	if r, ok := errors.AsType[refusal](err); ok {
		return r
	}
	switch {
	case errors.Is(err, watch.ErrNoSlot):
		return refuse(http.StatusTooManyRequests, "The platform's limits left no room for this request in time. It was not forwarded.")
	case errors.Is(err, platform.ErrTooLarge):
		return refuse(http.StatusRequestEntityTooLarge, "The body is over %d MiB. It was not forwarded.", platform.MaxUpload>>20)
	case errors.Is(err, gate.ErrChanged):
		return refuse(http.StatusConflict, "Holdpoint's policy or mode changed just now. The request was not forwarded, so send it again.")
	}
	if ctx.Err() == nil {
		p.Logger.Warn("a request at the proxy failed", "error", err)
	}
	switch {
	case errors.Is(err, errMayHaveApplied):
		return refuse(http.StatusBadGateway, "Holdpoint forwarded the request, and has no answer to give. It may have taken effect.")
	case errors.Is(err, errNoAnswer):
		return refuse(http.StatusBadGateway, "Holdpoint got no usable answer from the platform. Its server's log says why.")
	case errors.Is(err, watch.ErrUnread):
		return refuse(http.StatusServiceUnavailable, "Holdpoint could not copy the session's history first, so it did not forward this.")
	}
	return refuse(http.StatusServiceUnavailable, "Holdpoint cannot use its store, so it did not forward this. Its server's log says why.")
}

// asRefusal makes a refusal of the gate's own, and leaves any other error as it is.
func asRefusal(err error) error {
	if r, ok := errors.AsType[authority.Refusal](err); ok {
		return forbidden("%s", string(r))
	}
	return err
}

// object records a refusal, unless the application's are coming too fast. Then the next entry counts it.
func (x *exchange) object(why refusal, observing bool) error {
	unlogged, mayLog := x.applications.countObjection(x.request.Application)
	if !mayLog {
		return nil
	}
	r := x.request
	return x.Gate.Object(service.Objection{
		Caller: r.Caller, Action: r.Action, Method: r.Method, Path: r.Path, Why: why.message, Observing: observing, Unlogged: unlogged,
	})
}
