package watch

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/store"
)

// leaderRequest is something that a standby wants of the watcher. With no session and no slot, it only
// says that there is news in the outbox.
type leaderRequest struct {
	Session string `json:"session,omitzero"`
	Object  bool   `json:"object,omitzero"`  // a webhook says that the session object has changed
	Awaited bool   `json:"awaited,omitzero"` // the standby waits for a read that begins after this was written, or for a slot

	Slot pace.Class `json:"slot,omitzero"` // of the write that the standby is going to make

	// The watcher's reply to an awaited one.
	Done  bool   `json:"done,omitzero"`
	Lost  bool   `json:"lost,omitzero"`
	Error string `json:"error,omitzero"`
}

const leaderRequests store.Notes[leaderRequest] = "errand" // the name in the store

// leaderRequestEvery is how often the watcher looks for requests.
const leaderRequestEvery = 50 * time.Millisecond

// post leaves a request that needs no reply. Those for one session share a note.
func (r *Relay) post(e leaderRequest) error {
	return r.store.Update(func(tx *store.Tx) error {
		id := "for/" + e.Session
		if held := leaderRequests.In(tx, id); held == nil || e.Object && !held.Object {
			leaderRequests.Put(tx, id, e)
		}
		return nil
	})
}

// ask has the watcher, or the next one, run a request, and waits for its reply.
func (r *Relay) ask(ctx context.Context, wanted leaderRequest) error {
	wanted.Awaited = true
	s, id := r.store, rand.Text()
	err := s.Update(func(tx *store.Tx) error {
		leaderRequests.Put(tx, id, wanted)
		return nil
	})
	for pause := 10 * time.Millisecond; err == nil; pause = min(pause+pause/4, 4*leaderRequestEvery) {
		if !clock.Sleep(ctx, pause) {
			return context.Cause(ctx)
		}
		var e *leaderRequest
		switch e, err = leaderRequests.Get(ctx, s.Reader, id); {
		case err != nil, !e.Done:
		case e.Lost:
			return errLost
		case e.Error != "":
			return errors.New(e.Error)
		default:
			return nil
		}
	}
	return err
}

// StandBy tells the watcher at once of what is decided in this process, until ctx ends.
func (r *Relay) StandBy(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.gate.Decided():
			r.Local().complain(ctx, r.post(leaderRequest{})) // the watcher also looks by itself, only less often
		}
	}
}

// ServeStandbys does what standbys ask, until ctx ends. It needs Serve to be running.
func (w *Watcher) ServeStandbys(ctx context.Context) {
	var reading sync.WaitGroup
	defer reading.Wait()
	s := w.store
	// A reply stays until its asker has given up for certain, since the asker may die.
	begun := map[string]time.Time{}
	for clock.Sleep(ctx, leaderRequestEvery) {
		all, err := leaderRequests.All(ctx, s.Reader)
		if err != nil {
			continue // the watcher reports a store that fails
		}
		maps.DeleteFunc(all, func(id string, e leaderRequest) bool {
			if e.Awaited && begun[id].IsZero() {
				if begun[id] = time.Now(); !e.Done {
					reading.Go(func() { w.runAwaited(ctx, id, e) })
				}
			}
			return e.Awaited && time.Since(begun[id]) < readPatience+time.Second
		})
		if len(all) == 0 {
			continue
		}
		// They are deleted first, so that one posted meanwhile is not taken for done.
		err = s.Update(func(tx *store.Tx) error { // what stays is done twice, which does no harm
			for id := range all {
				if e := leaderRequests.In(tx, id); e != nil {
					all[id] = *e
					leaderRequests.Delete(tx, id)
				}
			}
			return nil
		})
		w.complain(ctx, err)
		for id, e := range all {
			switch {
			case e.Awaited:
				delete(begun, id)
			case e.Session == "":
				w.gate.DecidedElsewhere()
			default:
				w.announce(e.Session, e.Object)
			}
		}
	}
}

func (w *Watcher) runAwaited(ctx context.Context, id string, e leaderRequest) {
	patient, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	var err error
	if e.Slot != 0 {
		err = w.slots.Writes.Take(patient, pace.NewTicket(e.Slot, time.Time{}))
	} else {
		err = w.Refresh(patient, e.Session)
	}
	if patient.Err() != nil {
		return // the next watcher takes it up, if the asker still waits
	}
	if e.Done, e.Lost = true, errors.Is(err, errLost); err != nil {
		e.Error = err.Error()
	}
	err = w.store.Update(func(tx *store.Tx) error {
		leaderRequests.Put(tx, id, e)
		return nil
	})
	if err != nil {
		w.log.Error("a standby was not told that its request was done", "session", e.Session, "error", err)
	}
}
