package watch

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/store"
)

// leaderRequest is something that a standby wants of the watcher. With no session and no slot, it only
// says that there is news in the outbox.
type leaderRequest struct {
	Session string `json:"session,omitzero"`
	Object  bool   `json:"object,omitzero"`  // a webhook says that the session object has changed
	Written bool   `json:"written,omitzero"` // an application has written to the session
	Awaited bool   `json:"awaited,omitzero"` // the standby waits for a read that begins after this was written, or for a slot

	Whole bool `json:"whole,omitzero"` // that read is to look for late events too

	Slot *slotRequest `json:"wanted_slot,omitzero"` // for a request that the standby is going to make

	// The watcher's reply to an awaited one.
	Done  bool   `json:"done,omitzero"`
	Lost  bool   `json:"lost,omitzero"`
	Error string `json:"error,omitzero"`
}

const leaderRequests store.Notes[leaderRequest] = "errand" // the name in the store

// leaderRequestEvery is how often the watcher looks for requests.
const leaderRequestEvery = 50 * time.Millisecond

// post leaves a request that needs no reply. Those for one session share a note.
func (r *Relay) post(request leaderRequest) error {
	return r.store.Update(func(tx *store.Tx) error {
		id := "for/" + request.Session
		posted := leaderRequests.In(tx, id)
		if posted != nil {
			request.Object, request.Written = request.Object || posted.Object, request.Written || posted.Written
		}
		if posted == nil || request != *posted {
			leaderRequests.Put(tx, id, request)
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
	if err != nil {
		return err
	}
	for pause := 10 * time.Millisecond; clock.Sleep(ctx, pause); pause = min(pause+pause/4, 4*leaderRequestEvery) {
		reply, err := leaderRequests.Get(ctx, s.Reader, id)
		if err != nil {
			return err
		}
		if reply.Done {
			return reply.err()
		}
	}
	return context.Cause(ctx)
}

// err returns what came of a request that is done.
func (request leaderRequest) err() error {
	switch {
	case request.Lost:
		return errLost
	case request.Error != "":
		return errors.New(request.Error)
	}
	return nil
}

// StandBy tells the watcher at once of what is decided in this process, until ctx ends.
func (r *Relay) StandBy(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.gate.Decided():
			r.Local().logStoreError(ctx, r.post(leaderRequest{})) // the watcher also looks by itself, only less often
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
		for id, request := range all {
			if !request.Awaited {
				continue
			}
			if begun[id].IsZero() {
				begun[id] = time.Now()
				if !request.Done {
					reading.Go(func() { w.runAwaited(ctx, id, request) })
				}
			}
			if time.Since(begun[id]) < readPatience+time.Second {
				delete(all, id) // so that it stays in the store
			}
		}
		if len(all) == 0 {
			continue
		}
		// They are deleted first, so that one posted meanwhile is not taken for done.
		err = s.Update(func(tx *store.Tx) error { // what stays is done twice, which does no harm
			for id := range all {
				if request := leaderRequests.In(tx, id); request != nil {
					all[id] = *request
					leaderRequests.Delete(tx, id)
				}
			}
			return nil
		})
		w.logStoreError(ctx, err)
		for id, request := range all {
			switch {
			case request.Awaited:
				delete(begun, id)
			case request.Session == "":
				w.gate.DecidedElsewhere()
			case request.Written && !request.Object:
				w.followWritten(request.Session)
			default:
				w.announce(request.Session, request.Object)
			}
		}
	}
}

func (w *Watcher) runAwaited(ctx context.Context, id string, request leaderRequest) {
	limited, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	var err error
	if request.Slot != nil {
		err = request.Slot.take(limited, w.slots)
	} else {
		err = w.refresh(limited, request.Session, request.Whole)
	}
	if limited.Err() != nil {
		return // the next watcher takes it up, if the asker still waits
	}
	request.Done, request.Lost = true, errors.Is(err, errLost)
	if err != nil {
		request.Error = err.Error()
	}
	err = w.store.Update(func(tx *store.Tx) error {
		leaderRequests.Put(tx, id, request)
		return nil
	})
	if err != nil {
		w.log.Error("a standby was not told that its request was done", "session", request.Session, "error", err)
	}
}
