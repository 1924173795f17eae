//go:build long

package node_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestBacklogLeavesBudgetForANewAsk(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	clock.advance(-48 * time.Hour)
	r := rig.New(t, rig.Options{
		Policy: rig.Policy, Simulator: simulator.Options{Now: clock.now, ReadsPerMinute: 120},
		Watch: watch.Limits{ReadsPerMinute: 120, TimeScale: 1},
	})
	for range 90 {
		r.Session()
	}
	clock.advance(48 * time.Hour)
	r.Start()
	rig.Eventually(t, "the backlog has spent its share", func() bool { return r.Sim.Stats().Reads >= 60 })
	id := r.Session().Attempt(allowed)[0]
	r.Await(id, call.RuleAllowed, call.StateReconciled)
	equal(t, "the backlog is still unread", count(t, r).Provisional, true)
	for _, request := range r.Sim.Requests() {
		if request.Status == http.StatusTooManyRequests {
			t.Fatal("the watcher went over its budget")
		}
	}
}
