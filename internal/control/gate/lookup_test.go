package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

const routine = `{"id": "DEV-1", "auto": true}`

func withLookups(t *testing.T) (*gatetest.Stage, *gatetest.System) {
	t.Parallel()
	system := gatetest.NewSystem(t)
	return gatetest.New(t, storetest.SQLite(t)).Start(system.Policy(), false), system
}

// held fails unless a read of the call's session sends nothing, and asks for a lookup.
func held(t *testing.T, f *gatetest.Stage, c gatetest.Call) {
	t.Helper()
	step, err := f.Gate.BeginRead(c.Session, false).Finish(gate.Ending{Send: true})
	if err != nil || len(step.Sends) != 0 || len(step.Lookups) != 1 {
		t.Fatalf("got %+v, %v", step, err)
	}
}

func TestALookupClearsAnAllowOnlyWhileFreshAndForOneSender(t *testing.T) {
	f, system := withLookups(t)
	c := f.Ask("update", routine)
	held(t, f, c)
	c.LookUp()
	f.Pass(call.FreshFor)
	held(t, f, c)
	c.LookUp()
	f.Pass(time.Second)
	f.Start(system.Policy(), false)
	held(t, f, c)
	c.LookUp().Send()
}

func TestAnAllowThatMayHaveLeftIsWithheldOnceItsRecordMoves(t *testing.T) {
	f, system := withLookups(t)
	c := f.Ask("update", routine).LookUp().Send()
	f.Must(f.Gate.Replied(c.Session, call.Reply{
		Send: c.Now().Attempts[0].Seq, Outcome: call.Uncertain, Events: map[string]string{c.ID: ""},
	}))
	f.Pass(5 * time.Second)
	held(t, f, c)
	system.Version.Store(8)
	c.LookUp()
	f.Read(c.Session)
	if now := c.Now(); now.InOutbox() || !strings.Contains(now.Withheld, "version 8") || now.SeenVersion() != "7" || len(now.Raised) != 1 {
		t.Errorf("got %+v", now)
	}
}

func TestANewLookupInThePolicyAppliesToAnAllowThatHasNotLeft(t *testing.T) {
	f, system := withLookups(t)
	f.Start(strings.ReplaceAll(system.Policy(), "{system: qms,", "{lookup: false, system: qms,"), false)
	c := f.Ask("update", routine)
	f.Start(system.Policy(), false)
	held(t, f, c)
}

func TestPartialSignaturesLapseWhenTheRecordMoves(t *testing.T) {
	f, system := withLookups(t)
	f.Start(strings.Replace(system.Policy(), "then: review,", "then: review, review: {approvers: [{role: qa, count: 2}]},", 1), false)
	f.Must(f.Store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{
			Kind: service.KindAccount, Key: "qa", Data: service.Account{
				User: "qa", Enrolled: true, Grants: []service.RoleGrant{{Role: "qa"}},
			},
		})
		return nil
	}))
	c := f.Ask("update", `{"id": "DEV-1"}`).LookUp().Sign("qa", wire.Allow, "Checked.")
	system.Version.Store(8)
	f.Pass(time.Minute)
	if now := c.LookUp().Now(); len(now.Signatures) != 0 || len(now.Lapsed) != 1 || !now.Waiting() {
		t.Errorf("got %+v", now)
	}
}
