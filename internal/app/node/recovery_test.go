package node_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

const notTheClerk = rig.Policy + `  - {name: not-clerk, tier: controlled, tools: ["mcp:qms/search"], when: agent.name == "clerk",
     then: deny, why: Not this agent.}`

func TestUnknownConfigurationSlipsPastNoRule(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Policy: notTheClerk})
	updated := r.Session()
	id := updated.Attempt(allowed)[0]
	must(t, updated.Update(`{"agent":{"tools":[{"type":"mcp_toolset","mcp_server_name":"qms"}]}}`))
	unplaced := `{"type":"agent.mcp_tool_use","mcp_server_name":"qms","name":"search","input":{},` +
		`"evaluated_permission":"ask","session_thread_id":"sthr_unlisted"}`
	unlisted := r.Session().Emit(simulator.Event{JSON: unplaced})
	r.Start()
	r.Await(id, call.RuleDenied, call.StateReconciled)
	r.Await(unlisted, call.Pending, call.StatePending)
}

func TestRulesSeeTheSessionsPresentMetadata(t *testing.T) {
	t.Parallel()
	sandbox := `{version: 1, rules: [{name: sandbox, tier: read, tools: ["*"],
     when: 'session.metadata.?mode.orValue("") == "sandbox"', then: allow, why: Not real.}]}`
	r := rig.New(t, rig.Options{Policy: sandbox})
	emptied := r.Session()
	must(t, emptied.Update(`{"metadata":{"mode":"sandbox"}}`))
	must(t, emptied.Update(`{"metadata":{"mode":null}}`))
	r.Start()
	r.Await(emptied.Attempt(allowed)[0], call.Pending, call.StatePending)

	s := r.Session()
	must(t, s.Update(`{"metadata":{"mode":"sandbox"}}`))
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSessionList, Status: 500})
	must(t, s.Update(`{"metadata":{"mode":null}}`))
	r.Await(s.Attempt(allowed)[0], call.Pending, call.StatePending)
}

func TestAllowIsNotSentAgainOnceThePolicyForbidsIt(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	lift := r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Status: 503})
	id := s.Attempt(allowed)[0]
	rig.Eventually(t, "the send has failed", func() bool { return r.Call(id).Count(call.Uncertain) > 0 })
	must(t, r.Gate.Load(rig.ParsePolicy(t, notTheClerk), "policy.yaml"))
	lift()
	if x := r.AwaitException(call.CauseUndeliverable); !strings.Contains(x.Summary, "not sent again") {
		t.Errorf("the exception says %q", x.Summary)
	}
	r.Reread(s)
	truly(t, r, id, 0, 0)
}

func TestDecisionOutlastsASpellOfRefusals(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Store: store.Config{Now: clock.now}})
	lift := r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Status: 400})
	id := r.Session().Attempt(reviewed)[0]
	approve(t, r, id)
	r.AwaitException(call.CauseUndeliverable)
	lift()
	clock.advance(6 * time.Minute)
	r.Await(id, call.HumanAllowed, call.StateReconciled)
	truly(t, r, id, 1, 1)
}

func TestRefusedAnswerIsFollowedByASearchForWhatClosedItsCall(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: rig.Policy, Watch: watch.Limits{TimeScale: 1}})
	s := followed(t, r)
	id := s.Attempt(reviewed)[0]
	r.Await(id, call.Pending, call.StatePending)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Times: 1, Status: 400})
	approve(t, r, id)
	r.Await(id, call.HumanAllowed, call.StateReconciled)
	searchedBetweenSends(t, r)
}

func TestSyncKeepsTheSearchAfterARefusalThroughAFailedRead(t *testing.T) {
	r := stopped(t)
	id := r.Session().Attempt(allowed)[0]
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Times: 1, Status: 400, Before: func() {
		r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Times: 1, Status: 500})
	}})
	_, _, err := node.Sync(t.Context(), r.Config())
	must(t, err)
	truly(t, r, id, 1, 1)
	searchedBetweenSends(t, r)
}

func searchedBetweenSends(t *testing.T, r *rig.Rig) {
	t.Helper()
	sends := r.Requests(simulator.RouteSend)
	sends = sends[len(sends)-2:]
	if !slices.ContainsFunc(r.Requests(simulator.RouteHistory), func(read simulator.Request) bool {
		return read.Status == 200 && read.Time.After(sends[0].Time) && read.Time.Before(sends[1].Time) && !read.Query.Has("created_at[gte]")
	}) {
		t.Error("the answer was sent again with no read from the start")
	}
}

func TestSessionThatComesBackAfterA404IsGatedAgain(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	lift := r.Sim.Inject(simulator.RequestFault{Session: s.ID, Status: 404})
	r.AwaitException(call.CauseGap)
	lift()
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
}

func TestUnreadableThreadHoldsUpNoAnswer(t *testing.T) {
	t.Parallel()
	for _, fault := range []simulator.RequestFault{
		{Route: simulator.RouteThreadHistory, Status: 500}, {Route: simulator.RouteThreadHistory, Status: 404},
		{Route: simulator.RouteThreads, Status: 404},
	} {
		t.Run(fmt.Sprint(fault.Route, fault.Status), func(t *testing.T) {
			r := stopped(t)
			s := r.Session()
			s.Play(simulator.Delegate("checker", simulator.Attempt(unasked)), simulator.Attempt(allowed))
			lift := r.Sim.Inject(fault)
			r.Start()
			r.Await(s.Calls()[1].ID, call.RuleAllowed, call.StateReconciled)
			if fault.Status == 404 {
				r.AwaitException(call.CauseGap)
			} else {
				equal(t, "provisional", count(t, r).Provisional, true)
			}
			lift()
			r.Await(s.Calls()[0].ID, call.AutoAllowed, call.StateReconciled)
		})
	}
}

func TestSubagentsAskDoesNotWaitForItsSiblingsHistories(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: rig.Policy, Watch: watch.Limits{TimeScale: 1}})
	s := followed(t, r)
	for range 20 {
		s.Spawn("busy").Play(simulator.Sleep(time.Hour))
	}
	rig.Eventually(t, "the busy threads are read", func() bool {
		return len(r.Requests(simulator.RouteThreadHistory)) > 0 && !count(t, r).Provisional
	})
	before := len(r.Requests(simulator.RouteThreadHistory))
	r.Await(s.Spawn("asking").Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	if reads := len(r.Requests(simulator.RouteThreadHistory)) - before; reads >= 20 {
		t.Errorf("one ask cost %d thread histories", reads)
	}
}

func TestWaitingCallJoinsTheQueueWhenItsSessionJoinsAWorkflow(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: rig.Policy + "workflows: [{name: w, metadata: {site: cork}}]"})
	s := r.Session()
	id := s.Attempt(allowed)[0]
	rig.Eventually(t, "it is judged", func() bool { return r.Call(id).Verdict != nil })
	must(t, s.Update(`{"metadata":{"site":"cork"}}`))
	r.Await(id, call.Pending, call.StatePending)
}

func TestAllowThatCameTooLateIsAnException(t *testing.T) {
	r := start(t)
	thread := followed(t, r).Spawn("worker")
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Times: 1, Before: func() { _ = thread.Archive() }})
	id := thread.Attempt(allowed)[0]
	equal(t, "the exception's call", r.AwaitException(call.CauseUndeliverable).Calls[0], id)
	equal(t, "runs", r.Sim.Truth(id).Runs, 0)
}

func TestConfirmationListedAfterItsResultIsNoException(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	lift := r.Sim.Inject(simulator.EventFault{Type: wire.Confirmation, Drop: true, Withhold: true})
	id := s.Attempt(denied)[0]
	rig.Eventually(t, "its result is held", func() bool { return len(r.Call(id).Results) > 0 })
	r.Reread(s)
	lift()
	r.Await(id, call.RuleDenied, call.StateReconciled)
	noExceptions(t, r)
}

func TestSessionObjectSettlesAStatusThatTheClockConfused(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Policy: rig.Policy, Store: store.Config{Now: clock.now}})
	s := followed(t, r)
	s.Emit(simulator.Event{JSON: `{"type":"session.status_running"}`})
	r.Reread(s)
	equal(t, "provisional", count(t, r).Provisional, true)
	clock.advance(2 * time.Minute)
	complete(t, r, s)
}

func TestSlowStreamDoesNotHoldUpTheFirstAnswer(t *testing.T) {
	r := stopped(t)
	s := r.Session()
	id := s.Attempt(allowed)[0]
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteStream, Times: 1, Before: func() { _ = s.Wait(t.Context()) }})
	r.Start()
	r.Await(id, call.RuleAllowed, call.StateReconciled)
	rig.Eventually(t, "the stream is open", func() bool { return s.Streams() == 1 })
	equal(t, "tries to stream", len(r.Requests(simulator.RouteStream)), 1)
}
