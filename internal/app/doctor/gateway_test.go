package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

func serving(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// offering serves MCP with the named tools, to anyone.
func offering(t *testing.T, names ...string) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	for _, name := range names {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, nil)
	}
	stateless := &mcp.StreamableHTTPOptions{Stateless: true}
	return serving(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, stateless))
}

func (c *clinic) withSystems(format string, args ...any) {
	write(c.t, c.Policy, rules+"systems: ["+fmt.Sprintf(format, args...)+"]\n")
}

func TestDoctorHoldsTheGatewayAndItsTokensAgainstThePolicy(t *testing.T) {
	t.Parallel()
	c := newClinic(t, storetest.SQLite(t))
	c.finds("ok gateway: these settings have no --gateway-listen")
	c.GatewayListen = "127.0.0.1:8423"
	c.finds("warning gateway: the policy has no system with mcp")
	c.withSystems("{name: qms, mcp: %q}", offering(t, "update"))
	c.finds("ok gateway: serve would offer it on 127.0.0.1:8423", "warning gateway: no connector token works")

	people := identity.New(c.serve())
	connector := func(name, workflow string) {
		grants := []service.RoleGrant{{Role: service.Connector, Workflow: workflow}}
		_, err := people.Add(service.Account{User: name, Name: name, Token: true, Grants: grants})
		must(t, err)
	}
	connector("mistyped", "deviatons")
	connector("retired", "")
	must(t, people.Disable("retired"))
	c.finds(`warning gateway: the token mistyped can get no grant: .*"deviatons"`, "warning gateway: no connector token works")
	connector("platform", "deviations")
	c.Observe, c.Settings = true, func() error { return errors.New("--gateway-listen: no port") }
	c.finds(`ok gateway: agents can use it with the token of platform\.`, "warning gateway: under --observe",
		"warning gateway: its address is not checked")
	c.GatewayListen = ""
	c.finds("warning gateway: the policy has a system with mcp, and these settings have no --gateway-listen")
}

func TestDoctorAsksEachSystemForItsTools(t *testing.T) {
	c := newClinic(t, storetest.SQLite(t))
	quotes := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ ID int }
		_ = json.NewDecoder(r.Body).Decode(&request)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %d, "error": {"code": 1, "message": %q}}`, request.ID, r.Header.Get("Authorization"))
	})
	c.withSystems(`{name: qms, mcp: %q, token_env: HOLDPOINT_SYSTEM_QMS, version: answer.v,
  lookup: {tool: get_deviaton, arguments: {deviation_id: id}}},
  {name: lims, lookup: "http://127.0.0.1/{id}", version: answer.v, token_env: HOLDPOINT_LOOKUP_LIMS},
  {name: bare, mcp: %q}, {name: odd, mcp: %q}, {name: quotes, mcp: %q, token_env: HOLDPOINT_SYSTEM_QMS}`,
		serving(t, qms.New().MCPHandler("SECRET-token", nil, false)), offering(t), offering(t, "a\nok \x1b"), serving(t, quotes))
	c.finds("failed systems: qms has no credential: HOLDPOINT_SYSTEM_QMS is not set", "failed systems: lims has no credential",
		"warning systems: bare answers, and lists no tools", `warning systems: .* of odd: a<U\+000A>ok <U\+001B>\.`)
	t.Setenv("HOLDPOINT_SYSTEM_QMS", "SECRET-wrong")
	c.finds("failed systems: qms did not list its tools: the system does not accept", `failed systems: quotes did not list .*Bearer \*\*\*`)
	t.Setenv("HOLDPOINT_SYSTEM_QMS", "SECRET-token")
	c.finds("ok systems: qms answers, and lists 4 tools", `failed systems: qms does not list "get_deviaton"`,
		"warning systems: no rule classifies these tools of qms: get_batch, get_deviation, release_batch, update_deviation")
}

func TestASilentSystemIsNamed(t *testing.T) {
	t.Parallel()
	c := newClinic(t, storetest.SQLite(t))
	c.withSystems("{name: qms, mcp: %q}", serving(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-t.Context().Done()
	})))
	p, err := policy.Load(c.Policy)
	must(t, err)
	e := &examination{
		Config: c.Config, condition: func() (store.Condition, error) { return store.Condition{}, nil },
		policyFile: func() (*policy.Policy, error) { return p, nil },
	}
	over, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	if found := e.systems(over); len(found) != 1 || !strings.HasPrefix(found[0].Detail, "qms did not list its tools within") {
		t.Errorf("found %+v", found)
	}
}
