package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/tools/agenttoolset"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/engine"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/simulator"
)

type runnerOptions = anthropic.SessionToolRunnerOptions

func TestAToolRunsOnceAndOnlyWhenAllowed(t *testing.T) {
	bothGates(t, func(t *testing.T, w *world, g holdpoint.Gate) {
		w.addReviewer()
		for _, name := range []string{"ship", "chart"} { // one asks, and the platform allows the other
			s, tool := w.Session(), &spy{name: name}
			twice := holdpoint.Wrap(g, s.ID, holdpoint.Wrap(g, s.ID, tool)...)
			calls := w.runner(s, runnerOptions{Tools: twice})

			id := s.Attempt(to("custom:"+name, "allow"))[0]
			equal(t, "the result", told(<-calls), "done "+id)
			equal(t, "the input, which the SDK would have rounded", tool.input, to("", "allow").Input)
			equal(t, "the outcome is a failure", w.Await(id, call.RuleAllowed, call.StateReconciled).Report.Failed, false)

			id = s.Attempt(to("custom:"+name, "deny"))[0]
			if c := <-calls; name == "chart" {
				equal(t, "the result", told(c), "the tool was not run: Forbidden here.")
				equal(t, "it is an error", c.IsError, true)
			}
			w.Await(id, call.RuleDenied, call.StateReconciled)

			id = s.Attempt(to("custom:"+name, "review"))[0]
			w.awaitQueue(id)
			equal(t, "the runs before the signature", tool.runs(), 1)
			w.decide(id, "allow")
			equal(t, "the result", told(<-calls), "done "+id)
			c, grant := w.Await(id, call.HumanAllowed, call.StateReconciled), tool.grants[1]
			equal(t, "the key", grant.IdempotencyKey, c.Grant.Key)
			approver := holdpoint.Approver{User: "qa", Name: "QA reviewer", Role: "reviewer", Time: c.Signatures[0].Time}
			equal(t, "the approver", grant.Approvers[0], approver)
			equal(t, "the runs", tool.runs(), 2)
		}
		equal(t, "the exceptions", len(w.Exceptions("")), 0)
	})
}

func TestTwinsAreEachDecidedByThemselves(t *testing.T) {
	bothGates(t, func(t *testing.T, w *world, g holdpoint.Gate) {
		w.addReviewer()
		s, tool, twin := w.Session(), &spy{name: "chart"}, to("custom:chart", "review")
		// History still shows each twin as open when the runner turns to the next.
		w.Sim.Inject(simulator.EventFault{Type: "user.custom_tool_result", Lag: 100 * time.Millisecond})
		ids := s.Attempt(twin, twin, twin)
		calls := w.runner(s, runnerOptions{Tools: holdpoint.Wrap(g, s.ID, tool)})
		for i, decision := range []string{"allow", "deny", "allow"} {
			w.decide(ids[i], decision)
			c := <-calls
			equal(t, "the call", c.ToolUseID, ids[i])
			equal(t, "it ran under its own grant", told(c) == "done "+ids[i], decision == "allow")
		}
		equal(t, "the runs", tool.runs(), 2)
	})
}

func TestTwinsAtOnceNeverShareAGrant(t *testing.T) {
	bothGates(t, func(t *testing.T, w *world, g holdpoint.Gate) {
		s := w.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{Async: true})
		tool, twin := &spy{name: "chart"}, to("custom:chart", "allow")
		s.Attempt(twin, twin)
		calls := w.runner(s, runnerOptions{Tools: holdpoint.Wrap(g, s.ID, tool), MaxConcurrentCalls: -1})
		successes := map[string]bool{}
		for range 2 {
			if c := <-calls; !c.IsError {
				successes[told(c)] = true
			}
		}
		equal(t, "the runs, against the successes with distinct grants", tool.runs(), len(successes))
		equal(t, "one has run", tool.runs() > 0, true)
	})
}

func TestAPanicInAToolIsAFailedOutcome(t *testing.T) {
	bothGates(t, func(t *testing.T, w *world, g holdpoint.Gate) {
		s := w.Session()
		id := s.Attempt(to("custom:chart", "allow"))[0]
		c := <-w.runner(s, runnerOptions{Tools: holdpoint.Wrap(g, s.ID, &spy{name: "chart", crash: true})})
		contains(t, told(c), "out of ink")
		equal(t, "the outcome is a failure", c.IsError && w.Call(id).Report.Failed, true)
	})
}

func TestTheAgentIsToldWhenTheRunnerCannotWaitLonger(t *testing.T) {
	t.Parallel()
	w := open(t, rig.Options{})
	s, tool := w.Session(), &spy{name: "chart"}
	s.Attempt(to("custom:chart", "review"))
	c := <-w.runner(s, runnerOptions{Tools: holdpoint.Wrap(w.engine, s.ID, tool), ToolTimeout: 4 * time.Second})
	contains(t, told(c), "time limit for a tool came before the call was allowed. The call waits for 1 × reviewer to sign.")
	equal(t, "the runs", tool.runs(), 0)
}

func TestACancelledWaitRunsNothingAndCanBeTakenUp(t *testing.T) {
	bothGates(t, func(t *testing.T, w *world, g holdpoint.Gate) {
		w.addReviewer()
		s, tool, c := w.Session(), &spy{name: "chart"}, to("custom:chart", "review")
		id, wrapped := s.Attempt(c)[0], holdpoint.Wrap(g, s.ID, tool)
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() {
			_, err := wrapped[0].Execute(ctx, []byte(c.Input))
			ended <- err
		}()
		w.awaitQueue(id)
		cancel()
		if err := <-ended; !errors.Is(err, holdpoint.ErrNotRun) || !errors.Is(err, context.Canceled) || tool.runs() != 0 {
			t.Fatalf("got %v after %d runs", err, tool.runs())
		}
		w.decide(id, "allow")
		equal(t, "the next runner's result", told(<-w.runner(s, runnerOptions{Tools: wrapped})), "done "+id)
	})
}

func answering(t *testing.T, code int, body string) *holdpoint.Remote {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return &holdpoint.Remote{URL: server.URL, Token: "secret"}
}

// transport stands in for the network.
type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

var unreachable = transport(func(*http.Request) (*http.Response, error) { return nil, errors.New("connection refused") })

func TestWithoutAGrantTheAgentIsToldWhy(t *testing.T) {
	t.Parallel()
	const grant = `{"status": "granted", "call_id": "sevt_1", "name": "chart", "idempotency_key": "k", "input_text": "{}"}`
	w, closed := open(t, rig.Options{}), open(t, rig.Options{}).engine
	must(t, closed.Close())
	for name, c := range map[string]struct {
		gate holdpoint.Gate
		why  string
	}{
		"no gate":       {nil, "no Holdpoint gate is configured"},
		"nil remote":    {(*holdpoint.Remote)(nil), "no Holdpoint gate is configured"},
		"zero remote":   {&holdpoint.Remote{}, "no Holdpoint gate is configured"},
		"nil engine":    {(*engine.Engine)(nil), "not open"},
		"zero engine":   {&engine.Engine{}, "not open"},
		"closed engine": {closed, "not open"},
		"unreachable": {
			&holdpoint.Remote{URL: w.config.URL, Token: "secret", Transport: unreachable}, "unavailable: connection refused",
		},
		"plain http":     {&holdpoint.Remote{URL: "http://holdpoint.invalid", Token: "secret", Transport: unreachable}, "use https"},
		"wrong token":    {&holdpoint.Remote{URL: w.config.URL, Token: "secret"}, "401"},
		"redirect":       {answering(t, http.StatusTemporaryRedirect, grant), "307"},
		"wrong status":   {answering(t, http.StatusOK, grant), "200"},
		"echoing proxy":  {answering(t, http.StatusCreated, "Bearer secret"), "not an answer of Holdpoint's"},
		"half a grant":   {answering(t, http.StatusCreated, `{"status": "granted"}`), "malformed"},
		"another's call": {answering(t, http.StatusCreated, strings.Replace(grant, "chart", "ship", 1)), `the call is to "ship"`},
	} {
		t.Run(name, func(t *testing.T) {
			s, tool := w.Session(), &spy{name: "chart"}
			s.Attempt(to("custom:chart", "allow"))
			result := <-w.runner(s, runnerOptions{Tools: holdpoint.Wrap(c.gate, s.ID, tool)})
			contains(t, told(result), c.why)
			equal(t, "it is an error", result.IsError, true)
			equal(t, "the token shows", strings.Contains(told(result), "secret"), false)
			equal(t, "the runs", tool.runs(), 0)
		})
	}
}

func TestLaggingHistoryAndALostReportLeaveASuccess(t *testing.T) {
	t.Parallel()
	w := open(t, rig.Options{})
	s, remote := w.Session(), w.remote()
	var claims, reports atomic.Int32
	remote.Transport = transport(func(r *http.Request) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/outcomes") {
			reports.Add(1)
			return unreachable(r)
		}
		if claims.Add(1) == 2 {
			s.Attempt(to("custom:chart", "allow"))
		}
		return http.DefaultTransport.RoundTrip(r)
	})
	_, err := holdpoint.Wrap(remote, s.ID, &spy{name: "chart"})[0].Execute(t.Context(), []byte(to("", "allow").Input))
	must(t, err)
	equal(t, "the report was tried again", reports.Load() > 1, true)
}

func TestOnlyTheSDKsOwnToolsPassThrough(t *testing.T) {
	t.Parallel()
	builtIns, namesake := agenttoolset.BetaAgentToolset20260401(&agenttoolset.AgentToolContext{Workdir: t.TempDir()}), &spy{name: "bash"}
	for i, tool := range holdpoint.Wrap(nil, "sesn_1", builtIns...) {
		equal(t, tool.Name(), tool, builtIns[i])
	}
	wrapped := holdpoint.Wrap(nil, "sesn_1", namesake, struct{ anthropic.BetaTool }{builtIns[1]})
	for _, tool := range wrapped {
		_, err := tool.Execute(t.Context(), []byte(`{}`))
		equal(t, tool.Name()+" is gated", errors.Is(err, holdpoint.ErrNotRun), true)
	}
	agenttoolset.CloseAll(wrapped)
	equal(t, "it was closed", namesake.closed, true)
}

func TestAKeyThatOnlyTheToolWouldReadIsRefused(t *testing.T) {
	t.Parallel()
	tool := holdpoint.Wrap(nil, "sesn_1", &spy{name: "chart"})[0]
	for input, why := range map[string]string{
		`{"then": "allow", "Then": "deny"}`: `"Then", which must be spelt "then"`,
		`{"lines": [{"AMOUNT": 9}]}`:        `"AMOUNT", which must be spelt "amount"`,
		`{"other": {"Then": 1}}`:            "no Holdpoint gate",
	} {
		_, err := tool.Execute(t.Context(), []byte(input))
		contains(t, fmt.Sprint(err), why)
	}
}

func TestAGrantCoversOnlyItsOwnCall(t *testing.T) {
	bothGates(t, func(t *testing.T, w *world, g holdpoint.Gate) {
		s, inner := w.Session(), &spy{name: "chart"}
		ids := s.Attempt(to("custom:chart", "allow"), to("custom:chart", "deny"))
		claim := holdpoint.Claim{Session: s.ID, Name: "chart", CallID: ids[0]}
		body := func(ctx context.Context, _ map[string]any) (string, error) {
			_, err := holdpoint.Wrap(g, s.ID, inner)[0].Execute(ctx, []byte(to("", "deny").Input))
			return fmt.Sprint(err), nil
		}
		out, err := holdpoint.Guard(t.Context(), g, claim, body)
		must(t, err)
		contains(t, out, "Forbidden here.")
		equal(t, "the inner runs", inner.runs(), 0)

		must(t, s.Interrupt())
		_, err = holdpoint.Guard(t.Context(), g, claim, body)
		contains(t, fmt.Sprint(err), "not run twice")
	})
}
