package watch

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/store"
)

// readPlan says how thorough one catch-up is.
type readPlan struct {
	object  bool // read the session object first
	full    bool // read from the start
	recheck bool // look for events that were listed late: from the start, unless that costs too much for now
	threads bool // list the threads even if nothing has pointed to one
	urged   bool // no thread rests, nor does their list
	send    bool
	yield   bool // leave subagents' histories to spare slots, and to after any ask that comes meanwhile
	patient bool // keep trying a page of a heavy history for minutes
}

// pageLimits carries platform.Pager's Limit from one read of a session to the next.
type pageLimits struct{ events, threads, threadEvents int }

// catchUp reads a session's history and its subagents' to the end, and saves the cursor.
func (w *Watcher) catchUp(ctx context.Context, s *session, p readPlan) (step gate.Step, err error) {
	threads := threadPass{Watcher: w, s: s, urged: p.urged, moves: moves{}, skipped: map[string]bool{}}
	defer func() { w.noteTrouble(ctx, s, cmp.Or(err, threads.failure)) }()
	w.locked(func() { p.object = p.object || !s.recorded })
	if p.object {
		if err := w.readObject(ctx, s); err != nil {
			return gate.Step{}, err
		}
	}
	var c cursor
	var idle bool
	var updated time.Time
	w.locked(func() {
		c, updated = s.cursor, s.updated
		c.Activity = s.activity
		idle = s.status == wire.Idle && time.Since(s.listed) < time.Minute
	})

	began, since := time.Now(), c.since()
	neverRead := c.Through.IsZero() || c.Read.IsZero()
	p.full = p.full || neverRead || (p.recheck && !c.tooSoonForFullRead(began, w.scaled))
	if p.full {
		since = time.Time{}
	} else if p.recheck {
		since = c.Checked
	}
	read := w.gate.BeginRead(s.id, p.full)
	history, tail, err := w.readHistory(ctx, s, read, threads.moves, since, p.patient)
	if err != nil {
		return gate.Step{}, err
	}
	known, err := read.Session(ctx)
	if err == nil && known.Outdated {
		err = w.readObject(ctx, s)
	}
	if err != nil {
		return gate.Step{}, err
	}
	threads.read, threads.before, threads.known, threads.expected = read, c, c.threadCursor, known.Threaded
	if known.Threaded || p.threads {
		threads.begin(ctx, p.full)
	}
	blind := threads.failure != nil && threads.expected
	finish := func() (gate.Step, error) {
		step, err := read.Finish(gate.Ending{
			Idle: idle, Unread: threads.unread(), Blind: blind, Skipped: threads.skipped, Send: p.send, Writes: w.slots.Writes,
		})
		w.carryOut(ctx, s, step)
		if step.Urgent {
			w.wake(s.id, readRequest{class: pace.Answer, force: true})
		}
		return step, err
	}
	step, err = finish()
	if err == nil && threads.readRest(ctx, p.yield) {
		first := step
		step, err = finish()
		step.Added += first.Added
		step.Sends = append(first.Sends, step.Sends...)
		step.Lookups = append(first.Lookups, step.Lookups...)
	}
	if err != nil {
		return step, err
	}

	through := read.Through()
	if step.Added > 0 || through.After(c.Through) || c.News.IsZero() {
		c.News = began
	}
	c.Read, c.Tail, c.threadCursor = began, tail, threads.known
	c.Through = clock.Later(c.Through, through)
	if p.full {
		c.Events, c.Bytes, c.Through, c.Whole = history.Items, history.Bytes+threads.bytes, through, began
	}
	heavySearch := p.recheck && history.Bytes >= heavyBytes // which only the next full read repeats
	if p.full || heavySearch {
		c.Checked = c.since()
	}
	if p.full || p.recheck {
		c.Searched = began
	}
	quiet := began.Sub(c.News) >= w.scaled(rereadEvery) || began.Sub(clock.Later(updated, through)) > time.Hour
	c.Done = step.Ended && !step.Behind && p.full && p.threads && quiet
	w.setCursor(s, c)
	return step, nil
}

// readHistory gives read and moved the primary history from a time on. It returns how much that was, and the cursor's Tail.
func (w *Watcher) readHistory(
	ctx context.Context, s *session, read *gate.Read, moved moves, since time.Time, patient bool,
) (platform.Pager, time.Time, error) {
	var last tail
	take := func(events []wire.Event) error {
		last.add(events)
		moved.add(events)
		return read.Page("", events)
	}
	retries := fewRetries
	if patient {
		retries = manyRetries
	}
	pager := platform.Pager{Limit: s.limits.events}
	err := w.eachPage(ctx, s, &pager, retries, func() error { return w.platform.Events(ctx, s.id, since, &pager, take) })
	s.limits.events = pager.Limit
	return pager, last.start(), err
}

func (w *Watcher) readObject(ctx context.Context, s *session) error {
	var snapshot wire.Snapshot
	err := w.readOf(ctx, s, func() (err error) {
		snapshot, err = w.platform.Session(ctx, s.id)
		return err
	})
	if err != nil {
		return err
	}
	w.locked(func() { s.content = content{} }) // the gate has a use for it even if it has not changed
	return w.recordObjects(ctx, []wire.Snapshot{snapshot}, func() {})
}

func (w *Watcher) setCursor(s *session, c cursor) {
	w.locked(func() { s.cursor = c })
	w.saveCursors(s)
}

// saveCursors writes the sessions' cursors, in the background.
func (w *Watcher) saveCursors(sessions ...*session) {
	if len(sessions) == 0 {
		return
	}
	w.group.Go(func() {
		err := w.store.UpdateWithin(100*time.Millisecond, func(tx *store.Tx) error {
			for _, s := range sessions {
				var c cursor
				w.locked(func() { c = s.cursor })
				cursors.Put(tx, s.id, c)
			}
			return nil
		})
		if err != nil {
			w.log.Error("a cursor was not saved", "session", sessions[0].id, "error", err)
		}
	})
}

// recordLoss ends the watch of a session that the platform refuses to show, and records why. A deleted
// session is never read again. Any other is tried again on the slow cycle, or when it moves.
func (w *Watcher) recordLoss(ctx context.Context, s *session, cause platform.Error) error {
	lost := call.Lost{Cause: cause.Error()}
	if cause.Status == http.StatusNotFound {
		// The 404 may be about one thread, or one route.
		err := w.readObject(ctx, s)
		if err != nil && !platform.Failure(err).Final() {
			return err
		}
		lost.Deleted = platform.Failure(err).Status == http.StatusNotFound
	}
	var c cursor
	var recorded bool
	w.locked(func() {
		c, recorded = s.cursor, s.recorded
		if lost.Deleted {
			s.activity, s.content = "gone", content{} // so that it counts as moved if it is ever listed again
		}
		c.Activity = s.activity
	})
	if err := w.gate.Lost(s.id, lost); err != nil {
		return err
	}
	if !recorded { // a webhook named a session that is not in this workspace
		w.locked(func() { s.cursor.Done = true })
		return nil
	}
	w.log.Warn("a session can no longer be read", "session", s.id, "error", cause)
	c.Searched, c.Done = time.Now(), lost.Deleted
	if c.News.IsZero() {
		c.News = c.Searched
	}
	w.setCursor(s, c)
	return nil
}
