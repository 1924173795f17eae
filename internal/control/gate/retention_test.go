package gate_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

func (a *archive) refuses(err error, cause string) {
	a.t.Helper()
	if !errors.As(err, new(authority.Refusal)) || !strings.Contains(err.Error(), cause) {
		a.t.Errorf("got %v, want a refusal with %q", err, cause)
	}
}

func (a *archive) freeze() (int64, error) { return a.Gate.FreezeErasure(a.t.Context(), "owner") }

func (a *archive) closed() gatetest.Call {
	return a.Ask("update", `{"id": "DEV-1"}`).LookUp().Sign("qa", wire.Deny, "No.").Deliver().Result(true).Terminate()
}

func (a *archive) release(user string) error {
	return gatetest.Sign(a.Gate, user, evidence.Statement{
		Act: evidence.ActReleaseHold, Subject: evidence.Subject{Entry: a.state().Retention.Holds[0].Entry}, Decision: evidence.Release,
		Reason: "Settled.",
	})
}

func TestARetentionPeriodTakesTwoPeopleAndAShorterOneWaits(t *testing.T) {
	a := retaining(t, storetest.SQLite(t))
	a.Person("other", "Line lead", "unnamed-role")
	a.closed()
	a.Pass(100 * gatetest.Day)
	inForce := func(want int) {
		t.Helper()
		if got := a.state().Retention.At(a.Store.Now()).Days; got != want {
			t.Errorf("%d days are in force, want %d", got, want)
		}
	}
	first, err := a.Gate.ProposeRetention("owner", 1)
	a.Must(err)
	a.refuses(a.SignDocument("owner", first, evidence.Approve), "someone else")
	a.refuses(a.SignDocument("other", first, evidence.Approve), "role")
	a.Retain(365, "owner", "qa")
	a.refuses(a.SignDocument("qa", first, evidence.Approve), "replaced")
	_, err = a.freeze()
	a.refuses(err, "No retention period")
	a.Pass(service.ShorteningDelay)
	inForce(365)

	a.Retain(10, "owner", "qa")
	a.Pass(service.ShorteningDelay - 1000)
	_, err = a.freeze()
	a.refuses(err, "No session")
	a.Pass(1000)
	inForce(10)
	a.Retain(20, "owner", "qa")
	inForce(20)

	// Going by way of "for ever" saves no time, and a longer period calls off a shorter one.
	a.Retain(0, "owner", "qa")
	a.Retain(5, "owner", "qa")
	inForce(0)
	a.Retain(0, "owner", "qa")
	a.Pass(service.ShorteningDelay)
	inForce(0)
}

func TestWhatKeepsASessionFromTheList(t *testing.T) {
	a := retaining(t, storetest.SQLite(t))
	a.Attempt(a.Session(), "search", `{}`, gatetest.Allowed).Result(false).Terminate()
	_, err := freeze.Review(t.Context(), a.Gate, "qa", service.Scope{}, audit.DefaultSample)
	a.Must(err)
	a.Ask("search", `{}`).Deliver().Result(false)
	a.Attempt(a.Session(), "purge", `{}`, gatetest.Denied).Terminate()
	a.Import("update", `{}`)
	a.Session(`"status": "terminated"`)
	a.Must(a.Gate.Hold(service.Hold{Session: a.closed().Session, By: "owner", Reason: "Litigation."}))
	a.closed()
	a.Retain(30, "owner", "qa")
	a.Pass(29 * gatetest.Day)
	a.closed()
	a.Pass(2 * gatetest.Day)

	due, err := authority.PastDate(t.Context(), a.Store.Reader, a.state(), a.Store.Now())
	want := []string{"in the sample", "can still be resumed", "open exception", "open call", "yet to be read", "A hold covers", ""}
	if a.Must(err); len(due) != len(want) {
		t.Fatalf("%d sessions are past their date, want %d", len(due), len(want))
	}
	for i, why := range want {
		if !strings.Contains(due[i].Kept, why) || why == "" && due[i].Kept != "" {
			t.Errorf("session %d is kept because %q, want %q", i, due[i].Kept, why)
		}
	}
}

func TestAnErasureIsCheckedAgainAsItIsSigned(t *testing.T) {
	a := retaining(t, storetest.SQLite(t))
	other, c := a.Ask("search", `{}`).Deliver().Result(false).Terminate(), a.closed()
	a.Retain(30, "owner", "qa")
	a.Pass(40 * gatetest.Day)
	list, err := a.freeze()
	a.Must(err)
	a.refuses(a.SignDocument("owner", list, evidence.Erase), "someone else")

	// sign makes a change after the signer has been shown the statement.
	sign := func(change func()) error {
		e, err := a.Store.Entry(t.Context(), list)
		a.Must(err)
		statement, err := a.Gate.Prepare("qa", evidence.Statement{
			Act: evidence.ActErase, Subject: evidence.Subject{Entry: list, Document: e.Key}, Decision: evidence.Erase,
			Reason: "Past its date.",
		})
		a.Must(err)
		change()
		return a.Gate.Sign(statement, evidence.Proof{Method: evidence.Password})
	}
	for _, h := range []service.Hold{{Session: c.Session}, {System: "qms", Record: "DEV-1"}, {}} {
		h.By, h.Reason = "owner", "Inspection."
		a.refuses(sign(func() { a.Must(a.Gate.Hold(h)) }), "A hold covers "+h.Scope())
		a.Must(a.release("qa"))
	}
	a.refuses(sign(func() { a.Retain(60, "owner", "qa") }), "not past its date")
	a.Pass(30 * gatetest.Day)

	// An index that hides the call's record does not get it past a hold.
	db := storetest.SQL(t, a.config)
	a.Must(a.Gate.Hold(service.Hold{System: "qms", Record: "DEV-1", By: "owner", Reason: "Inspection."}))
	_, err = db.Exec(`DELETE FROM calls WHERE id = $1`, c.ID)
	a.Must(err)
	a.refuses(sign(func() {}), "A hold covers")
	a.Must(errors.Join(a.Store.Reindex(t.Context()), a.release("qa")))

	a.refuses(sign(func() { a.Read(c.Session, a.Event(`"type": "agent.message"`)) }), "new entries")
	if other.Now().Erased != nil {
		t.Error("a part of the list was erased")
	}
	a.Must(a.SignDocument("qa", list, evidence.Reject))
	a.refuses(a.SignDocument("qa", list, evidence.Erase), "decided")
	overtaken, err := a.freeze()
	a.Must(err)
	if a.Erase("owner", "qa"); other.Now().Erased == nil || c.Now().Erased != nil {
		t.Error("the next list took other sessions than the one that is past its date")
	}
	a.refuses(a.SignDocument("qa", overtaken, evidence.Erase), "Another list")
}

func TestAnErasedSessionKeepsWhoMayNotApproveAndTakesNoMessage(t *testing.T) {
	a := retaining(t, storetest.SQLite(t))
	_, err := identity.New(a.Store).AddToken("portal", service.Application)
	a.Must(err)
	c := a.Ask("search", `{}`).Deliver().Result(false)
	message := func() error {
		by := call.Caller{Application: "portal", Requester: call.Requester{Name: "qa", Basis: call.Asserted}}
		_, err := a.Gate.Admit(gate.Request{
			Request: service.Request{Caller: by, Action: call.SendMessage}, Policy: a.state().Policy, Session: c.Session, StartsWork: true,
		})
		return err
	}
	a.Must(message())
	c.Terminate()
	a.Retain(30, "owner", "qa")
	a.Pass(40 * gatetest.Day)
	a.Erase("owner", "qa")
	a.refuses(message(), "erased")
	s, err := a.Store.Session(t.Context(), c.Session)
	if err != nil || !a.state().HasMessaged(a.state().Accounts["qa"], s) {
		t.Errorf("the session is %+v: %v", s, err)
	}
}
