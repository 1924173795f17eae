package node_test

import (
	"errors"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// An interrupt of one subagent shows only in that subagent's history.
func TestSubagentsCallIsGrantedOnlyOnItsOwnHistory(t *testing.T) {
	t.Parallel()
	for name, status := range map[string]int{"read": 0, "out of reach": 500, "refused": 403} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.Start(t, rig.Options{Policy: byInput, Watch: watch.Limits{TimeScale: 1}})
			s := r.Session()
			thread := s.Spawn("clerk")
			id := thread.Attempt(to(customCalls["allowed"], "allow"))[0]
			must(t, r.Watcher.Refresh(t.Context(), s.ID))
			if status != 0 {
				r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteThreadHistory, Status: status})
			}
			must(t, thread.Interrupt())
			x, err := r.Watcher.Claim(t.Context(), "worker", gate.Target{Session: s.ID, Call: id}, 0)
			if x.Answer != gate.Refused || errors.Is(err, watch.ErrUnread) != (status == 500) {
				t.Errorf("got %+v, %v", x, err)
			}
		})
	}
}

func TestSubagentsOpenCallIsGranted(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: byInput})
	s := r.Session()
	claim(t, r, s, s.Spawn("clerk").Attempt(to(customCalls["allowed"], "allow"))[0], 0, gate.Granted)
}

func TestHeldClaimEndsOnceTheOtherWorkerHasHadItsTime(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Policy: byInput, Store: store.Config{Now: clock.now}})
	s := r.Session()
	id := s.Attempt(to(customCalls["allowed"], "review"))[0]
	answers := make(chan gate.Execution, 2)
	for range cap(answers) {
		go func() {
			x, _ := r.Watcher.Claim(t.Context(), "worker", gate.Target{Session: s.ID, Call: id}, time.Hour)
			answers <- x
		}()
	}
	approve(t, r, id)
	equal(t, "the first answer", (<-answers).Answer, gate.Granted)
	r.Await(id, call.HumanAllowed, call.StateGranted)
	r.Reread(s)
	clock.advance(time.Minute)
	rig.Eventually(t, "the second worker has its answer", func() bool { return len(answers) > 0 })
	if x := <-answers; x.Answer != gate.Taken || x.Busy {
		t.Errorf("got %+v, want it taken for good", x)
	}
}
