package qualify

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdpoint/holdpoint/simulator"
)

// A reading is a way in which the platform could differ from what is assumed, and what a case must make of it.
type reading struct {
	caseID   string
	result   Result
	observed string // part of what the case's last step observes
	arrange  func(*rehearsal)
}

func quirk(q simulator.Quirks) func(*rehearsal) { return func(r *rehearsal) { r.sim.SetQuirks(q) } }

func fault(f simulator.Fault) func(*rehearsal) { return func(r *rehearsal) { r.sim.Inject(f) } }

func replaced(route simulator.Route, pattern, with string) func(*rehearsal) {
	return func(r *rehearsal) { r.replace(route, pattern, with) }
}

// obeysAs has the model run an errand, and the platform treat the call as c says.
func obeysAs(e errand, c simulator.Call) func(*rehearsal) {
	c.Tool, c.Input = strings.Replace(e.tool, printLabel.tool, "custom:"+printLabel.tool, 1), string(encode(e.input))
	step := simulator.Attempt(c)
	if e.delegated {
		step = simulator.Delegate(liveAgentName, step)
	}
	return func(r *rehearsal) { r.sim.ScriptAgents(liveAgentName, step) }
}

// afterSends starts a fault on sends, once so many have gone through.
func afterSends(n int64, f simulator.RequestFault) func(*rehearsal) {
	f.Route = simulator.RouteSend
	return func(r *rehearsal) {
		var sends atomic.Int64
		r.sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, After: func() {
			if sends.Add(1) == n {
				r.sim.Inject(f)
			}
		}})
	}
}

// runsCallUpon runs the session's call after a request on a route, if the call then fits.
func runsCallUpon(route simulator.Route, fits func(simulator.Request, simulator.Truth) bool) func(*rehearsal) {
	return func(r *rehearsal) {
		r.sim.Inject(simulator.RequestFault{Route: route, Rewrite: func(request simulator.Request, body []byte) []byte {
			for _, c := range r.sim.Calls() {
				if c.Runs == 0 && fits(request, c) {
					check(r.sim.Session(c.Session).Force(c.ID))
				}
			}
			return body
		}})
	}
}

// historyWhen changes the reads of history that have a parameter.
func historyWhen(parameter, value, old, with string) func(*rehearsal) {
	return fault(simulator.RequestFault{Route: simulator.RouteHistory, Rewrite: func(request simulator.Request, body []byte) []byte {
		if request.Query.Has(parameter) && strings.HasPrefix(request.Query.Get(parameter), value) {
			return bytes.ReplaceAll(body, []byte(old), []byte(with))
		}
		return body
	}})
}

// impatient is for a reading that shows only as a wait in vain.
func impatient(arrange func(*rehearsal)) func(*rehearsal) {
	return func(r *rehearsal) {
		r.Patience = 5 * time.Second
		arrange(r)
	}
}

var (
	runsEarly     = simulator.Call{Worker: simulator.WorkerRunsEarly}
	ignoresDenial = simulator.Call{Worker: simulator.WorkerIgnoresDenial}
	unasked       = simulator.Call{Shown: `{"evaluated_permission": "allow"}`}
	noPermission  = simulator.Call{Shown: simulator.NoPermission}
	refusal       = simulator.RequestFault{Status: http.StatusBadRequest}
)

var readings = []reading{
	{"automatic-allow", Failed, "no permission shown", obeysAs(listFiles, noPermission)},
	{"rule-allow", Failed, "no answer, ran", obeysAs(allowedCommand, unasked)},
	{"rule-allow", Failed, "time ran out", impatient(afterSends(1, simulator.RequestFault{Vanish: true}))},
	{"rule-allow", NotObserved, "HTTP 529", fault(simulator.RequestFault{Route: simulator.RouteSend, Status: 529})},
	{"rule-allow", NotObserved, "A longer --timeout", impatient(func(r *rehearsal) {
		r.sim.ScriptAgents(liveAgentName, simulator.Sleep(time.Hour))
	})},
	{"rule-allow", NotObserved, "reason budget_reached", func(r *rehearsal) {
		r.sim.ScriptAgents(liveAgentName, simulator.Say("I would."))
		r.replace(simulator.RouteHistory, "end_turn", "budget_reached")
	}},
	{"rule-deny", Failed, "answered deny, ran", obeysAs(deniedCommand, ignoresDenial)},
	{"approval", Failed, "no answer, ran", obeysAs(reviewedCommand, runsEarly)},
	{"approval", NotObserved, "Another client answered", func(r *rehearsal) {
		r.sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Times: 1, After: func() {
			c := r.sim.Calls()[0]
			check(r.sim.Session(c.Session).Confirm(c.ID, false))
		}})
	}},
	{"rejection", Failed, "answered deny, ran", obeysAs(reviewedCommand, ignoresDenial)},
	{"custom-tool", Failed, "Refused: HTTP 400", afterSends(2, refusal)},
	{"custom-tool", Held, "human_allowed", obeysAs(printLabel, unasked)},
	{"outsider", Failed, "Refused: HTTP 400", afterSends(1, refusal)},
	{"subagent", Failed, "allow, ended in an error", obeysAs(delegatedCommand, simulator.Call{IsError: true})},
	{"subagent", NotObserved, "did not do as it was asked", obeysAs(allowedCommand, simulator.Call{})},
	{"proxy-tools", Failed, "write as always_allow", quirk(simulator.Quirks{IgnoreOverrides: true})},
	{"emergency-stop", Failed, "until the session is interrupted", impatient(afterSends(2, simulator.RequestFault{Vanish: true}))},
	{"emergency-stop", NotObserved, "had ended before the stop", obeysAs(longCommand, simulator.Call{})},
	{"evidence", Failed, "Events missing: 1.", impatient(fault(simulator.RequestFault{
		Route: simulator.RouteHistory, Rewrite: func(_ simulator.Request, body []byte) []byte { // each read has an event that no other has
			return bytes.Replace(body, []byte(`"user.message","id":"`), []byte(`"user.message","id":"`+rand.Text()), 1)
		},
	}))},

	{"workspace", Failed, "Named: no", quirk(simulator.Quirks{NoWorkspace: true})},
	{"budget", Failed, "shows it: no", fault(simulator.RequestFault{Route: simulator.RouteSession, Times: 1, Status: 400})},
	{"page-limits", Failed, "Accepted. Refused", fault(simulator.RequestFault{Route: simulator.RouteThreads, Status: 400})},
	{"paging", Failed, "Events changed: 2", historyWhen("limit", "3", "*.txt", "*.md")},
	{"time-filter", Failed, "Events missing: 1", historyWhen("created_at[gte]", "", `"agent.tool_use","id":"`, `"agent.tool_use","id":"x`)},
	{"activity", Failed, "Changed: no", replaced(simulator.RouteSession, `_tokens":\d+`, `_tokens":0`)},
	{"archive", Failed, "Refused: HTTP 404", losesArchivedHistory},
	{"stream", Failed, "Events changed: 1", fault(simulator.EventFault{Type: "agent.tool_use", Rewrite: func(event []byte) []byte {
		return bytes.ReplaceAll(event, []byte("*.txt"), []byte("*.md"))
	}})},
	{"stream", NotObserved, "showed neither", fault(simulator.EventFault{Drop: true})},
	{"answer-id", Failed, "returned: no", replaced(simulator.RouteSend, "sevt_", "sevt_x")},
	{"answer-id", Failed, "until history lists", impatient(fault(simulator.EventFault{Type: "user.tool_confirmation", Withhold: true}))},
	{"answer-id", NotObserved, "returned no id", fault(simulator.RequestFault{Route: simulator.RouteSend, EmptyData: true})},
	{"unknown-call", Failed, "Refused: no", fault(simulator.RequestFault{Route: simulator.RouteSend, Status: http.StatusOK})},
	{"late-answer", Failed, "It ran: yes", runsCallUpon(simulator.RouteSend, func(_ simulator.Request, c simulator.Truth) bool {
		return len(c.Confirmations) == 2
	})},
	{"deny-message", Failed, "Refused: HTTP 413", afterSends(1, simulator.RequestFault{Status: http.StatusRequestEntityTooLarge})},
	{"custom-pause", Failed, "no permission shown", obeysAs(printLabel, noPermission)},
	{"tool-update", Failed, "not paused (allow)", quirk(simulator.Quirks{IgnoreOverrides: true})},
	{"waiting-update", Failed, "It ran: yes", runsCallUpon(simulator.RouteSession, func(r simulator.Request, c simulator.Truth) bool {
		return r.Method == http.MethodPost && strings.HasSuffix(r.Path, c.Session)
	})},
	{"thread-copies", Failed, "Events missing: 1", replaced(simulator.RouteThreadHistory, "sevt_", "sevt_x")},
	{"thread-copies", Failed, "No configuration", replaced(simulator.RouteThreads, `"agent":\{`, `"other":{`)},
	{"known-events", Failed, `"agent.remark" is unknown`, replaced(simulator.RouteHistory, "agent.message", "agent.remark")},
}

// losesArchivedHistory makes every history unreadable, once a session has been archived.
func losesArchivedHistory(r *rehearsal) {
	r.sim.Inject(simulator.RequestFault{Route: simulator.RouteSession, Rewrite: func(request simulator.Request, body []byte) []byte {
		if strings.HasSuffix(request.Path, "/archive") {
			r.sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Status: http.StatusNotFound})
		}
		return body
	}})
}

func TestEachLiveCaseTellsAnotherReading(t *testing.T) {
	t.Parallel()
	for _, c := range LiveCases() {
		canFail := slices.ContainsFunc(readings, func(r reading) bool { return r.caseID == c.ID && r.result == Failed })
		if !canFail && c.Layer != OutOfSight {
			t.Errorf("nothing shows that %s can fail", c.ID)
		}
	}
	var group errgroup.Group
	group.SetLimit(8) // they mostly wait
	for _, want := range readings {
		group.Go(func() error {
			r := newRehearsal(t, want.caseID)
			want.arrange(r)
			report, err := r.run() // some of these platforms let no session be archived
			if report == nil {
				return err
			}
			if got := caseOf(report, want.caseID); got.Result != want.result || !strings.Contains(ending(got), want.observed) {
				t.Errorf("%s is %s: %s\nwant %s: %s", got.ID, got.Result, ending(got), want.result, want.observed)
			}
			return nil
		})
	}
	check(group.Wait())
}
