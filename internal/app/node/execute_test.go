package node_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// byInput allows, denies or reviews any custom call, as its input says.
const byInput = `version: 1
rules:
  - {name: yes, tier: draft, tools: ["custom:*"], when: input.then == "allow", then: allow, why: Harmless.}
  - {name: no, tier: controlled, tools: ["custom:*"], when: input.then == "deny", then: deny, why: Forbidden here.}
`

// customCalls are the three ways in which a custom call can arrive.
var customCalls = map[string]simulator.Call{
	"asks":          {Tool: "custom:ship"},
	"allowed":       {Tool: "custom:chart"},
	"no permission": {Tool: "custom:chart", Shown: simulator.NoPermission},
}

func to(c simulator.Call, then string) simulator.Call {
	c.Input = `{"then": "` + then + `", "lot": 12345678901234567890123}`
	return c
}

func claim(t *testing.T, r *rig.Rig, s *simulator.Session, id string, patience time.Duration, want gate.Answer) gate.Execution {
	t.Helper()
	x, err := r.Watcher.Claim(t.Context(), "worker", gate.Target{Session: s.ID, Call: id}, patience)
	if must(t, err); x.Answer != want {
		t.Fatalf("got %+v, want the answer %d", x, want)
	}
	return x
}

func finish(t *testing.T, s *simulator.Session, id, failed string) {
	t.Helper()
	const result = `{"type":"user.custom_tool_result","custom_tool_use_id":%q,"is_error":%s,"content":[{"type":"text","text":"done"}]}`
	must(t, s.Send(fmt.Sprintf(result, id, failed)))
}

func TestCustomCallsAreGrantedUnderTheSameRulesAndReviewers(t *testing.T) {
	t.Parallel()
	for name, c := range customCalls {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.Start(t, rig.Options{Policy: byInput})
			s := r.Session()
			id := s.Attempt(to(c, "allow"))[0]
			x := claim(t, r, s, id, time.Minute, gate.Granted)
			equal(t, "the input to run", string(x.Input), to(c, "allow").Input)
			equal(t, "a second claim is told to leave it", claim(t, r, s, id, 0, gate.Taken).Busy, true)
			must(t, r.Gate.Report("worker", s.ID, id, false, []byte("done")))
			finish(t, s, id, "false")
			r.Await(id, call.RuleAllowed, call.StateReconciled)
			claim(t, r, s, id, time.Minute, gate.Taken)

			id = s.Attempt(to(c, "deny"))[0]
			equal(t, "the cause", claim(t, r, s, id, time.Minute, gate.Refused).Cause, "Forbidden here.")
			if name != "asks" { // there, our denial closes it
				finish(t, s, id, "true")
			}
			r.Await(id, call.RuleDenied, call.StateReconciled)

			id = s.Attempt(to(c, "review"))[0]
			claim(t, r, s, id, 0, gate.NotYet)
			approve(t, r, id)
			x = claim(t, r, s, id, time.Minute, gate.Granted)
			equal(t, "the approver", x.Approvals[0].User, "reviewer")
			finish(t, s, id, "false")
			r.Await(id, call.HumanAllowed, call.StateReconciled)

			id = s.Attempt(to(c, "review"))[0]
			claim(t, r, s, id, 0, gate.NotYet)
			must(t, s.Interrupt())
			claim(t, r, s, id, 0, gate.Refused)
			r.Await(id, call.ClosedUnanswered, call.StateReconciled)
			noExceptions(t, r)
		})
	}
}

func TestOfTwentyWorkersOneIsGranted(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := rig.Start(t, rig.Options{Policy: byInput, Store: config})
		s := r.Session()
		id := s.Attempt(to(customCalls["allowed"], "allow"))[0]
		var granted atomic.Int32
		var workers sync.WaitGroup
		for range 20 {
			workers.Go(func() {
				switch x, err := r.Watcher.Claim(t.Context(), "worker", gate.Target{Session: s.ID, Call: id}, 0); {
				case err == nil && x.Answer == gate.Granted:
					granted.Add(1)
				case err != nil || x.Answer != gate.Taken:
					t.Errorf("got %+v, %v", x, err)
				}
			})
		}
		workers.Wait()
		equal(t, "grants", granted.Load(), 1)
	})
}

func TestGrantWithNoOutcomeIsAnExceptionAndIsNeverRepeated(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Policy: byInput, Store: store.Config{Now: clock.now}})
	s := r.Session()
	id := s.Attempt(to(customCalls["allowed"], "allow"))[0]
	claim(t, r, s, id, 0, gate.Granted)
	r.Stop()
	clock.advance(call.ReportWithin)
	r.Start()
	equal(t, "the exception's call", r.AwaitException(call.CauseOutcomeUnknown).Calls[0], id)
	equal(t, "busy", claim(t, r, s, id, time.Minute, gate.Taken).Busy, false)
	refused(t, r.Gate.Report("another", s.ID, id, false, nil), "not granted to you")
}

func TestClaimWithoutAnIDNeverSkipsToATwin(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: byInput})
	s := r.Session()
	twin := to(customCalls["allowed"], "allow")
	ids := s.Attempt(to(twin, "deny"), twin, twin)
	ask := func(input string) gate.Execution {
		x, err := r.Watcher.Claim(t.Context(), "worker", gate.Target{Session: s.ID, Name: "chart", Input: []byte(input)}, 0)
		must(t, err)
		return x
	}
	const decoded = `{"lot":1.2345678901234568e+22,"then":"allow"}`
	for _, want := range []gate.Answer{gate.Granted, gate.Taken} {
		if x := ask(decoded); x.Answer != want || x.Call != ids[1] {
			t.Errorf("got %+v, want %d for the first twin", x, want)
		}
	}
	finish(t, s, ids[1], "false")
	equal(t, "the call after the first has closed", ask(decoded).Call, ids[2])
	equal(t, "the answer to an input that no call has", ask(`{"then":"allow"}`).Answer, gate.Absent)
}

func TestNothingButOurOwnAllowGrants(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: byInput + "workflows: [{name: governed, metadata: {site: cork}}]"})
	session := func() *simulator.Session {
		return r.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{Metadata: map[string]string{"site": "cork"}})
	}
	s := session()
	id := s.Attempt(to(customCalls["asks"], "review"))[0]
	must(t, s.Confirm(id, true))
	claim(t, r, s, id, 0, gate.NotYet)
	addPerson(t, r, "reviewer", "reviewer")
	must(t, sign(r, "reviewer", r.Await(id, call.OutsideAllowed, call.StatePending), wire.Deny))
	claim(t, r, s, id, 0, gate.Refused)
	finish(t, s, id, "false")
	r.AwaitException(call.CauseContradiction)

	claim(t, r, s, "sevt_invented", 0, gate.Absent)
	claim(t, r, s, s.Attempt(unasked)[0], 0, gate.Refused)
	claim(t, r, &simulator.Session{ID: "sesn_invented"}, id, 0, gate.Absent)
	const silent = `{"type":"agent.custom_tool_use","name":"chart","input":{"then":"allow"}}`
	claim(t, r, s, s.Emit(simulator.Event{JSON: silent}), 0, gate.NotYet)
	importEvents(t, r, nil, s.History()[0], strings.Replace(silent, "{", `{"id":"sevt_imported","evaluated_permission":"allow",`, 1))
	claim(t, r, s, "sevt_imported", 0, gate.Absent)

	outside := r.Session()
	claim(t, r, outside, outside.Attempt(to(customCalls["allowed"], "allow"))[0], 0, gate.Refused)

	// An allow that the platform has confirmed does not outlast a stop.
	s = session()
	id = r.Await(s.Attempt(to(customCalls["asks"], "allow"))[0], call.RuleAllowed, call.StateReconciled).ID
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Status: 429})
	gatetest.On(t, r.Store, r.Gate).Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	equal(t, "the cause", claim(t, r, s, id, 0, gate.Refused).Cause, "An emergency stop is in force.")
}

func TestClaimDuringAnOutageGrantsNothing(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: byInput})
	s := r.Session()
	id := r.Await(s.Attempt(to(customCalls["allowed"], "allow"))[0], call.Pending, call.StateObserved).ID
	r.Sim.Inject(simulator.RequestFault{Status: 500})
	if x, err := r.Watcher.Claim(t.Context(), "worker", gate.Target{Session: s.ID, Call: id}, 0); err == nil || r.Call(id).Grant != nil {
		t.Errorf("got %+v", x)
	}
}
