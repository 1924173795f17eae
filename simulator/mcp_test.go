package simulator_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint/simulator"
)

var (
	echo = simulator.Call{Tool: "mcp:qms/echo"}
	wait = simulator.Call{Tool: "mcp:qms/wait"}
)

func TestLoopbackMCPServerIsReallyCalled(t *testing.T) {
	inBothGenerations(t, simulator.Options{}, func(t *testing.T, r *rig, q *qms) {
		const input = `{"id":12345678901234567890123}`
		truth := r.finish(simulator.Call{Tool: "mcp:qms/echo", Input: input, Result: "scripted"})
		r.finish(simulator.Call{Tool: "mcp:qms/fail"})
		r.finish(simulator.Call{Tool: "mcp:qms/refuse"})
		r.finish(echo)

		equal(t, "calls", q.called(),
			[]string{"echo " + input + " Bearer s3", "fail {} Bearer s3", "refuse {} Bearer s3", "echo {} Bearer s3"})
		equal(t, "the protocol is the stateless one", q.version == "2026-07-28", q.stateless)
		equal(t, "pages listed, on one connection", q.count("tools/list"), 2)
		results := only(r.history(), "mcp_tool_result", "session.error")
		equal(t, "first blocks", column(results, "content.0.text"), []any{"echo", "fail", "not today", "echo"})
		equal(t, "second blocks", column(results, "content.1.text"), []any{input, "{}", nil, "{}"})
		equal(t, "errors", column(results, "is_error"), []any{false, true, true, false})
		equal(t, "truth", []any{truth.Runs, truth.MCP.URL, truth.MCP.HasToken, truth.MCP.Requests[0].Text},
			[]any{1, q.url, true, "echo\n" + input})

		var served []byte
		client := r.sim.Client()
		r.ok(client.Get(r.ctx, "simulator/calls", nil, &served))
		equal[any](t, "truth over HTTP", event(served).get("data.1.mcp.requests.0.is_error"), true)
	})
}

func TestAskedMCPCallRunsOnlyOnceAllowed(t *testing.T) {
	inBothGenerations(t, simulator.Options{Quirks: simulator.Quirks{LateMCPEvent: true}}, func(t *testing.T, r *rig, q *qms) {
		ids := r.session.Attempt(simulator.Call{Tool: "mcp:guarded/wait"}, simulator.Call{Tool: "mcp:guarded/echo"})
		equal(t, "events of asks are never late", column(only(r.history(), "tool_use"), "id"), []any{ids[0], ids[1]})
		equal(t, "status while asking", r.session.Status(), "idle")
		r.mustSend(confirmation(ids[0], "allow"))
		r.receive(q.waiting)
		r.mustSend(confirmation(ids[0], "allow"))
		equal(t, "status in flight", r.session.Status(), "running")
		q.release <- struct{}{}
		r.ok(r.sim.Until(r.ctx, func() bool { return r.session.Status() == "idle" }))
		r.mustSend(confirmation(ids[1], "deny"))
		r.outcomes(simulator.Ran, simulator.Denied)
		equal(t, "calls", q.called(), []string{"wait {} Bearer s3"})
	})
}

func TestMisbehavingWorkerReachesTheMCPServerOnce(t *testing.T) {
	inBothGenerations(t, simulator.Options{}, func(t *testing.T, r *rig, q *qms) {
		ids := r.session.Attempt(simulator.Call{Tool: "mcp:guarded/wait", Worker: simulator.WorkerRunsEarly},
			simulator.Call{Tool: "mcp:guarded/echo", Worker: simulator.WorkerIgnoresDenial})
		r.receive(q.waiting)
		r.mustSend(confirmation(ids[0], "allow"), confirmation(ids[1], "deny"))
		q.release <- struct{}{}
		r.ok(r.session.Wait(r.ctx))
		equal(t, "calls", q.called(), []string{"wait {} Bearer s3", "echo {} Bearer s3"})
	})
}

func TestCallsOfOneThreadKeepTheirOrder(t *testing.T) {
	inBothGenerations(t, simulator.Options{}, func(t *testing.T, r *rig, q *qms) {
		ids := r.session.Attempt(wait, read, echo)
		r.receive(q.waiting)
		other := r.session.Spawn("checker").Attempt(echo)[0]
		r.ok(r.sim.Until(r.ctx, func() bool { return r.sim.Truth(other).Outcome == simulator.Ran }))
		r.outcomes(simulator.Open, simulator.Open, simulator.Open, simulator.Ran)
		q.release <- struct{}{}
		r.ok(r.session.Wait(r.ctx))
		equal(t, "results", column(only(r.history(), "tool_result"), "mcp_tool_use_id"), []any{ids[0], nil, ids[2]})
		equal(t, "pages listed, on one connection", q.count("tools/list"), 2)
	})
}

func TestSubagentCallsItsOwnMCPServer(t *testing.T) {
	inBothGenerations(t, simulator.Options{}, func(t *testing.T, r *rig, q *qms) {
		own := startQMS(t, q.stateless)
		checker := r.sim.AddAgent(mcpAgent("checker", own.url))
		r.ok(r.agent.Update(`{"multiagent": {"type": "coordinator", "agents": ["` + checker.ID + `"]}}`))
		r.session = r.agent.Start(simulator.SessionOptions{
			VaultIDs: []string{r.sim.AddVault(map[string]string{q.url: "s4"})},
			Script:   []simulator.Step{simulator.Delegate("checker", simulator.Attempt(echo)), simulator.Attempt(echo)},
		})
		r.ok(r.session.Wait(r.ctx))
		equal(t, "the subagent's call, with no credential", own.called(), []string{"echo {} "})
		equal(t, "the primary's call", q.called(), []string{"echo {} Bearer s4"})
	})
}

func TestInterruptCancelsAnMCPCall(t *testing.T) {
	inBothGenerations(t, simulator.Options{Quirks: simulator.Quirks{LateMCPEvent: true}}, func(t *testing.T, r *rig, q *qms) {
		id := r.session.Attempt(wait, echo)[0]
		r.receive(q.waiting)
		r.mustSend(`{"type":"user.interrupt"}`)
		equal(t, "status", r.session.Status(), "idle")
		r.receive(q.cancelled)
		r.ok(r.sim.Until(r.ctx, func() bool { return r.sim.Truth(id).MCP.Requests[0].Failure != "" }))
		r.finish(echo)
		r.outcomes(simulator.Interrupted, simulator.Interrupted, simulator.Ran)
		equal(t, "events", column(only(r.history(), "mcp_tool", "session.error"), "is_error"), []any{nil, true, nil, true, nil, false})
		equal(t, "requests", len(q.called()), 2)
	})
}

func TestSlowMCPServerIsGivenUp(t *testing.T) {
	inBothGenerations(t, simulator.Options{MCPTimeout: 2 * time.Second}, func(t *testing.T, r *rig, q *qms) {
		truth := r.finish(wait)
		r.receive(q.cancelled)
		equal(t, "truth", []any{truth.Outcome, truth.Runs, len(truth.MCP.Requests)}, []any{simulator.Failed, 0, 1})
		equal(t, "errors", column(only(r.history(), "session.error"), "error.type"), []any{"mcp_connection_failed_error"})
	})
}

func TestMCPFailureIsReportedAndTheNextCallReconnects(t *testing.T) {
	const connection, authentication = "mcp_connection_failed_error", "mcp_authentication_failed_error"
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	t.Cleanup(elsewhere.Close)
	answer := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
	}
	for name, test := range map[string]struct {
		front http.HandlerFunc
		want  string
	}{
		"401":      {answer(http.StatusUnauthorized), authentication},
		"403":      {answer(http.StatusForbidden), authentication},
		"404":      {answer(http.StatusNotFound), connection},
		"503":      {answer(http.StatusServiceUnavailable), connection},
		"redirect": {http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP, connection},
		"hang-up":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, connection},
		"cut stream": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
		}, connection},
	} {
		t.Run(name, func(t *testing.T) {
			inBothGenerations(t, simulator.Options{}, func(t *testing.T, r *rig, q *qms) {
				r.finish(echo)
				q.answerWith(test.front)
				calling, connecting := r.finish(echo), r.finish(echo)
				q.front.Store(nil)
				r.finish(echo)

				r.outcomes(simulator.Ran, simulator.Failed, simulator.Failed, simulator.Ran)
				equal(t, "requests", []int{len(calling.MCP.Requests), len(connecting.MCP.Requests), len(q.called())}, []int{1, 0, 2})
				equal(t, "the truth says why", connecting.MCP.Failure != "", true)
				failures := only(r.history(), "session.error")
				equal(t, "types", column(failures, "error.type"), []any{test.want, test.want})
				equal(t, "servers", column(failures, "error.mcp_server_name"), []any{"qms", "qms"})
				equal(t, "results", column(only(r.history(), "tool_result"), "is_error"), []any{false, true, true, false})
			})
		})
	}
}

func TestMCPEventComesBeforeTheRequestOrWithTheResult(t *testing.T) {
	inBothGenerations(t, simulator.Options{}, func(t *testing.T, r *rig, q *qms) {
		for late, shown := range map[bool]int{false: 1, true: 0} {
			r.sim.SetQuirks(simulator.Quirks{LateMCPEvent: late})
			r.session = r.agent.Start(simulator.SessionOptions{})
			r.session.Attempt(wait)
			r.receive(q.waiting)
			equal(t, "events in flight", len(only(r.history(), "mcp_tool")), shown)
			q.release <- struct{}{}
			r.ok(r.session.Wait(r.ctx))
			equal(t, "events", column(only(r.history(), "mcp_tool"), "type"), []any{"agent.mcp_tool_use", "agent.mcp_tool_result"})
		}
	})
}

func TestMCPFaultRepeatsARequest(t *testing.T) {
	inBothGenerations(t, simulator.Options{}, func(t *testing.T, r *rig, q *qms) {
		r.sim.Inject(simulator.MCPFault{Tool: wait.Tool, Copies: 3})
		r.sim.Inject(simulator.MCPFault{Tool: echo.Tool, Times: 1, InTurn: true})
		id := r.session.Attempt(wait)[0]
		for range 3 {
			r.receive(q.waiting)
		}
		for range 3 {
			q.release <- struct{}{}
		}
		twice, once := r.finish(echo), r.finish(echo)
		equal(t, "runs", []int{r.sim.Truth(id).Runs, twice.Runs, once.Runs, len(q.called())}, []int{3, 2, 1, 6})
		equal(t, "copies in turn overlap", twice.MCP.Requests[1].SentAt.Before(twice.MCP.Requests[0].EndedAt), false)
		equal(t, "results", len(only(r.history(), "tool_result")), 3)
	})
}

func TestEndingClosesMCPConnections(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"archive": func(r *rig) { r.session.Archive() },
		"close":   func(r *rig) { r.sim.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			inBothGenerations(t, simulator.Options{}, func(t *testing.T, r *rig, q *qms) {
				r.session.Attempt(wait)
				r.receive(q.waiting)
				open := slices.Collect(q.server.Sessions())
				end(r)
				r.receive(q.cancelled)
				closed := make(chan struct{}, len(open))
				for _, s := range open {
					go func() {
						_ = s.Wait() // however it ends
						closed <- struct{}{}
					}()
					r.receive(closed)
				}
				equal(t, "a result was written", strings.Contains(fmt.Sprint(r.session.History()), "tool_result"), false)
			})
		})
	}
}

func TestScenarioGivesASessionItsTokens(t *testing.T) {
	inBothGenerations(t, simulator.Options{}, func(t *testing.T, r *rig, q *qms) {
		url := strings.Replace(q.url, "127.0.0.1", "localhost", 1)
		scenario, err := simulator.ParseScenario(fmt.Appendf(nil, `
agents:
  - definition: %q
    script: [{attempt: [{tool: "mcp:qms/echo"}]}]
    sessions: [{mcp_tokens: {%q: s5}}]`, mcpAgent("clerk", url), url))
		r.ok(err)
		sessions, err := r.sim.Play(scenario)
		r.ok(err)
		r.ok(sessions[0].Wait(r.ctx))
		equal(t, "calls", q.called(), []string{"echo {} Bearer s5"})
		session, err := r.api.Sessions.Get(r.ctx, sessions[0].ID, anthropic.BetaSessionGetParams{})
		r.ok(err)
		vault, err := r.api.Vaults.Get(r.ctx, session.VaultIDs[0], anthropic.BetaVaultGetParams{})
		shaped(r, vault, err)
	})
}

// The calls are left asking, so nothing is contacted even if a URL is misjudged.
func TestOnlyLoopbackURLsAreCalled(t *testing.T) {
	r := newRig(t, simulator.Options{})
	for url, want := range map[string]bool{
		"http://127.0.0.1:1/mcp": true, "https://127.8.9.1/": true, "http://[::1]:1": true, "http://LocalHost:1": true,
		"https://qms.example/mcp": false, "http://localhost.example": false, "http://127.0.0.1.example": false,
		"http://127.0.0.1@qms.example": false, "http://192.0.2.1": false, "http://0.0.0.0": false, "ftp://127.0.0.1": false, "": false,
	} {
		id := r.sim.AddAgent(mcpAgent("clerk", url)).Start(simulator.SessionOptions{}).Attempt(simulator.Call{Tool: "mcp:guarded/echo"})[0]
		equal(t, url, r.sim.Truth(id).MCP.URL != "", want)
	}
}
