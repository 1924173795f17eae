package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestABuildThatCannotReadThePolicyStillRecordsAStop(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, bypassPolicy, false)
	f.Must(f.Store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{
			Kind: service.KindPolicy, Key: "later", Data: service.Policy{Version: "later"}, Body: []byte("version: 2\n"),
		})
		return nil
	}))
	f.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	if n := len(stops(t, f)); n != 1 {
		t.Errorf("%d stops are in force", n)
	}
}

func TestAStopDeniesACallWhoseAllowThePlatformDidNotTake(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, bypassPolicy, false)
	c := f.Ask("search", `{}`).Send()
	f.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	f.Must(f.Gate.Replied(c.Session, call.Reply{
		Send: c.Now().Attempts[0].Seq, Outcome: call.Deferred, Wait: 1, Events: map[string]string{c.ID: ""},
	}))
	f.Pass(2 * time.Second)
	step, err := f.Gate.BeginRead(c.Session, false).Finish(gate.Ending{Send: true})
	f.Must(err)
	if len(step.Sends) == 0 || len(step.Sends[0].Answers) != 1 || step.Sends[0].Answers[0].Result != wire.Deny || fallout(t, f) != "stop" {
		t.Errorf("it sends %+v, with %q", step.Sends, fallout(t, f))
	}
}

func TestAnOutsiderWhoOverridesAStopIsNamedAsSuch(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, bypassPolicy, false)
	f.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	x, err := f.Store.Exception(t.Context(), f.Ask("other", `{}`).Confirm(wire.Allow).Now().Raised[0])
	if err != nil || !strings.Contains(x.Summary, "Our decision to deny was not applied") {
		t.Errorf("the exception is %+v: %v", x, err)
	}
}

func TestAStopsDenialThatItsInterruptOvertakesOpensNoException(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, bypassPolicy, false)
	c := f.Ask("update", `{}`)
	f.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	if closed := c.Result(true).Now(); closed.Class != call.ClosedUnanswered || closed.Decision == nil || len(closed.Raised) > 0 {
		t.Errorf("the call is %s, with the decision %+v and the exceptions %q", closed.Class, closed.Decision, closed.Raised)
	}
}

func TestAnAllowThatMeetsAStopOpensAnExceptionOnlyIfItMayBeLost(t *testing.T) {
	t.Parallel()
	for outcome, want := range map[call.Outcome]int{call.Accepted: 0, call.Uncertain: 1} {
		f := feedUnder(t, bypassPolicy, false)
		c := f.Ask("search", `{}`).Send()
		f.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
		if f.Read(c.Session); len(c.Now().Raised) > 0 {
			t.Error("an allow that is in flight has an exception")
		}
		f.Must(f.Gate.Replied(c.Session, call.Reply{Send: c.Now().Attempts[0].Seq, Outcome: outcome, Events: map[string]string{c.ID: ""}}))
		if f.Read(c.Session); len(c.Now().Raised) != want {
			t.Errorf("an allow that was %s has %d exceptions, want %d", outcome, len(c.Now().Raised), want)
		}
	}
}
