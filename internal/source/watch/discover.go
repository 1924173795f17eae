package watch

import (
	"context"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// sweepEvery keeps a list of a few pages from being read as often as its first.
const sweepEvery = 5 * time.Second

// sweepPages is how far a round takes the sweep. By default, such a round lasts 2 s.
const sweepPages = 9

// sweep is one pass over the session list.
type sweep struct {
	began   time.Time
	next    string // the page to read; empty at the start and at the end
	limit   int    // of its next page; see platform.Pager
	pages   int    // read so far
	size    int    // the pages that the list had in the sweep before
	hurried bool   // this round follows the last without a pause
	first   bool   // sessions that are new to us may be old to the platform
}

// discover finds new sessions and resumed ones. The list can only be sorted by creation, so a
// new session shows on its first page and a resumed one anywhere. Each round therefore reads the
// first page, and then goes on with the sweep for a few pages.
func (w *Watcher) discover(ctx context.Context) {
	// A round takes at most half of the reads, and a tenth or so if one page holds every session.
	roundEvery := max(w.scaled(time.Second), 5*time.Minute/time.Duration(w.ReadsPerMinute))
	pageTime := 2 * time.Minute / time.Duration(w.ReadsPerMinute)

	current, failures := sweep{first: true}, 0
	for {
		began := time.Now()
		pages, err := w.round(ctx, &current, sweepPages)
		if ctx.Err() != nil {
			return
		}
		wait := max(roundEvery, time.Duration(pages)*pageTime) - time.Since(began)
		// Nothing shows that a session moved before we first listed it, so the first sweep hurries.
		current.hurried = current.first && current.pages < w.ReadsPerMinute/6
		if current.hurried {
			wait = 0
		}
		if err != nil {
			failures++
			wait = max(wait, w.scaled(backoff(failures)))
			current.next = "" // the cursor may be what failed
		} else {
			failures = 0
		}
		w.recordOutage(ctx, err, failures)
		if !clock.Sleep(ctx, wait) {
			return
		}
	}
}

// round reads the list's first page and up to more pages of the sweep.
func (w *Watcher) round(ctx context.Context, s *sweep, more int) (pages int, err error) {
	betweenSweeps := s.next == "" && s.size > 1 && time.Since(s.began) < w.scaled(sweepEvery)
	if betweenSweeps {
		_, err = w.listPage(ctx, "", s)
		return 1, err
	}
	if s.next != "" {
		_, err = w.listPage(ctx, "", s)
		pages++
	} else {
		s.began, s.pages = time.Now(), 0
		more++
	}
	for ; err == nil && more > 0; more-- {
		pages++
		s.pages++
		s.next, err = w.listPage(ctx, s.next, s)
		if err == nil && s.next == "" {
			w.wakeUnlisted(s.began)
			s.first, s.size = false, s.pages
			break
		}
	}
	return pages, err
}

// recordOutage logs the beginning and the end of an outage. One failure is not yet an outage.
func (w *Watcher) recordOutage(ctx context.Context, cause error, failures int) {
	state, err := w.store.Service(ctx)
	if err != nil {
		w.logStoreError(ctx, err)
		return
	}
	switch {
	case cause == nil && state.Outage != "":
		w.log.Info("the platform answers again")
		err = w.gate.Outage("")
	case cause != nil && failures > 1 && state.Outage == "":
		w.log.Error("the platform cannot be read; calls wait meanwhile", "error", cause)
		err = w.gate.Outage(cause.Error())
	}
	w.logStoreError(ctx, err)
}

func (w *Watcher) listPage(ctx context.Context, cursor string, of *sweep) (next string, err error) {
	// The search keeps to its half by itself, so it goes first in its class unless it hurries.
	class, since := pace.Arrival, time.Time{}
	if cursor == "" {
		class = pace.Answer
	} else if of.hurried {
		since = time.Now()
	}
	pager := platform.Pager{Cursor: cursor, Limit: of.limit}
	take := func(snapshots []wire.Snapshot) (err error) {
		snapshots = slices.DeleteFunc(snapshots, func(s wire.Snapshot) bool { return s.ID == "" })
		if cursor == "" {
			snapshots, err = w.handOverStarting(ctx, snapshots)
			if err != nil {
				return err
			}
		}
		return w.recordObjects(ctx, snapshots, func(s *session, now wire.Snapshot) readRequest {
			if s.activity == "" {
				return of.requestForNew(now, cursor == "", pager.Ended)
			}
			return s.requestOnListing(now)
		})
	}
	err = w.readList(ctx, pace.NewTicket(class, since), func() error { return w.platform.Sessions(ctx, &pager, take) })
	of.limit = pager.Limit
	return pager.Cursor, err
}

// handOverStarting leaves each session that the proxy may still be starting to a follower, and returns the
// others. A slow start then holds up no search, on which a stop may depend.
func (w *Watcher) handOverStarting(ctx context.Context, snapshots []wire.Snapshot) ([]wire.Snapshot, error) {
	starting, others, err := w.gate.SplitStarting(ctx, snapshots)
	for _, s := range starting {
		w.wake(s.ID, readRequest{class: pace.Arrival})
	}
	return others, err
}

// requestForNew returns the read, if any, that a session needs when a page of the list first shows it.
func (s *sweep) requestForNew(now wire.Snapshot, firstPage, lastPage bool) readRequest {
	// In a backlog, only the newest sessions and the running ones are likely to be in use.
	recent := firstPage && time.Since(now.Updated) < time.Hour
	likelyInUse := now.Ended() == "" && (!s.first || recent || now.Status != wire.Idle)
	if !likelyInUse {
		return readRequest{}
	}
	// Streaming a whole page of idle sessions would take half of a minute's reads. So nothing says
	// that these have moved, and each is followed only if one read finds it in use.
	idleInBacklog := s.first && !lastPage && now.Status == wire.Idle && now.Created.Before(s.began)
	if idleInBacklog {
		return readRequest{class: pace.CatchUp}
	}
	return readRequest{class: pace.Arrival}
}

// requestOnListing returns the read, if any, that a known session needs when the list shows it again.
// The caller holds mu.
func (s *session) requestOnListing(now wire.Snapshot) readRequest {
	if s.activity == now.Activity {
		if now.Status == wire.Running && !s.cursor.Done && !s.followed {
			return readRequest{class: pace.Arrival}
		}
		return readRequest{}
	}
	// It has moved, so it is read unless a stream has kept us up with it.
	streamIsBehind := now.Ended() != "" || s.heard.Before(s.listed) || (s.running && now.Status == wire.Idle)
	if !s.streaming || streamIsBehind {
		return readRequest{class: pace.Arrival, news: true}
	}
	return readRequest{}
}

// recordObjects records session objects, and wakes each session with the read request that compare returns.
func (w *Watcher) recordObjects(ctx context.Context, snapshots []wire.Snapshot, compare func(*session, wire.Snapshot) readRequest) error {
	digests := make([]string, len(snapshots))
	for i := range snapshots {
		digests[i] = snapshots[i].ContentDigest()
	}
	var changed []wire.Snapshot
	w.locked(func() {
		for i, now := range snapshots {
			if s := w.sessions[now.ID]; s == nil || s.contentDigest != digests[i] {
				changed = append(changed, now)
			}
		}
	})
	if len(changed) > 0 {
		if err := w.gate.AwaitCreations(ctx, changed); err != nil {
			return err
		}
		if err := w.gate.Sessions(changed...); err != nil {
			return err
		}
	}
	var firstSeen []*session
	w.locked(func() {
		for i, now := range snapshots {
			s := w.session(now.ID)
			request := compare(s, now)
			// Its turn to be copied may be hours away. Until then, this is what shows a later
			// process that it has moved.
			if s.activity == "" && request.class == 0 && !s.followed {
				s.cursor.Activity = now.Activity
				firstSeen = append(firstSeen, s)
			}
			s.activity, s.contentDigest, s.status, s.updated = now.Activity, digests[i], now.Status, now.Updated
			s.recorded, s.listed = true, time.Now()
			if request.class != 0 {
				w.wakeLocked(s, request)
			}
		}
	})
	w.saveCursors(firstSeen...)
	return nil
}

// wakeUnlisted looks into the sessions that a whole sweep did not list, which have probably been deleted.
func (w *Watcher) wakeUnlisted(began time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.sessions {
		if s.recorded && !s.cursor.Done && s.listed.Before(began) && !s.unlisted {
			s.unlisted = true
			w.wakeLocked(s, readRequest{class: pace.CatchUp, object: true})
		}
	}
}
