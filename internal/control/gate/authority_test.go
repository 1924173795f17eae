package gate_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

type feed struct {
	*gatetest.Stage
	t *testing.T
}

func start(t *testing.T, policy string) feed {
	t.Parallel()
	return feed{gatetest.New(t, storetest.SQLite(t)).Start(policy, false), t}
}

// add logs an enrolled account, without the cost of a password.
func (f feed) add(account service.Account, role string) {
	account.Enrolled, account.Grants = true, []service.RoleGrant{{Role: role}}
	f.Must(f.Store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: service.KindAccount, Key: account.User, Data: account})
		return nil
	}))
}

func (f feed) person(user, role string) { f.add(service.Account{User: user}, role) }

func (f feed) state() *service.State {
	state, err := f.Store.Service(f.t.Context())
	f.Must(err)
	return state
}

func (f feed) refuses(words, user string, draft evidence.Statement) {
	f.t.Helper()
	if err := gatetest.Sign(f.Gate, user, draft); err == nil || !strings.Contains(err.Error(), words) {
		f.t.Errorf("got %v, want a refusal that says %q", err, words)
	}
}

func (f feed) wants(c gatetest.Call, class call.Class) {
	f.t.Helper()
	if got := c.Now().Class; got != class {
		f.t.Errorf("the call is %s, want %s", got, class)
	}
}

func (f feed) release() evidence.Statement {
	return evidence.Statement{
		Act: evidence.ActRelease, Subject: evidence.Subject{Entry: f.state().Stops[0].Entry}, Decision: evidence.Release, Reason: "Fixed.",
	}
}

func (f feed) change(decision string) evidence.Statement {
	return evidence.Statement{
		Act: evidence.ActPolicy, Subject: evidence.Subject{Entry: f.state().Proposal.Entry}, Decision: decision, Reason: "Reviewed.",
		Reference: "CC-1",
	}
}

func TestTwoAccountsWithOneAddressAreOnePerson(t *testing.T) {
	f := start(t, "{version: 1, unmatched: {approvers: [{role: reviewer, count: 2}]}}")
	f.add(service.Account{User: "local", Email: "reviewer@example.org"}, "reviewer")
	f.add(service.Account{User: "federated", Aliases: []string{"reviewer@example.org"}}, "reviewer")
	c := f.Ask("close", `{}`).Sign("local", wire.Allow, "Agreed.")
	f.refuses("already signed", "federated", gatetest.Deciding(c.Now(), wire.Allow, "Agreed again."))
}

func TestStarterIsKnownHoweverMetadataNamesThem(t *testing.T) {
	f := start(t, "")
	f.add(service.Account{User: "lead", Name: "Line lead", Email: "lead@example.org"}, "reviewer")
	for _, starter := range []string{"LEAD", "Line lead", "lead@example.org", "Someone <Lead@example.org>"} {
		c := f.Attempt(f.Session(`"metadata": {"started_by": "`+starter+`"}`), "close", `{}`, gatetest.Asks)
		f.refuses("You started this session", "lead", gatetest.Deciding(c.Now(), wire.Allow, "Mine."))
	}
}

func TestWhoeverAReviewConcernsCanDenyToTheLast(t *testing.T) {
	f := start(t, gatetest.Policy)
	f.person("first", "qa")
	f.person("second", "qa")
	for _, user := range []string{"first", "second"} {
		c := f.Ask("update", `{}`).Sign("first", wire.Allow, "Agreed.")
		f.refuses("You can still deny it", user, gatetest.Deciding(c.Now(), wire.Allow, "Agreed."))
		f.wants(c.Sign(user, wire.Deny, "The wrong batch."), call.HumanDenied)
	}
}

func TestUsedFormCannotCarryAnotherDecision(t *testing.T) {
	f := start(t, gatetest.Policy)
	f.person("qa", "qa")
	draft := gatetest.Deciding(f.Ask("update", `{}`).Now(), wire.Allow, "Agreed.")
	draft.Nonce = "form-1"
	f.Must(gatetest.Sign(f.Gate, "qa", draft))
	draft.Decision = wire.Deny
	f.refuses("already been used", "qa", draft)
}

func TestEachStopNeedsItsOwnReleaseByARoleThatThePolicyNames(t *testing.T) {
	f := start(t, gatetest.Policy)
	f.person("qa", "qa")
	f.person("viewer", "viewer")
	for _, reason := range []string{"A drill.", "A drill.", "Real data loss."} {
		f.Stop(service.Stop{By: "viewer", Reason: reason})
	}
	for range 2 {
		f.wants(f.Ask("search", `{}`), call.SystemDenied)
		f.refuses("that the policy names", "viewer", f.release())
		f.Must(gatetest.Sign(f.Gate, "qa", f.release()))
	}
	f.wants(f.Ask("search", `{}`), call.RuleAllowed)
}

func TestStopOutlivesTheNameOfItsWorkflow(t *testing.T) {
	f := start(t, rig.Policy+"workflows: [{name: pilot}]")
	f.Stop(service.Stop{By: gate.Host, Workflow: "pilot", Reason: "A drill."})
	for _, next := range []string{rig.Policy + "workflows: [{name: renamed}]", rig.Policy} {
		f.Must(f.Gate.Load(rig.ParsePolicy(t, next), "policy.yaml"))
		f.wants(f.Ask("search", `{}`), call.SystemDenied)
	}
}

func TestAllowThatMetAStopIsNotSentAfterItsRelease(t *testing.T) {
	f := start(t, gatetest.Policy)
	f.person("qa", "qa")
	c := f.Ask("search", `{}`).Send()
	f.Must(f.Gate.Replied(c.Session, call.Reply{
		Send: c.Now().Attempts[0].Seq, Outcome: call.Uncertain, Events: map[string]string{c.ID: ""},
	}))
	f.Stop(service.Stop{By: "qa", Reason: "That call must not run."})
	f.Must(gatetest.Sign(f.Gate, "qa", f.release()))
	f.Pass(time.Minute)
	step, err := f.Gate.BeginRead(c.Session, false).Finish(gate.Ending{Send: true})
	if f.Must(err); len(step.Sends) > 0 {
		t.Errorf("sent %+v", step.Sends)
	}
}

func TestInterruptsThatChangeNothingBackOffAndAreRaised(t *testing.T) {
	f := start(t, gatetest.Policy)
	session := f.Session()
	f.Read(session, f.Event(`"type": "session.status_running"`))
	f.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	interrupts := 0
	for range 200 {
		steps, err := f.Gate.Enforce([]string{session}, nil)
		f.Must(err)
		interrupts += len(steps[session].Sends)
		f.Pass(3 * time.Second)
	}
	_, raised, err := f.Store.Exceptions(t.Context(), store.ExceptionFilter{Cause: call.CauseUndeliverable}, store.Page{})
	if f.Must(err); interrupts != 16 || raised != 1 {
		t.Errorf("ten minutes gave %d interrupts and %d exceptions", interrupts, raised)
	}
}

const controlled = rig.Policy + "change_control: {approver: qa}\n"

func TestControlBeginsOnlyOnceAChangeCouldBeApproved(t *testing.T) {
	f := start(t, controlled)
	f.person("first", "reviewer")
	f.person("second", "reviewer")
	before := f.state().Controlled
	if f.person("qa", "qa"); before || !f.state().Controlled {
		t.Errorf("control without the approver's role: %v; with it: %v", before, f.state().Controlled)
	}
}

func TestRestartWithTheSameFileLeavesASignedPolicyInForce(t *testing.T) {
	f := start(t, controlled)
	f.person("engineer", "admin")
	f.person("qa", "qa")
	f.Must(f.Gate.Propose("engineer",
		rig.ParsePolicy(t, `{version: 1, rules: [{name: none, tier: reserved, tools: ["*"], then: deny, why: Frozen.}]}`), "upload.yaml"))
	f.Must(gatetest.Sign(f.Gate, "engineer", f.change(evidence.Adopt)))
	f.Must(gatetest.Sign(f.Gate, "qa", f.change(evidence.Approve)))
	f.Start(controlled, false)
	f.wants(f.Ask("search", `{}`), call.RuleDenied)
}

func TestClockThatStepsBackOrDriftsIsLoggedOnce(t *testing.T) {
	f := start(t, "")
	f.Pass(-time.Hour)
	for _, skew := range []int{0, 0, -3600, -3601} {
		f.Must(f.Gate.Pulse(health.Pulse{Skew: skew}))
	}
	entries, err := f.Store.Entries(t.Context(), "", 0, 100)
	f.Must(err)
	var logged []string
	for _, e := range entries {
		if e.Kind == service.KindClock {
			logged = append(logged, string(e.Data))
		}
	}
	if want := []string{`{"stepped_back_seconds":3600}`, `{"skew_seconds":-3600}`}; !slices.Equal(logged, want) {
		t.Errorf("got %v", logged)
	}
}
