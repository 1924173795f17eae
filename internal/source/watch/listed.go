package watch

import (
	"context"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// listing is what one or more pages in a row have shown.
type listing struct {
	arrivals     int  // sessions that are to be followed
	reachedKnown bool // the last session was known to us, or is part of the backlog
}

// take records a batch of the page that p is at, and wakes the sessions that need a read.
func (l *lister) take(ctx context.Context, batch []wire.Snapshot, p *platform.Pager, shown *listing) error {
	batch, err := l.handOverStarting(ctx, slices.DeleteFunc(batch, func(s wire.Snapshot) bool { return s.ID == "" }))
	if err != nil {
		return err
	}
	isWholeList := p.Ended && p.Items == len(batch)
	return l.recordObjects(ctx, batch, func() {
		requests := make([]readRequest, len(batch))
		for i, now := range batch {
			s := l.session(now.ID)
			requests[i] = l.requestOnListing(s, now)
			if requests[i].class != 0 && !s.followed {
				shown.arrivals++
			}
			shown.reachedKnown = s.activity != "" || l.inBacklog(now)
		}
		many := l.makesCrowd(shown.arrivals)
		for i, now := range batch {
			if s := l.session(now.ID); requests[i].class != 0 {
				inLongBacklog := s.activity == "" && l.inBacklog(now) && !isWholeList
				l.wakeListed(s, now, requests[i], many || inLongBacklog)
			}
		}
	})
}

// inBacklog reports whether a session was there before we first listed any.
func (l *lister) inBacklog(now wire.Snapshot) bool {
	return l.sweep.first && now.Created.Before(l.sweep.began)
}

// wakeListed wakes a session, in the place that its object earns it in a crowd. The caller holds mu.
func (w *Watcher) wakeListed(s *session, now wire.Snapshot, request readRequest, oneOfMany bool) {
	if oneOfMany && !s.followed {
		if s.activity == "" && now.Unused && now.Status == wire.Idle {
			return // it is copied in its turn, unless it moves first
		}
		w.joinCrowd(s)
	}
	if !mayBeAsking(now) {
		request.class = s.classWithoutAsk()
	}
	w.wakeLocked(s, request)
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

// requestOnListing returns the read, if any, that a session needs when the list shows it. The caller holds mu.
func (l *lister) requestOnListing(s *session, now wire.Snapshot) readRequest {
	var needsRead bool
	switch s.activity {
	case "":
		// In a backlog, only the recent sessions and the running ones are likely to be in use.
		needsRead = now.Ended() == "" && (!l.sweep.first || time.Since(now.Updated) < time.Hour || now.Status != wire.Idle)
	case now.Activity:
		needsRead = now.Status == wire.Running && !s.cursor.Done && !s.followed
	default:
		// It has moved, so it is read unless a stream has kept us up with it.
		streamIsBehind := now.Ended() != "" || s.heard.Before(s.listed) || (s.running && now.Status == wire.Idle)
		if !s.streaming || streamIsBehind {
			return readRequest{class: pace.Arrival, news: true}
		}
	}
	if needsRead {
		return readRequest{class: pace.Arrival}
	}
	return readRequest{}
}

// recordObjects records session objects. It then calls compare under mu, while the sessions still have what was known before.
func (w *Watcher) recordObjects(ctx context.Context, snapshots []wire.Snapshot, compare func()) error {
	var changed []wire.Snapshot
	contents := make([]content, len(snapshots))
	for i, now := range snapshots {
		var known content
		w.locked(func() {
			if s := w.sessions[now.ID]; s != nil {
				known = s.content
			}
		})
		contents[i] = known.after(now)
		if contents[i].digest != known.digest {
			changed = append(changed, now)
		}
	}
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
		compare()
		for i, now := range snapshots {
			s := w.session(now.ID)
			// Its turn to be copied may be hours away. Until then, this is what shows a later
			// process that it has moved.
			if s.activity == "" && !s.followed {
				s.cursor.Activity = now.Activity
				firstSeen = append(firstSeen, s)
			}
			s.activity, s.content, s.status, s.updated = now.Activity, contents[i], now.Status, now.Updated
			s.archived, s.recorded, s.listed = now.Archived, true, time.Now()
		}
	})
	w.saveCursors(firstSeen...)
	return nil
}

// content identifies what evidence depends on in a session object. The zero value matches none.
type content struct{ fingerprint, digest string }

// after returns the content of a later object. Its digest, which is slow to make, is made only if its fingerprint differs.
func (c content) after(now wire.Snapshot) content {
	fingerprint := now.Fingerprint()
	if fingerprint == c.fingerprint {
		return c
	}
	return content{fingerprint, now.ContentDigest()}
}

// wakeUnlisted looks into the sessions that a whole sweep did not list, which have probably been deleted or archived.
func (w *Watcher) wakeUnlisted(began time.Time, filter platform.SessionFilter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.sessions {
		filteredOut := filter.NoArchived && s.archived
		if s.recorded && !s.cursor.Done && s.listed.Before(began) && !s.unlisted && !filteredOut {
			s.unlisted = true
			w.wakeLocked(s, readRequest{class: pace.CatchUp, object: true})
		}
	}
}
