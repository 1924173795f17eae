package simulator_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/holdpoint/holdpoint/simulator"
)

func knock(sim *simulator.Simulator, method, path string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	request.Header.Set("X-Api-Key", simulator.DefaultAPIKey)
	sim.ServeHTTP(response, request)
	return response
}

func TestTheRealLimitsHoldUnlessTheyAreLifted(t *testing.T) {
	admitted := func(opts simulator.Options, method string) (n int) {
		sim := simulator.New(opts)
		defer sim.Close()
		for n < 2000 && knock(sim, method, "/v1/sessions").Code != http.StatusTooManyRequests {
			n++
		}
		return n
	}
	equal(t, "reads", admitted(simulator.Options{}, http.MethodGet), 1200)
	equal(t, "writes", admitted(simulator.Options{}, http.MethodPost), 300)
	equal(t, "unlimited writes", admitted(simulator.Options{Unlimited: true}, http.MethodPost), 2000)
}

func TestEveryResponseNamesTheWorkspace(t *testing.T) {
	sim := simulator.New(simulator.Options{WorkspaceID: "wrkspc_other", ReadsPerMinute: 2})
	defer sim.Close()
	elsewhere := simulator.New(simulator.Options{})
	defer elsewhere.Close()
	sim.AddAgent(`{}`).Start(simulator.SessionOptions{})
	foreign := elsewhere.AddAgent(`{}`).Start(simulator.SessionOptions{}).ID
	for _, want := range []struct {
		path   string
		status int
	}{{"/v1/sessions", 200}, {"/v1/sessions/" + foreign, 404}, {"/v1/sessions", 429}} {
		response := knock(sim, http.MethodGet, want.path)
		equal(t, "status", response.Code, want.status)
		equal(t, "workspace", response.Header().Get("Anthropic-Workspace-Id"), "wrkspc_other")
	}
}
