package notify_test

import (
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

func TestASuspendedPersonGetsNoMail(t *testing.T) {
	d := mailDesk(t, gatetest.Policy).staff("reviewer")
	d.Must(d.Identity.Suspend("reviewer"))
	d.Ask("other", `{}`)
	d.mails(waits + ": fallback")
}

func TestTheFallbackHearsWhenTheLastSignersGrantRunsOut(t *testing.T) {
	d := mailDesk(t, gatetest.Policy)
	d.account("reviewer", "reviewer", func(a *service.Account) { a.Grants[0].Until = d.Store.Now().Add(10 * time.Minute) })
	d.Ask("other", `{}`)
	d.mails(waits + ": reviewer")
	d.Pass(10 * time.Minute)
	d.mails("A call still waits for a signature: fallback")
	d.mails()
}

func TestTheReleaseOfAHoldIsNotToldAsThatOfAStop(t *testing.T) {
	d := mailDesk(t, gatetest.Policy).staff("qa")
	d.Must(d.Gate.Hold(service.Hold{By: "qa", Reason: "An inspection."}))
	state, err := d.Store.Service(t.Context())
	d.Must(err)
	d.Must(gatetest.Sign(d.Gate, "qa", evidence.Statement{
		Act: evidence.ActReleaseHold, Subject: evidence.Subject{Entry: state.Retention.Holds[0].Entry}, Decision: evidence.Release,
		Reason: "It is over.",
	}))
	d.mails()
}

func TestAStopAfterABypassSaysSo(t *testing.T) {
	d := hookDesk(t, storetest.SQLite(t))
	d.Attempt(d.Session(), "release", `{}`, gatetest.Allowed).Result(false)
	d.after(0)
	var told string
	for _, p := range d.hook.take() {
		told += string(p.body)
	}
	if !strings.Contains(told, "A call went around the gate") {
		t.Errorf("the notices say %q", told)
	}
}

func TestAStopOnASessionAroundTheProxySaysSo(t *testing.T) {
	d := hookDesk(t, storetest.SQLite(t))
	d.Start(gatetest.Policy+"workflows: [{name: deviations, agents: [agent_clerk], require: [proxy]}]\n", false)
	d.Pass(time.Minute)
	d.Read(d.Session(`"created_at": "` + d.Store.Now().Format(time.RFC3339) + `"`))
	d.after(0)
	var told string
	for _, p := range d.hook.take() {
		told += string(p.body)
	}
	if !strings.Contains(told, "control, so Holdpoint stopped it.") || strings.Contains(told, "A call went") {
		t.Errorf("the notices say %q", told)
	}
}
