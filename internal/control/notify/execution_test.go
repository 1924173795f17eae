package notify_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

func TestPeopleHearOfAClaimAndOfAnUnknownOutcome(t *testing.T) {
	d := mailDesk(t, gatetest.Policy).staff("reviewer")
	c := d.Custom(`{}`, gatetest.Allowed)
	d.mails()
	c.Claim(gate.NotYet)
	d.mails(waits + ": reviewer")
	c.Claim(gate.NotYet).Sign("reviewer", evidence.Allow, "Checked.").Claim(gate.Granted)
	d.mails()
	d.Pass(call.ReportWithin)
	d.Must(d.Gate.Tick(t.Context()))
	d.mails("An exception needs a disposition: reviewer")
}
