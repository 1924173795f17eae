package node_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

var byPassword = evidence.Proof{Method: evidence.Password}

func TestStatementBindsTheCallAndSignsOnce(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Policy: quorum, Store: store.Config{Now: clock.now}})
	addPerson(t, r, "qa", "qa")
	ids := r.Session().Attempt(reviewed, reviewed)
	r.Await(ids[1], call.Pending, call.StatePending)
	c := r.Call(ids[0])
	statement, err := r.Gate.Prepare("qa", gatetest.Deciding(c, evidence.Allow, "Agrees with the record."))
	must(t, err)

	for was, now := range map[string]string{
		c.ID: ids[1], c.Verdict.Policy: "0", "mcp:qms/update": "read", "Approval of": "Review of", `"name":"qa"`: `"name":"other"`,
	} {
		if r.Gate.Sign(bytes.Replace(statement, []byte(was), []byte(now), 1), byPassword) == nil {
			t.Errorf("a statement with %s in place of %s was signed", now, was)
		}
	}
	for range 2 {
		must(t, r.Gate.Sign(statement, byPassword))
	}
	signatures := r.Call(c.ID).Signatures
	equal(t, "signatures", len(signatures), 1)
	equal(t, "digest", signatures[0].Digest, wire.Digest(statement))
	equal(t, "subject", signatures[0].Subject, evidence.Subject{
		Session: c.Session, Call: c.ID, Tool: "mcp:qms/update", InputDigest: c.InputDigest, Policy: c.Verdict.Policy, Entry: c.Verdict.Seq,
	})

	statement, err = r.Gate.Prepare("qa", gatetest.Deciding(r.Call(ids[1]), evidence.Allow, "Slowly."))
	must(t, err)
	clock.advance(gate.StatementLife + time.Second)
	refused(t, r.Gate.Sign(statement, byPassword), "took too long")
}

func TestAuthorityIsThatOfTheMomentOfSigning(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Policy: quorum + "workflows: [{name: cork}]", Store: store.Config{Now: clock.now}})
	s := r.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{Metadata: map[string]string{"started_by": "starter@example.org"}})
	c := r.Await(s.Attempt(reviewed)[0], call.Pending, call.StatePending)
	qa := []service.RoleGrant{{Role: "qa"}}
	for words, account := range map[string]service.Account{
		"goes beyond them": {User: "elsewhere", Enrolled: true, Grants: []service.RoleGrant{{Role: "qa", Workflow: "basel"}}},
		"no role":          {User: "lapsed", Enrolled: true, Grants: []service.RoleGrant{{Role: "qa", Until: time.Now()}}},
		"for it":           {User: "admin", Enrolled: true, Grants: []service.RoleGrant{{Role: "qa"}, {Role: "admin"}}},
		"Only a person":    {User: "program", Token: true, Grants: qa},
		"a second person":  {User: "invited", Enrolled: true, InvitedBy: "admin", Grants: qa},
		"You started this": {User: "starter", Email: "Starter@example.org", Enrolled: true, Grants: qa},
	} {
		addAccount(t, r, account)
		refused(t, sign(r, account.User, c, wire.Allow), words)
	}

	brief := []service.RoleGrant{{Role: "qa", Workflow: "cork", Until: time.Now().Add(30 * time.Minute)}}
	addAccount(t, r, service.Account{User: "brief", Enrolled: true, Grants: brief})
	addPerson(t, r, "owner", "process-owner")
	must(t, sign(r, "brief", c, wire.Allow))
	clock.advance(40 * time.Minute)
	must(t, sign(r, "owner", c, wire.Allow))
	if c = r.Call(c.ID); c.Decision != nil || len(c.Lapsed) != 1 {
		t.Errorf("the decision is %+v, and %d signatures have lapsed", c.Decision, len(c.Lapsed))
	}
}

func TestInvitedAccountSignsOnceASecondPersonConfirmsIt(t *testing.T) {
	r := start(t)
	addPerson(t, r, "admin", "admin")
	addPerson(t, r, "colleague", "qa")
	addAccount(t, r, service.Account{User: "new", Enrolled: true, InvitedBy: "admin", Grants: []service.RoleGrant{{Role: "reviewer"}}})
	confirm := func(user string) error {
		return gatetest.Sign(r.Gate, user, evidence.Statement{
			Act: evidence.ActConfirm, Subject: evidence.Subject{Account: "new", Entry: state(t, r).Accounts["new"].Entry},
			Decision: evidence.Confirm, Reason: "In person.",
		})
	}
	refused(t, confirm("admin"), "You issued the link")
	refused(t, confirm("new"), "a second person")
	must(t, confirm("colleague"))
	must(t, sign(r, "new", r.Await(r.Session().Attempt(reviewed)[0], call.Pending, call.StatePending), wire.Allow))
}

func TestOwnerAndEscalationSurviveARestart(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Policy: quorum, Store: store.Config{Now: clock.now}})
	addPerson(t, r, "qa", "qa")
	addPerson(t, r, "owner", "process-owner")
	addPerson(t, r, "bystander", "reviewer")
	c := r.Await(r.Session().Attempt(reviewed)[0], call.Pending, call.StatePending)
	must(t, r.Gate.OwnCall(c.Session, c.ID, call.Owner{User: "qa", By: "qa"}))
	refused(t, r.Gate.OwnCall(c.Session, c.ID, call.Owner{User: "bystander", By: "qa"}), "who can sign")
	must(t, r.Gate.OwnCall(c.Session, c.ID, call.Owner{User: "owner", By: "qa"}))

	r.Stop()
	clock.advance(2 * time.Hour)
	r.Start()
	rig.Eventually(t, "it escalates", func() bool { return r.Call(c.ID).Escalated.Seq != 0 })
	equal(t, "owner", r.Call(c.ID).Owner, "owner")
	clock.advance(3 * time.Hour)
	r.Await(c.ID, call.SystemDenied, call.StateReconciled)
	equal(t, "escalations", len(entries(t, r, c.Session, call.KindEscalation)), 1)
}

func TestEachReviewEscalatesInItsOwnTime(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	second := `  - {name: second, tier: controlled, tools: ["mcp:qms/update"], then: review, why: Also.,
     review: {escalate: {after: 3h, to: site-head}}}`
	r := rig.Start(t, rig.Options{Policy: quorum + second, Store: store.Config{Now: clock.now}})
	c := r.Await(r.Session().Attempt(reviewed)[0], call.Pending, call.StatePending)
	for want := 1; want <= 2; want++ {
		clock.advance(100 * time.Minute)
		rig.Eventually(t, "it escalates", func() bool { return len(entries(t, r, c.Session, call.KindEscalation)) == want })
	}
}

func dispose(r *rig.Rig, x *call.Exception, decision string) error {
	return gatetest.Sign(r.Gate, "reviewer", evidence.Statement{
		Act: evidence.ActDispose, Subject: evidence.Subject{Exception: x.ID, Entry: x.Latest.Seq},
		Decision: decision, Reason: "Looked into.", Retest: "TEST-7",
	})
}

func TestDispositionCoversWhatHadHappenedByThen(t *testing.T) {
	r := start(t)
	addPerson(t, r, "reviewer", "reviewer")
	s := r.Session()
	s.Attempt(simulator.Call{Tool: "write"})
	first := r.AwaitException(call.CauseMissingTool)
	must(t, r.Gate.OwnException(first.ID, call.Owner{User: "reviewer", By: "reviewer", Due: time.Now().Add(time.Hour)}))
	must(t, dispose(r, first, evidence.Accept))
	equal(t, "open exceptions", count(t, r).Exceptions, 0)

	s.Attempt(simulator.Call{Tool: "write"})
	rig.Eventually(t, "it opens again", func() bool { return count(t, r).Exceptions == 1 })
	refused(t, dispose(r, first, evidence.Accept), "changed since you opened it")
	equal(t, "owner", r.Exceptions("")[0].Owner, "reviewer")
}

func TestDriftIsSettledByAcceptanceOrByATrueCorrection(t *testing.T) {
	r := stopped(t)
	r.Policy = pinned(t, r, r.Session())
	r.Start()
	addPerson(t, r, "reviewer", "reviewer")
	s := r.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{VaultIDs: []string{"vlt_other"}})
	must(t, dispose(r, r.AwaitException(call.CauseDrift), evidence.Correct))
	x := r.AwaitException(call.CauseDrift)
	equal(t, "a drift that is still there is open", x.Open(), true)
	must(t, dispose(r, x, evidence.Accept))
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
}

const controlled = rig.Policy + "change_control: {approver: qa}\n"

func signPolicy(t *testing.T, r *rig.Rig, user, decision, reference, retest string) error {
	return gatetest.Sign(r.Gate, user, evidence.Statement{
		Act: evidence.ActPolicy, Subject: evidence.Subject{Entry: state(t, r).Proposal.Entry},
		Decision: decision, Reason: "Reviewed.", Reference: reference, Retest: retest,
	})
}

func TestPolicyUnderControlChangesOnlyByTwoSignatures(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: controlled + "# draft\n"})
	addPerson(t, r, "engineer", "admin")
	version := func(text string) string { return rig.ParsePolicy(t, text).Version() }
	restart := func(text string) {
		r.Stop()
		r.Policy = text
		r.Start()
	}
	restart(controlled)
	equal(t, "the lone evaluator's policy", state(t, r).Policy, version(controlled))

	addPerson(t, r, "qa", "qa")
	addPerson(t, r, "reviewer", "reviewer")
	const looser = `{version: 1, rules: [{name: all, tier: read, tools: ["*"], then: allow, why: Anything.}]}`
	for _, text := range []string{"", looser} {
		restart(text)
		equal(t, "the policy in force", state(t, r).Policy, version(controlled))
	}
	r.Await(r.Session().Attempt(denied)[0], call.RuleDenied, call.StateReconciled)

	refused(t, signPolicy(t, r, "qa", evidence.Approve, "", ""), "Choose")
	refused(t, signPolicy(t, r, "engineer", evidence.Adopt, "", ""), "reference")
	must(t, signPolicy(t, r, "engineer", evidence.Adopt, "CC-41", ""))
	restart(looser) // the same file leaves the adoption standing
	refused(t, signPolicy(t, r, "engineer", evidence.Approve, "", ""), "a second person")
	refused(t, signPolicy(t, r, "reviewer", evidence.Approve, "", ""), "needs the role qa")
	must(t, signPolicy(t, r, "qa", evidence.Approve, "", ""))
	equal(t, "the policy in force", state(t, r).Policy, version(looser))
	r.Await(r.Session().Attempt(denied)[0], call.RuleAllowed, call.StateReconciled)
}

func TestControlOutlastsItsSignersAndAStaleFile(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: controlled})
	addPerson(t, r, "engineer", "admin")
	addPerson(t, r, "qa", "qa")
	uploaded := rig.ParsePolicy(t, pinned(t, r, r.Session())+"change_control: {approver: qa}\n")
	must(t, r.Gate.Propose("engineer", uploaded, "upload.yaml"))
	refused(t, signPolicy(t, r, "engineer", evidence.Adopt, "CC-42", ""), "retest")
	must(t, signPolicy(t, r, "engineer", evidence.Adopt, "CC-42", "TEST-7"))
	must(t, signPolicy(t, r, "qa", evidence.Approve, "", ""))

	addAccount(t, r, service.Account{User: "qa", Disabled: true})
	r.Stop()
	r.Start()
	equal(t, "a proposal from the unchanged file", state(t, r).Proposal == nil, true)
	must(t, r.Gate.Load(rig.ParsePolicy(t, rig.Policy), "policy.yaml"))
	equal(t, "the policy in force", state(t, r).Policy, uploaded.Version())
	must(t, signPolicy(t, r, "engineer", evidence.Reject, "", ""))
	equal(t, "a proposal after its rejection", state(t, r).Proposal == nil, true)
}
