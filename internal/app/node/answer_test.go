package node_test

import (
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestEachOutcomeGetsItsClassWithOrWithoutStreams(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := rig.New(t, rig.Options{Policy: rig.Policy, Store: config})
		for _, streams := range []int{1, -1} {
			r.Watch = watch.Limits{MaxStreams: streams, ReadsPerMinute: r.Watch.ReadsPerMinute, TimeScale: r.Watch.TimeScale}
			r.Start()
			s := r.Session()
			for _, c := range []struct {
				simulator.Call
				class               call.Class
				confirmations, runs int
			}{
				{unasked, call.AutoAllowed, 0, 1},
				{allowed, call.RuleAllowed, 1, 1},
				{denied, call.RuleDenied, 1, 0},
				{simulator.Call{Tool: "mcp:lims/get", Auto: simulator.AutoAllow}, call.AutoAllowed, 0, 1},
				{simulator.Call{Tool: "mcp:lims/purge", Auto: simulator.AutoDeny}, call.ServerDenied, 0, 0},
				{simulator.Call{Tool: "write"}, call.MissingTool, 0, 0},
				{simulator.Call{Tool: "custom:chart", Worker: simulator.WorkerObeys}, call.Ungated, 0, 1},
				{simulator.Call{Tool: "custom:ship", Worker: simulator.WorkerObeys}, call.RuleAllowed, 1, 1},
				{simulator.Call{Tool: "read", Shown: simulator.NoPermission}, call.NoPermission, 0, 1},
			} {
				id := s.Attempt(c.Call)[0]
				r.Await(id, c.class, call.StateReconciled)
				truly(t, r, id, c.confirmations, c.runs)
			}
			equal(t, "what the denied agent is told", s.Calls()[2].Confirmations[0].DenyMessage, "A person releases batches.")
			r.Stop()
		}
		counts := count(t, r)
		equal(t, "agent and MCP calls", counts.Calls.Total, 12)
		equal(t, "custom calls", counts.Custom.Total, 4)
		equal(t, "calls with no permission", counts.NoPermission, 2)
		equal(t, "denials for high risk", counts.Calls.ServerDenials["high_risk"], 2)
	})
}

func TestSubagentAskIsOneCallWithOneConfirmation(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	missing := simulator.Attempt(simulator.Call{Tool: "write"})
	s.Play(simulator.Delegate("checker", simulator.Attempt(unasked), simulator.Attempt(allowed), missing))
	must(t, s.Wait(t.Context()))

	calls := s.Calls()
	r.Await(calls[1].ID, call.AutoAllowed, call.StateReconciled)
	r.Await(calls[3].ID, call.MissingTool, call.StateReconciled)
	c := r.Await(calls[2].ID, call.RuleAllowed, call.StateReconciled)
	truly(t, r, c.ID, 1, 1)
	equal(t, "thread", c.Thread, calls[2].Thread)
	equal(t, "other copies kept", len(c.Copies), 1)
	equal(t, "confirmations", len(c.Confirmations), 1)
	equal(t, "where the result was read", c.Results[0].Thread, calls[2].Thread)
	equal(t, "calls", count(t, r).Calls.Total, 4)
	equal(t, "outside confirmations", len(r.Exceptions(call.CauseOutside)), 0)
}

func TestRefusedAnswerIsRetriedThenRaisedWhileOthersGoOn(t *testing.T) {
	r := stopped(t)
	s := r.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{Async: true})
	ids := s.Attempt(allowed, allowed)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Call: ids[0], Status: 400})
	r.Start()

	r.Await(ids[1], call.RuleAllowed, call.StateReconciled)
	equal(t, "the exception's call", r.AwaitException(call.CauseUndeliverable).Calls[0], ids[0])
	r.Await(ids[0], call.RuleAllowed, call.StateDecided)
	r.Reread(s)

	sends := r.Requests(simulator.RouteSend)
	equal(t, "answers in the first request", sends[0].Events, 2)
	equal(t, "requests", len(sends), 5)
	for _, retry := range sends[1:] {
		equal(t, "answers in a retry", retry.Events, 1)
	}
	truly(t, r, ids[0], 0, 0)
}

func TestAppliedSendWithALostReplyIsNotRepeated(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]simulator.RequestFault{
		"500":        {Apply: true, Status: 500},
		"no reply":   {Apply: true, Hang: true},
		"disconnect": {Apply: true, Disconnect: true},
		"empty data": {EmptyData: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			s := followed(t, r)
			fault.Route, fault.Times = simulator.RouteSend, 1
			lift := r.Sim.Inject(fault)
			defer lift()
			first := r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
			r.Await(s.Attempt(denied)[0], call.RuleDenied, call.StateReconciled)
			if fault.Hang {
				equal(t, "the first send's outcome when the next ask was answered", r.Call(first.ID).Attempts[0].Outcome, "")
			}
			equal(t, "inferred", first.Confirmations[0].Inferred, true)
			truly(t, r, first.ID, 1, 1)
			noExceptions(t, r)
		})
	}
}

func TestSendThatDidNotArriveIsRepeatedAfterHistoryIsRead(t *testing.T) {
	r := start(t)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Times: 1, Status: 500})
	id := r.Session().Attempt(allowed)[0]
	r.Await(id, call.RuleAllowed, call.StateReconciled)
	truly(t, r, id, 1, 1)

	sends, readBetween := r.Requests(simulator.RouteSend), false
	for _, read := range r.Requests(simulator.RouteHistory) {
		readBetween = readBetween || read.Time.After(sends[0].Time) && read.Time.Before(sends[1].Time)
	}
	equal(t, "history was read before the second send", readBetween, true)
}

func TestSendThatMetA429IsRepeatedAfterTheWaitAndNeedsNoRead(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Times: 1, Status: 429, RetryAfter: time.Second, Before: func() {
		r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Hang: true})
	}})
	id := s.Attempt(allowed)[0]
	rig.Eventually(t, "it runs", func() bool { return r.Sim.Truth(id).Runs == 1 })
	truly(t, r, id, 1, 1)
	sends := r.Requests(simulator.RouteSend)[1:]
	equal(t, "it waited as asked", sends[1].Time.Sub(sends[0].Time) >= time.Second, true)
}

func TestAcceptedAnswerThatVanishesIsSentAgain(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Policy: rig.Policy, Store: store.Config{Now: clock.now}})
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Times: 1, Vanish: true})
	s := r.Session()
	id := s.Attempt(allowed)[0]
	r.Await(id, call.RuleAllowed, call.StateSent)
	r.Reread(s)
	truly(t, r, id, 1, 0)

	clock.advance(time.Minute)
	r.Await(id, call.RuleAllowed, call.StateReconciled)
	truly(t, r, id, 2, 1)
}

func TestOnlyTheAskAmongTheBlockersIsOurs(t *testing.T) {
	r := start(t)
	s := r.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{SelfHosted: true})
	ids := s.Attempt(reviewed, simulator.Call{Tool: "custom:chart"}, unasked)
	r.Await(ids[0], call.Pending, call.StatePending)
	r.Await(ids[1], call.Pending, call.StateObserved)
	r.Await(ids[2], call.AutoAllowed, call.StateObserved)
	equal(t, "calls in the queue", queueLength(t, r), 1)

	approve(t, r, ids[0])
	r.Await(ids[0], call.HumanAllowed, call.StateReconciled)
	for _, id := range ids[1:] {
		if sign(r, "reviewer", r.Call(id), wire.Allow) == nil {
			t.Error("a call that did not ask was approved")
		}
		truly(t, r, id, 0, 0)
	}
}

func TestAsksOfOnePauseHaveTheirOwnOutcomes(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	ids := s.Attempt(allowed, denied, reviewed)
	r.Await(ids[0], call.RuleAllowed, call.StateReconciled)
	r.Await(ids[1], call.RuleDenied, call.StateReconciled)
	r.Reread(s)
	r.Await(ids[2], call.Pending, call.StatePending)
	truly(t, r, ids[2], 0, 0)
	equal(t, "answers that shared a request", r.Requests(simulator.RouteSend)[1].Events, 2)
}

func TestAnswersLeaveInCallOrder(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	ids := s.Attempt(reviewed, allowed)
	r.Await(ids[1], call.RuleAllowed, call.StateDecided)
	r.Reread(s)
	truly(t, r, ids[1], 0, 0)

	approve(t, r, ids[0])
	r.Await(ids[1], call.RuleAllowed, call.StateReconciled)
	equal(t, "the request's calls", strings.Join(r.Requests(simulator.RouteSend)[1].Calls, " "), strings.Join(ids, " "))
}

func TestAnswerOnALaterPageMeansNothingIsSent(t *testing.T) {
	r := stopped(t)
	r.Sim.SetQuirks(simulator.Quirks{PageSize: 1, EmptyPages: true})
	s := r.Session()
	answered := s.Attempt(allowed)[0]
	must(t, s.Confirm(answered, false))
	withdrawn := s.Attempt(allowed)[0]
	must(t, s.Withdraw(withdrawn))
	r.Start()

	for id, class := range map[string]call.Class{answered: call.OutsideDenied, withdrawn: call.ClosedUnanswered} {
		if c := r.Await(id, class, call.StateReconciled); c.Decision != nil {
			t.Errorf("a closed call was decided: %+v", c.Decision)
		}
	}
	equal(t, "sends", len(r.Requests(simulator.RouteSend)), 0)
}

func TestInterruptedCallLeavesTheQueueAndHidesNothing(t *testing.T) {
	r := start(t)
	s := r.Session()
	dead := r.Await(s.Attempt(reviewed)[0], call.Pending, call.StatePending)
	must(t, s.Interrupt())
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	r.Await(dead.ID, call.ClosedUnanswered, call.StateReconciled)
	equal(t, "calls in the queue", queueLength(t, r), 0)

	addPerson(t, r, "reviewer", "reviewer")
	if sign(r, "reviewer", dead, wire.Allow) == nil {
		t.Error("a dead call was approved")
	}
	equal(t, "logged refusals", len(entries(t, r, s.ID, call.KindRefusal)), 1)
}

func TestResultAgainstADecisionIsAnException(t *testing.T) {
	t.Parallel()
	const policy = `{version: 1, rules: [{name: no, tier: reserved, tools: [bash], then: deny, why: No shell.}]}`
	for worker, class := range map[simulator.Worker]call.Class{
		simulator.WorkerIgnoresDenial: call.RuleDenied, simulator.WorkerRunsEarly: call.Unknown,
	} {
		t.Run(string(worker), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, rig.Options{Policy: policy})
			s := r.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{SelfHosted: true})
			id := s.Attempt(simulator.Call{Tool: "bash", Input: `{"command":"make"}`, Worker: worker})[0]
			r.Start()
			x := r.AwaitException(call.CauseContradiction)
			c := r.Await(id, class, call.StateReconciled)
			equal(t, "the exception's last payload", x.Entries[len(x.Entries)-1], c.Results[len(c.Results)-1].Seq)
		})
	}
}

func TestUndeclaredCustomToolIsNeverAllowedByRule(t *testing.T) {
	t.Parallel()
	const policy = `{version: 1, rules: [{name: all, tier: read, tools: ["custom:*"], then: allow, why: Trusted.}]}`
	r := rig.Start(t, rig.Options{Policy: policy})
	s := r.Session()
	id := s.Attempt(simulator.Call{Tool: "custom:wire_money", Shown: `{"evaluated_permission":"ask"}`})[0]
	r.Await(id, call.Pending, call.StatePending)
	equal(t, "the exception's call", r.AwaitException(call.CauseUndeclaredTool).Calls[0], id)
	truly(t, r, id, 0, 0)
}

func TestDoubtGoesToAPerson(t *testing.T) {
	r := start(t)
	for name, c := range map[string]struct {
		input, shown string
		class        call.Class
	}{
		"unknown permission": {shown: `{"evaluated_permission":"quarantine"}`, class: call.Unknown},
		"unknown evaluation": {shown: `{"evaluated_permission":"ask","evaluation":{"type":"committee"}}`, class: call.Pending},
		"unknown reason code": {
			shown: `{"evaluated_permission":"ask","evaluation":{"type":"auto","evaluated_permission":{"type":"ask","reason_code":"new"}}}`,
			class: call.Pending,
		},
		"duplicate keys": {input: `{"q":"safe","q":"not"}`, class: call.Pending},
	} {
		id := r.Session().Attempt(simulator.Call{Tool: allowed.Tool, Input: c.input, Shown: c.shown})[0]
		r.Await(id, c.class, call.StatePending)
		rig.Eventually(t, name+" has an exception", func() bool { return len(r.Call(id).Raised) == 1 })
		truly(t, r, id, 0, 0)

		approve(t, r, id)
		r.Await(id, call.HumanAllowed, call.StateReconciled)
		id = r.Session().Attempt(simulator.Call{Tool: denied.Tool, Input: c.input, Shown: c.shown})[0]
		r.Await(id, call.RuleDenied, call.StateReconciled)
	}
}

func TestOutsiderWhoAnswersFirstSetsTheClass(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Times: 1, Before: func() {
		calls := s.Calls()
		if err := s.Confirm(calls[len(calls)-1].ID, true); err != nil {
			t.Error(err)
		}
	}})
	c := r.Await(s.Attempt(denied)[0], call.OutsideAllowed, call.StateReconciled)
	equal(t, "our decision", c.Decision.Result, wire.Deny)
	if x := r.AwaitException(call.CauseOutside); !strings.Contains(x.Summary, "was not applied") {
		t.Errorf("the exception says %q", x.Summary)
	}
}

func TestDenialsByThePlatformAreGroupedBySessionAndTool(t *testing.T) {
	r := stopped(t)
	purge := simulator.Call{Tool: "mcp:lims/purge", Auto: simulator.AutoDeny}
	wipe := simulator.Call{Tool: "mcp:lims/wipe", Auto: simulator.AutoIndeterminate}
	r.Session().Attempt(purge, purge, purge, wipe, simulator.Call{Tool: "write"}, simulator.Call{Tool: "write"})
	r.Start()
	equal(t, "calls of the missing tool", r.AwaitException(call.CauseMissingTool).Count, 2)
	denials := r.Exceptions(call.CauseServerDenial)
	equal(t, "groups", len(denials), 2)
	equal(t, "denials", denials[0].Count+denials[1].Count, 4)
	equal(t, "denials for want of a judgement", count(t, r).Calls.ServerDenials["indeterminate"], 1)
}
