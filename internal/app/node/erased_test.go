package node_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestTheWatcherLeavesAnErasedSessionAlone(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Policy: rig.Policy, Store: store.Config{Now: clock.now}})
	cursors := store.Notes[struct {
		Done bool `json:"done"`
	}]("cursor")
	s := r.Session()
	done := func() bool {
		c, err := cursors.Get(t.Context(), r.Store.Reader, s.ID)
		return err == nil && c.Done
	}
	id := s.Attempt(simulator.Call{Tool: "mcp:qms/search", Input: `{"query": "chiller"}`})[0]
	r.Await(id, call.RuleAllowed, call.StateReconciled)
	must(t, s.Wait(t.Context()))
	s.Archive()
	rig.Eventually(t, "the session has been read for the last time", done)
	r.Stop()

	addPerson(t, r, "owner", "reviewer")
	addPerson(t, r, "qa", "reviewer")
	f := gatetest.On(t, r.Store, r.Gate)
	f.Retain(1, "owner", "qa")
	clock.advance(8 * gatetest.Day)
	f.Erase("owner", "qa")
	clock.advance(-8 * gatetest.Day)
	held, err := r.Store.CountEntries(t.Context(), s.ID, 1<<62)
	must(t, err)

	// Without its cursor, as after a move to another host, the watcher reads it all again.
	must(t, r.Store.Update(func(tx *store.Tx) error {
		cursors.Delete(tx, s.ID)
		return nil
	}))
	r.Start()
	rig.Eventually(t, "the watcher is done with the session again", done)
	now, err := r.Store.CountEntries(t.Context(), s.ID, 1<<62)
	must(t, err)
	equal(t, "the session's entries", now, held)
	equal(t, "the call is erased", r.Call(id).Erased != nil, true)
	noExceptions(t, r)
}
