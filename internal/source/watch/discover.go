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
			wait, current.next = max(wait, w.scaled(backoff(failures))), "" // the cursor may be what failed
		} else {
			failures = 0
		}
		w.noteReach(ctx, err, failures)
		if !clock.Sleep(ctx, wait) {
			return
		}
	}
}

// round reads the list's first page and up to more pages of the sweep.
func (w *Watcher) round(ctx context.Context, s *sweep, more int) (pages int, err error) {
	if resting := s.next == "" && s.size > 1 && time.Since(s.began) < w.scaled(sweepEvery); resting {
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
		if s.next, err = w.listPage(ctx, s.next, s); err == nil && s.next == "" {
			w.swept(s.began)
			s.first, s.size = false, s.pages
			break
		}
	}
	return pages, err
}

// noteReach logs the beginning and the end of an outage. One failure is not yet an outage.
func (w *Watcher) noteReach(ctx context.Context, cause error, failures int) {
	state, err := w.store.Service(ctx)
	switch {
	case err != nil:
	case cause == nil && state.Outage != "":
		w.log.Info("the platform answers again")
		err = w.gate.Outage("")
	case cause != nil && failures > 1 && state.Outage == "":
		w.log.Error("the platform cannot be read; calls wait meanwhile", "error", cause)
		err = w.gate.Outage(cause.Error())
	}
	w.complain(ctx, err)
}

func (w *Watcher) listPage(ctx context.Context, cursor string, of *sweep) (next string, err error) {
	// The search keeps to its half by itself, so it goes first in its class unless it hurries.
	class, since := pace.Arrival, time.Time{}
	if cursor == "" {
		class = pace.Answer
	} else if of.hurried {
		since = time.Now()
	}
	var page platform.Page[wire.Snapshot]
	err = w.readList(ctx, pace.NewTicket(class, since), func() (err error) {
		page, err = w.platform.Sessions(ctx, cursor)
		return err
	})
	if err != nil {
		return "", err
	}
	snapshots := slices.DeleteFunc(page.Items, func(s wire.Snapshot) bool { return s.ID == "" })
	return page.Next, w.note(snapshots, func(s *session, now wire.Snapshot) readRequest {
		switch {
		case s.activity == "":
			// In a backlog, only the newest sessions and the running ones are likely to be in use.
			recent := cursor == "" && time.Since(now.Updated) < time.Hour
			likely := now.Ended() == "" && (!of.first || recent || now.Status != wire.Idle)
			// Streaming a whole page of idle sessions would take half of a minute's reads. So nothing says
			// that these have moved, and each is followed only if one read finds it in use.
			glance := of.first && page.Next != "" && now.Status == wire.Idle && now.Created.Before(of.began)
			if likely && glance {
				return readRequest{class: pace.CatchUp}
			} else if likely {
				return readRequest{class: pace.Arrival}
			}
		case s.activity == now.Activity:
			if now.Status == wire.Running && !s.cursor.Done && !s.followed {
				return readRequest{class: pace.Arrival}
			}
		case !s.streaming, now.Ended() != "", s.heard.Before(s.listed), s.running && now.Status == wire.Idle:
			// It has moved, and no stream has kept us up with it.
			return readRequest{class: pace.Arrival, news: true}
		}
		return readRequest{}
	})
}

// note records session objects, and wakes each session with the read request that compare returns.
func (w *Watcher) note(snapshots []wire.Snapshot, compare func(*session, wire.Snapshot) readRequest) error {
	substances := make([]string, len(snapshots))
	for i := range snapshots {
		substances[i] = snapshots[i].ContentDigest()
	}
	var changed []wire.Snapshot
	w.locked(func() {
		for i, now := range snapshots {
			if s := w.sessions[now.ID]; s == nil || s.substance != substances[i] {
				changed = append(changed, now)
			}
		}
	})
	if len(changed) > 0 {
		if err := w.gate.Sessions(changed...); err != nil {
			return err
		}
	}
	var met []*session
	w.locked(func() {
		for i, now := range snapshots {
			s := w.session(now.ID)
			readRequest := compare(s, now)
			// Its turn to be copied may be hours away. Until then, this is what shows a later
			// process that it has moved.
			if s.activity == "" && readRequest.class == 0 && !s.followed {
				s.cursor.Activity, met = now.Activity, append(met, s)
			}
			s.activity, s.substance, s.status, s.updated = now.Activity, substances[i], now.Status, now.Updated
			s.recorded, s.listed = true, time.Now()
			if readRequest.class != 0 {
				w.wakeLocked(s, readRequest)
			}
		}
	})
	w.saveCursors(met...)
	return nil
}

// swept looks into the sessions that a whole sweep did not list, which have probably been deleted.
func (w *Watcher) swept(began time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.sessions {
		if s.recorded && !s.cursor.Done && s.listed.Before(began) && !s.unlisted {
			s.unlisted = true
			w.wakeLocked(s, readRequest{class: pace.CatchUp, object: true})
		}
	}
}
