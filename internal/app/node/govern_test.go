package node_test

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/simulator"
)

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if refusal, ok := errors.AsType[authority.Refusal](err); !ok || !strings.Contains(string(refusal), words) {
		t.Errorf("got %v, want a refusal that says %q", err, words)
	}
}

func TestWithNoPolicyEveryAskWaits(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	s := r.Session()
	for _, id := range s.Attempt(allowed, denied) {
		r.Await(id, call.Pending, call.StatePending)
	}
	r.Reread(s)
	equal(t, "sends", len(r.Requests(simulator.RouteSend)), 0)
}

func TestSessionOutsideTheWorkflowsIsRecordedAndNeverAnswered(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: rig.Policy + "workflows: [{name: deviations, metadata: {site: cork}}]\n"})
	agent := r.Sim.AddAgent(rig.Agent)
	outside := agent.Start(simulator.SessionOptions{})
	id := outside.Attempt(allowed)[0]
	r.Reread(outside)
	addPerson(t, r, "reviewer", "reviewer")
	refused(t, sign(r, "reviewer", r.Await(id, call.Pending, call.StateObserved), wire.Allow), "none of the policy's workflows")
	truly(t, r, id, 0, 0)

	inside := agent.Start(simulator.SessionOptions{Metadata: map[string]string{"site": "cork"}})
	r.Await(inside.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	must(t, inside.Update(`{"metadata":{"site":"elsewhere"}}`))
	equal(t, "workflow after the edit", r.Await(inside.Attempt(denied)[0], call.RuleDenied, call.StateReconciled).Workflow, "deviations")
}

func TestObservingSendsNothingAndLeavesOpenAsksToPeople(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: rig.Policy, Observe: true})
	addPerson(t, r, "reviewer", "reviewer")
	s := r.Session()
	ids := s.Attempt(allowed, denied)
	c := r.Await(ids[0], call.Pending, call.StatePending)
	if c.Verdict.Then != verdict.Allow || !c.Verdict.Observing || c.Decision != nil {
		t.Errorf("verdict %+v, decision %+v", c.Verdict, c.Decision)
	}
	refused(t, sign(r, "reviewer", c, wire.Allow), "only observing")
	r.Await(ids[1], call.Pending, call.StatePending)

	r.Stop()
	unseen := r.Session().Attempt(allowed)[0]
	r.Observe = false
	r.Start()
	r.Await(unseen, call.Pending, call.StatePending)
	r.Reread(s)
	equal(t, "sends", len(r.Requests(simulator.RouteSend)), 0)

	approve(t, r, ids[0])
	refused(t, sign(r, "reviewer", r.Call(ids[1]), wire.Allow), "can only be denied")
	must(t, sign(r, "reviewer", r.Call(ids[1]), wire.Deny))
	r.Await(ids[1], call.HumanDenied, call.StateReconciled)
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
}

func TestPauseOverADayOldWaitsForAPerson(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.New(t, rig.Options{Policy: rig.Policy + "unmatched: {expire: 1h}\n", Store: store.Config{Now: clock.now}})
	s := r.Session()
	id := s.Attempt(allowed)[0]
	clock.advance(25 * time.Hour)
	r.Start()
	r.Await(id, call.Pending, call.StatePending)
	clock.advance(2 * time.Hour)
	r.Reread(s)
	truly(t, r, id, 0, 0)
	approve(t, r, id)
	r.Await(id, call.HumanAllowed, call.StateReconciled)
}

func TestNewPolicyTightensWaitingCallsAndNeverLoosensThem(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	ids := s.Attempt(simulator.Call{Tool: "mcp:qms/close"}, reviewed, allowed)
	r.Await(ids[2], call.RuleAllowed, call.StateDecided)
	shown := r.Call(ids[0])

	must(t, r.Gate.Load(rig.ParsePolicy(t, `version: 1
rules:
  - {name: looser, tier: read, tools: ["mcp:qms/close"], then: allow, why: Harmless.}
  - {name: stricter, tier: reserved, tools: ["mcp:qms/update"], then: deny, why: Frozen.}
`), "policy.yaml"))
	equal(t, "the call that is now allowed", r.Call(ids[0]).Class, call.Pending)
	equal(t, "the call that is now denied", r.Call(ids[1]).Class, call.RuleDenied)
	if c := r.Call(ids[2]); c.Class != call.Pending || len(c.Voided) != 1 {
		t.Errorf("the unsent allow was not voided: %+v", c)
	}
	addPerson(t, r, "reviewer", "reviewer")
	refused(t, sign(r, "reviewer", shown, wire.Allow), "changed since you opened it")
	equal(t, "policy versions in the log", len(entries(t, r, "", service.KindPolicy)), 2)
}

const quorum = `version: 1
rules:
  - name: change
    tier: controlled
    tools: ["mcp:qms/update"]
    then: review
    why: Changes a record.
    review: {approvers: [{role: qa}, {role: process-owner}], escalate: {after: 1h, to: qa-lead}, expire: 4h}
`

func TestQuorumNeedsDistinctPeopleOtherThanTheRequester(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: quorum})
	addPerson(t, r, "both", "qa", "process-owner")
	addPerson(t, r, "requester", "process-owner")
	addPerson(t, r, "owner", "process-owner")
	addPerson(t, r, "lead", "qa-lead")
	s := r.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{Metadata: map[string]string{"started_by": "Requester"}})
	c := r.Await(s.Attempt(reviewed)[0], call.Pending, call.StatePending)

	must(t, sign(r, "both", c, wire.Allow))
	refused(t, sign(r, "both", c, wire.Allow), "already signed")
	refused(t, sign(r, "requester", c, wire.Allow), "You started this session")
	refused(t, sign(r, "lead", c, wire.Allow), "no such role")
	r.Reread(s)
	truly(t, r, c.ID, 0, 0)
	must(t, sign(r, "owner", c, wire.Allow))
	r.Await(c.ID, call.HumanAllowed, call.StateReconciled)
}

func TestApprovalLapsesIfItsSignerIsDisabledBeforeTheLastOne(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: quorum})
	addPerson(t, r, "leaver", "qa")
	addPerson(t, r, "owner", "process-owner")
	c := r.Await(r.Session().Attempt(reviewed)[0], call.Pending, call.StatePending)
	must(t, sign(r, "leaver", c, wire.Allow))
	must(t, identity.New(r.Store).Disable("leaver"))
	must(t, sign(r, "owner", c, wire.Allow))
	if c = r.Call(c.ID); c.Decision != nil || verdict.Describe(c.Needed()) != "1 × qa" {
		t.Errorf("the decision is %+v, and the call needs %v", c.Decision, c.Needed())
	}
}

func TestUnansweredReviewEscalatesThenExpiresAcrossARestart(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Policy: quorum, Store: store.Config{Now: clock.now}})
	addPerson(t, r, "lead", "qa-lead")
	addPerson(t, r, "owner", "process-owner")
	c := r.Await(r.Session().Attempt(reviewed)[0], call.Pending, call.StatePending)

	clock.advance(2 * time.Hour)
	must(t, sign(r, "lead", c, wire.Allow))
	equal(t, "whom the lead stood in for", r.Call(c.ID).Signatures[0].For, "qa")

	r.Stop()
	clock.advance(3 * time.Hour)
	refused(t, sign(r, "owner", c, wire.Allow), "expired")
	r.Start()
	r.Await(c.ID, call.SystemDenied, call.StateReconciled)
	truly(t, r, c.ID, 1, 0)
}

func TestOfSimultaneousDecisionsOneWins(t *testing.T) {
	r := start(t)
	c := r.Await(r.Session().Attempt(reviewed)[0], call.Pending, call.StatePending)
	var wins atomic.Int32
	var people sync.WaitGroup
	for _, result := range []string{wire.Allow, wire.Deny} {
		addPerson(t, r, result, "reviewer")
		people.Go(func() {
			if err := sign(r, result, c, result); err == nil {
				wins.Add(1)
			} else {
				refused(t, err, "already been decided")
			}
		})
	}
	people.Wait()
	equal(t, "decisions", wins.Load(), 1)
	rig.Eventually(t, "it is answered", func() bool { return r.Call(c.ID).State == call.StateReconciled })
	equal(t, "confirmations", len(r.Sim.Truth(c.ID).Confirmations), 1)
}

func TestApprovalCoversOneCallOnce(t *testing.T) {
	r := start(t)
	s := r.Session()
	first := s.Attempt(reviewed)[0]
	approve(t, r, first)
	approved := r.Await(first, call.HumanAllowed, call.StateReconciled)
	equal(t, "input digest", approved.InputDigest, wire.Digest([]byte(reviewed.Input)))

	// The second input differs from the first only in a digit that a float64 would lose.
	for _, id := range s.Attempt(simulator.Call{Tool: reviewed.Tool, Input: `{"id":12345678901234567890124}`}, reviewed) {
		r.Await(id, call.Pending, call.StatePending)
	}
	other := r.Call(s.Calls()[1].ID)
	other.InputDigest = approved.InputDigest
	refused(t, sign(r, "reviewer", other, wire.Allow), "Read it once more")
}
