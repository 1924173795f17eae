package notify_test

import (
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

const (
	waits      = "A call waits for a signature"
	workflows  = gatetest.Policy + "workflows: [{name: deviations, agents: [agent_clerk]}, {name: other, agents: [agent_other]}]\n"
	controlled = gatetest.Policy + "change_control: {approver: qa}\n"
)

func TestACallIsFollowedToItsExpiry(t *testing.T) {
	d := mailDesk(t, gatetest.Policy).staff("qa", "process-owner", "qa-lead", "reviewer", "admin", "auditor")
	d.Ask("search", `{}`)
	d.Ask("release", `{}`)
	d.mails()

	c := d.Ask("update", `{}`)
	l := d.mails(waits + ": process-owner qa")[0]
	for _, want := range []string{consoleURL + "/calls/" + c.Session + "/" + c.ID + "\r\n", "It expires at 2027-01-13 09:32:03 UTC."} {
		if !strings.Contains(l.body, want) {
			t.Errorf("the message lacks %q: %s", want, l.body)
		}
	}
	d.mails()

	d.Must(d.Gate.OwnCall(c.Session, c.ID, call.Owner{User: "qa", By: "qa"}))
	d.mails()
	d.Must(d.Gate.OwnCall(c.Session, c.ID, call.Owner{User: "process-owner", By: "qa"}))
	d.mails("A call was handed to you: process-owner")

	c.Sign("qa", evidence.Allow, "Checked.")
	d.Pass(time.Hour)
	d.mails("A call is overdue: process-owner qa-lead")
	d.Pass(23 * time.Hour)
	d.mails("A call expired: process-owner qa-lead")
}

func TestEachRoleOfAChoiceHearsUntilItsPlaceIsSigned(t *testing.T) {
	d := mailDesk(t, gatetest.Either).staff("qa", "qa-deputy", "process-owner", "qa-lead", "reviewer")
	first := d.Ask("update", `{}`)
	d.mails(waits + ": process-owner qa qa-deputy")
	first.Sign("qa-deputy", evidence.Allow, "Checked.")
	d.Pass(time.Hour)
	d.mails("A call is overdue: process-owner qa-lead")
	first.Terminate()

	d.Ask("update", `{}`).Sign("process-owner", evidence.Allow, "Checked.")
	d.mails(waits + ": qa qa-deputy")
	d.Pass(time.Hour)
	d.mails("A call is overdue: qa qa-deputy qa-lead")
	d.Pass(23 * time.Hour)
	d.mails("A call expired: qa qa-deputy qa-lead")
}

func TestOnlyThoseWhoCanSignAreWrittenTo(t *testing.T) {
	d := mailDesk(t, workflows).staff("reviewer", "qa")
	for user, edit := range map[string]func(*service.Account){
		"here":        func(a *service.Account) { a.Grants[0].Workflow = "deviations" },
		"elsewhere":   func(a *service.Account) { a.Grants[0].Workflow = "other" },
		"lapsed":      func(a *service.Account) { a.Grants[0].Until = d.Store.Now() },
		"disabled":    func(a *service.Account) { a.Disabled = true },
		"invited":     func(a *service.Account) { a.Enrolled = false },
		"token":       func(a *service.Account) { a.Token = true },
		"addressless": func(a *service.Account) { a.Email = "" },
	} {
		d.account(user, "reviewer", edit)
	}
	d.Ask("other", `{}`)
	d.mails(waits + ": here reviewer")
}

func TestTheFallbackHearsOfWhatNobodyCanSign(t *testing.T) {
	d := mailDesk(t, gatetest.Policy)
	d.Ask("other", `{}`).Terminate()
	c := d.Ask("update", `{}`)
	if l := d.mails(waits + ": fallback")[0]; !strings.Contains(l.body, "This is the fallback address") {
		t.Errorf("the message does not say why it came: %s", l.body)
	}
	c.Terminate()

	// One person with both roles is no quorum.
	d.account("both", "qa", func(a *service.Account) { a.Grants = append(a.Grants, service.RoleGrant{Role: "process-owner"}) })
	c = d.Ask("update", `{}`)
	d.mails(waits + ": both fallback")
	c.Terminate()

	d.staff("qa")
	d.Ask("update", `{}`)
	d.mails(waits + ": both qa")
	d.Pass(time.Hour) // nobody is qa-lead
	d.mails("A call is overdue: both fallback qa")
}

func TestTheFallbackStandsInForALostRecipient(t *testing.T) {
	d := mailDesk(t, gatetest.Policy)
	d.account("gone", "reviewer", func(a *service.Account) { a.Grants[0].Until = d.Store.Now().Add(3 * time.Minute) })
	first := d.Ask("other", `{}`)
	d.mails(waits + ": fallback")
	first.Terminate()
	if n := d.recorded()[0]; n.To != "gone" || n.Outcome != service.NoticeFailed || n.Cause != "the server refused the recipient with 550" {
		t.Errorf("the log has %+v", n)
	}

	// The next notice is still gathering when its recipient's role ends.
	d.Ask("other", `{}`)
	d.after(0)
	d.mails(waits+": fallback", "A call still waits for a signature: fallback")
	if n := d.recorded(); len(n) != 4 {
		t.Errorf("the mailbox was tried again: %+v", n)
	}
}

func TestAChangeOfSignersIsToldWhileACallWaits(t *testing.T) {
	const still = "A call still waits for a signature"
	d := mailDesk(t, gatetest.Policy).staff("reviewer")
	d.Ask("other", `{}`)
	d.mails(waits + ": reviewer")
	d.account("reviewer", "reviewer", func(a *service.Account) { a.Disabled = true })
	d.mails(still + ": fallback")
	d.account("second", "reviewer")
	d.mails(still + ": second")
	d.account("third", "reviewer")
	d.mails(still + ": third")
}

func TestAPolicyChangeIsToldOnlyIfOthersMustSign(t *testing.T) {
	d := mailDesk(t, gatetest.Policy).staff("qa", "process-owner", "safety")
	d.Ask("update", `{}`)
	d.mails(waits + ": process-owner qa")
	d.Must(d.Gate.Load(d.parse(gatetest.Policy+"# a comment\n"), ""))
	d.mails()
	d.Must(d.Gate.Load(d.parse(strings.Replace(gatetest.Policy, "process-owner", "safety", 1)), ""))
	d.mails(waits + ": qa safety")
}

func TestObservedCallsAreToldOnlyOnceTheyCanBeSigned(t *testing.T) {
	d := newDesk(t, storetest.SQLite(t)).staff("reviewer")
	d.Start(gatetest.Policy, true)
	d.Ask("other", `{}`)
	d.on(d.email())
	d.Ask("other", `{}`)
	d.Pass(25 * time.Hour)
	d.mails()
	d.Start(gatetest.Policy, false)
	d.mails("2 calls have started to wait for a signature: reviewer")
}

func TestWhatStillWaitsIsToldDaily(t *testing.T) {
	d := mailDesk(t, gatetest.Policy)
	d.Ask("other", `{}`)
	d.mails(waits + ": fallback")
	d.Pass(time.Hour)
	d.mails("A call is overdue: fallback")
	for range 2 {
		d.Pass(24 * time.Hour)
		d.mails("A call still waits for a signature: fallback")
		d.mails()
	}
}

func TestExceptionsAreFollowed(t *testing.T) {
	const opened, late = "An exception needs a disposition: qa", "An exception is past its due date: admin qa"
	d := mailDesk(t, gatetest.Policy).staff("qa", "admin", "auditor")
	session := d.Session()
	id := d.exception(session)
	d.mails(opened)
	d.exception(session)
	d.mails()

	d.Must(d.Gate.OwnException(id, call.Owner{User: "admin", By: "qa", Due: d.Store.Now().Add(time.Hour)}))
	d.mails("An exception was handed to you: admin")
	d.restart()
	d.Pass(time.Hour)
	d.mails(late)
	d.mails()
	d.Must(d.Gate.OwnException(id, call.Owner{User: "admin", By: "admin", Due: d.Store.Now().Add(time.Minute)}))
	d.Pass(time.Minute)
	d.mails(late)

	x, err := d.Store.Exception(t.Context(), id)
	d.Must(err)
	d.sign("qa", evidence.ActDispose, evidence.Accept, evidence.Subject{Exception: id, Entry: x.Latest.Seq})
	d.mails()
	d.exception(session)
	d.mails("An exception needs a disposition: admin qa")
}

func TestAccountsAreFollowed(t *testing.T) {
	d := mailDesk(t, gatetest.Policy).staff("qa", "admin", "auditor")
	d.lock("qa")
	d.mails("An account was locked: admin", "Your account was locked: qa")
	d.lock("admin")
	d.mails("An account was locked: fallback", "Your account was locked: admin")

	d.account("new", "reviewer", func(a *service.Account) { a.InvitedBy, a.Enrolled = "admin", false })
	d.mails()
	d.account("new", "reviewer", func(a *service.Account) { a.InvitedBy = "admin" })
	d.mails("An account needs confirming: qa")
}

func TestStopsAreToldToTheirScope(t *testing.T) {
	d := mailDesk(t, workflows).staff("qa", "admin", "auditor")
	d.account("elsewhere", "qa", func(a *service.Account) { a.Grants[0].Workflow = "other" })
	d.Ask("update", `{}`) // the stop denies it, which is neither a wait nor an expiry
	d.Stop(service.Stop{Workflow: "deviations", By: "qa", Reason: "A drill."})
	d.mails("An emergency stop has begun: admin qa")
	d.sign("qa", evidence.ActRelease, evidence.Release, evidence.Subject{Entry: d.state().Stops[0].Entry})
	d.mails("An emergency stop was released: admin qa")
	d.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	d.mails("An emergency stop has begun: admin elsewhere qa")
}

func TestAProposalIsToldToWhoeverSignsNext(t *testing.T) {
	d := mailDesk(t, controlled).staff("qa", "reviewer", "admin", "auditor")
	d.Must(d.Gate.Propose("admin", d.parse(controlled+"# changed\n"), "upload.yaml"))
	d.mails("A policy is proposed: admin qa reviewer")
	d.sign("admin", evidence.ActPolicy, evidence.Adopt, evidence.Subject{Entry: d.state().Proposal.Entry})
	d.mails("A policy was adopted, and needs approval: qa")
}

func TestAnOutageIsToldToAdministrators(t *testing.T) {
	d := mailDesk(t, gatetest.Policy).staff("qa", "admin")
	d.Must(d.Gate.Outage("no route"))
	d.mails("The platform cannot be reached: admin")
	d.Must(d.Gate.Outage(""))
	d.mails("The platform answers again: admin")
}
