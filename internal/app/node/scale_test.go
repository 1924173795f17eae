package node_test

import (
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestSessionThatMovedWhileWeWereDownIsReadBeforeItsTurn(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	clock.advance(-48 * time.Hour)
	r := rig.New(t, rig.Options{Policy: rig.Policy, Simulator: simulator.Options{Now: clock.now}, Watch: watch.Limits{ReadsPerMinute: 120}})
	oldest := r.Session()
	for range 199 {
		r.Session()
	}
	clock.advance(48 * time.Hour)
	r.Start()
	rig.Eventually(t, "every session is listed", func() bool { return count(t, r).Sessions == 200 })
	r.Stop()
	if held, err := r.Store.Session(t.Context(), oldest.ID); err != nil || held.Read {
		t.Fatalf("the oldest session should wait its turn: %+v, %v", held, err)
	}
	id := oldest.Attempt(allowed)[0]
	r.Start()
	r.Await(id, call.RuleAllowed, call.StateReconciled)
}

func TestLongHistoryIsSearchedForLateEventsWithoutReadingItWhole(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Policy: rig.Policy})
	s := r.Session()
	s.Play(simulator.Repeat(2000, simulator.Say("Reading.")))
	r.Start()
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	then := time.Now()
	s.Play(simulator.Repeat(50, simulator.Say("Reading on.")))
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)

	before := len(r.Requests(simulator.RouteHistory))
	id := s.Emit(simulator.Event{JSON: unaskedEvent, At: then, Unstreamed: true})
	r.Await(id, call.AutoAllowed, call.StateObserved)
	if read := r.Requests(simulator.RouteHistory)[before]; !read.Query.Has("created_at[gte]") || read.Bytes > 50_000 {
		t.Errorf("the next read was %v, of %d bytes", read.Query, read.Bytes)
	}
}
