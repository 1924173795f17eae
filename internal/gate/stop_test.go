package gate_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestABuildThatCannotReadThePolicyStillRecordsAStop(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, bypassPolicy, false)
	f.Must(f.Store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: service.KindPolicy, Key: "later", Data: service.Policy{Version: "later"}, Body: []byte("version: 2\n")})
		return nil
	}))
	f.Must(f.Gate.Stop(service.Stop{By: gate.Host, Reason: "A drill."}))
	if n := len(stops(t, f)); n != 1 {
		t.Errorf("%d stops are in force", n)
	}
}
