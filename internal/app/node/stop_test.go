package node_test

import (
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/simulator"
)

func release(t *testing.T, r *rig.Rig, user string) error {
	return gatetest.Sign(r.Gate, user, evidence.Statement{
		Act: evidence.ActRelease, Subject: evidence.Subject{Entry: state(t, r).Stops[0].Entry},
		Decision: evidence.Release, Reason: "The cause is fixed.",
	})
}

func interrupts(s *simulator.Session) int {
	return strings.Count(strings.Join(s.History(), ""), `"`+wire.Interrupt+`"`)
}

func TestEmergencyStopDeniesAndInterruptsUntilASignedRelease(t *testing.T) {
	r := start(t)
	addPerson(t, r, "operator", "admin")
	addPerson(t, r, "auditor", "auditor")
	addPerson(t, r, "reviewer", "reviewer")
	waiting, working := followed(t, r), followed(t, r)
	ids := waiting.Attempt(reviewed, allowed) // the allow waits behind the review
	r.Await(ids[1], call.RuleAllowed, call.StateDecided)
	working.Play(simulator.Sleep(time.Hour), simulator.Attempt(unasked))

	_, err := r.Gate.Stop(service.Stop{By: "auditor", Reason: "Worried."})
	refused(t, err, "only reads")
	gatetest.On(t, r.Store, r.Gate).Stop(service.Stop{By: "operator", Reason: "A suspected prompt injection."})
	for _, id := range ids {
		r.Await(id, call.SystemDenied, call.StateReconciled)
		truly(t, r, id, 1, 0)
	}
	equal(t, "voided allows", len(r.Call(ids[1]).Voided), 1)
	equal(t, "what the agent is told", r.Sim.Truth(ids[0]).Confirmations[0].DenyMessage, "An emergency stop is in force.")
	must(t, working.Wait(t.Context()))
	equal(t, "calls that the interrupted agent made", len(working.Calls()), 1)

	r.Stop()
	r.Start()
	late := r.Session()
	r.Await(late.Attempt(allowed)[0], call.SystemDenied, call.StateReconciled)
	rig.Eventually(t, "the new session is interrupted", func() bool { return interrupts(late) > 0 })
	refused(t, r.Watcher.Instruct(t.Context(), "reviewer", late.ID, "Go on."), "emergency stop")

	refused(t, release(t, r, "operator"), "approver's role")
	must(t, release(t, r, "reviewer"))
	r.Await(r.Session().Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	noExceptions(t, r)
}

func TestStopReachesNoFurtherThanItsScope(t *testing.T) {
	t.Parallel()
	workflows := "workflows: [{name: cork, metadata: {site: cork}}, {name: basel, metadata: {site: basel}}]"
	r := rig.Start(t, rig.Options{Policy: rig.Policy + workflows})
	at := func(site string) *simulator.Session {
		return r.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{Metadata: map[string]string{"site": site}})
	}
	cork, basel, other, outside := at("cork"), at("basel"), at("basel"), at("lyon")
	r.Await(basel.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	_, err := r.Gate.Stop(service.Stop{By: gate.Host, Workflow: "crok", Reason: "A typo."})
	refused(t, err, "no such workflow")
	gatetest.On(t, r.Store, r.Gate).Stop(service.Stop{By: gate.Host, Workflow: "cork", Reason: "A drill."})
	gatetest.On(t, r.Store, r.Gate).Stop(service.Stop{By: gate.Host, Session: basel.ID, Reason: "A drill."})
	r.Await(cork.Attempt(allowed)[0], call.SystemDenied, call.StateReconciled)
	r.Await(basel.Attempt(allowed)[0], call.SystemDenied, call.StateReconciled)
	r.Await(other.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)

	gatetest.On(t, r.Store, r.Gate).Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	r.Await(outside.Attempt(allowed)[0], call.SystemDenied, call.StateReconciled)
	rig.Eventually(t, "the session outside the workflows is interrupted", func() bool { return interrupts(outside) > 0 })

	inCork := []service.RoleGrant{{Role: "reviewer", Workflow: "cork"}}
	addAccount(t, r, service.Account{User: "local", Name: "local", Enrolled: true, Grants: inCork})
	must(t, release(t, r, "local"))
	refused(t, release(t, r, "local"), "reaches as far as the stop")
	inBasel := []service.RoleGrant{{Role: "reviewer", Workflow: "basel"}}
	addAccount(t, r, service.Account{User: "near", Name: "near", Enrolled: true, Grants: inBasel})
	must(t, release(t, r, "near"))
	refused(t, release(t, r, "near"), "reaches as far as the stop")
}

func TestWhoeverMessagesASessionCannotApproveItsCalls(t *testing.T) {
	r := start(t)
	addPerson(t, r, "reviewer", "reviewer")
	s := r.Sim.AddAgent(rig.Agent, simulator.Attempt(reviewed)).Start(simulator.SessionOptions{Script: []simulator.Step{}})
	s.Play(simulator.Attempt(allowed))
	r.Await(s.Calls()[0].ID, call.RuleAllowed, call.StateReconciled)
	must(t, r.Watcher.Instruct(t.Context(), "reviewer", s.ID, "Update the record."))
	equal(t, "the message is in history", strings.Contains(strings.Join(s.History(), ""), "Update the record."), true)

	c := r.Await(s.Attempt(reviewed)[0], call.Pending, call.StatePending)
	refused(t, sign(r, "reviewer", c, wire.Allow), "sent this session a message")
	must(t, r.Watcher.Instruct(t.Context(), "reviewer", s.ID, ""))
	r.Await(c.ID, call.ClosedUnanswered, call.StateReconciled)
	equal(t, "instructions in the log", len(entries(t, r, s.ID, call.KindInstruction)), 2)
}
