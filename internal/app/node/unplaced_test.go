package node_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestAFailedListingOfThreadsLeavesACallToItsRuleForAMinute(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Policy: rig.Policy, Store: store.Config{Now: clock.now}})
	ask := func() (id string, lift func()) {
		s := r.Session()
		lift = r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteThreads, Session: s.ID, Status: http.StatusInternalServerError})
		id = s.Spawn("checker").Attempt(simulator.Call{Tool: "custom:ship"})[0]
		rig.Eventually(t, "history has shown the call", func() bool { return r.Call(id).Listed != 0 })
		return id, lift
	}

	id, lift := ask()
	lift()
	r.Await(id, call.RuleAllowed, call.StateReconciled)

	id, _ = ask()
	clock.advance(time.Minute)
	r.Await(id, call.Pending, call.StatePending)
}
