package watch

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

const (
	// linger is how long a session stays active after it last moved.
	linger = 5 * time.Minute
	// spacing is the least time between two reads of a session that no call waits on.
	spacing = time.Second
)

// follower reads one session for as long as it is active. Only its own goroutine uses it.
type follower struct {
	*Watcher
	s *session

	moved       time.Time // when the session last showed life
	lastRead    time.Time // when the last complete read began
	step        gate.Step // what came of that read
	newsMissing bool      // news was announced that a read from the cursor did not find
	failures    int       // reads in a row that failed
	behind      int       // reads in a row that left something unproven

	cancelStream context.CancelFunc // set while the follower holds a stream slot
	opening      chan opening
	stream       *openStream
	streamAgain  time.Time // when a stream may next be opened
	streamFaults int
}

// follow keeps a session's evidence current until it goes quiet. A backfill starts as one full
// read, and goes on only if that finds the session in use.
func (w *Watcher) follow(ctx context.Context, s *session, isBackfill bool) {
	f := &follower{Watcher: w, s: s}
	defer f.closeStream()
	base := pace.CatchUp
	if isBackfill {
		base = pace.Backfill
	}
	for ctx.Err() == nil {
		if base != pace.Backfill && f.dismiss() {
			return
		}
		lost := f.readOnce(ctx, base)
		if base == pace.Backfill {
			w.locked(func() { w.backfilling-- })
			notify(w.nudge)
		}
		finished := lost || (!f.active() && f.failures == 0)
		if finished && f.retire() {
			return
		}
		base = f.wait(ctx)
	}
}

func (f *follower) active() bool {
	var keptInScope bool
	f.locked(func() { keptInScope = f.s.holds > 0 })
	inUse := keptInScope || f.step.Running || time.Since(f.moved) < f.scaled(linger)
	return f.step.Awaiting || f.step.Behind || (inUse && !f.step.Ended)
}

// retire ends the following, unless a read request has come meanwhile.
func (f *follower) retire() (retired bool) {
	f.closeStream()
	f.locked(func() {
		retired = f.s.readRequest.class == 0
		if retired {
			f.s.followed, f.s.readUpTo, f.s.faults = false, time.Time{}, 0
			f.leaveCrowd(f.s)
		}
	})
	return retired
}

// readOnce makes one catch-up, with the stream opened first so that no event falls between the two.
// It reports whether the session is lost to us.
func (f *follower) readOnce(ctx context.Context, base pace.Class) (lost bool) {
	var asked readRequest
	var before cursor
	var readers []chan<- error
	var inScope, inCrowd bool
	f.locked(func() {
		f.s.inCrowd = f.s.inCrowd && len(f.crowd) > 0
		inScope, inCrowd = f.inScope(f.s), f.s.inCrowd
		asked, f.s.readRequest, before = f.s.readRequest, readRequest{}, f.s.cursor
		readers, f.s.readers = f.s.readers, nil
		f.slots.Reads.SetRank(&f.s.reading, pace.Rank{Class: f.s.classOf(max(base, asked.class)), Since: time.Now()})
		if base != pace.Backfill && f.s.readUpTo.IsZero() {
			f.s.readUpTo = time.Now()
		}
	})
	firstLook := inCrowd && before.Read.IsZero() // it is followed on only if this finds it in use
	if asked.class >= pace.Arrival && !firstLook {
		f.moved = time.Now()
	}
	if inScope && !inCrowd && f.cancelStream == nil && f.active() && !f.step.Ended && time.Now().After(f.streamAgain) {
		f.openStream(ctx)
	}

	// A new session's first read is kept short, since an ask may wait on it.
	began := time.Now()
	thorough := base == pace.Backfill || (!before.Searched.IsZero() && began.After(before.searchDue(f.scaled)))
	pressed := inCrowd || asked.class >= pace.Interrupt // so no read can be spared for threads that nothing points to
	unlisted := !f.wholeWorkspace.Load()                // so no list shows what has changed in the session object
	settlesGap := f.step.Overdue && began.Sub(before.Whole) >= f.scaled(restFor(before.Bytes))
	step, err := f.catchUp(ctx, f.s, readPlan{
		object: asked.object || unlisted, full: settlesGap, recheck: thorough || asked.recheck || f.step.Missing || f.newsMissing,
		threads: thorough && !pressed, urged: asked.urged, send: true, yield: true, patient: base != pace.Backfill,
	})
	if cause := platform.Failure(err); cause.Final() {
		err = f.recordLoss(ctx, f.s, cause)
		if err == nil {
			err, lost = errLost, true
			f.locked(func() { f.s.lost = cause })
		}
	}
	for _, reader := range readers {
		if err == nil && step.Blind {
			reader <- errThreadUnread
		} else {
			reader <- err
		}
	}
	switch {
	case lost:
		return true
	case err != nil && base == pace.Backfill:
		f.postponeBackfill()
	case err != nil:
		f.noteFailedRead(asked)
	default:
		f.noteRead(ctx, completedRead{base: base, asked: asked, before: before, began: began, step: step})
	}
	return false
}

func (f *follower) postponeBackfill() {
	f.locked(func() {
		f.s.backfillDelay = min(max(2*f.s.backfillDelay, f.scaled(2*time.Second)), 10*time.Minute)
		f.s.backfillAfter = time.Now().Add(f.s.backfillDelay)
	})
}

// noteFailedRead leaves the request for the next try.
func (f *follower) noteFailedRead(asked readRequest) {
	f.failures++
	f.locked(func() { f.s.readRequest = f.s.readRequest.merge(asked) })
}

// completedRead is a catch-up that succeeded.
type completedRead struct {
	base   pace.Class
	asked  readRequest
	before cursor
	began  time.Time
	step   gate.Step
}

// noteRead takes in what a read showed. It starts on a stream that has opened, and closes one that has stalled.
func (f *follower) noteRead(ctx context.Context, r completedRead) {
	step, backfill := r.step, r.base == pace.Backfill
	var advanced, silent, overtaken bool
	f.locked(func() {
		advanced, silent = f.s.cursor.Through.After(r.before.Through), f.s.heard.Before(f.lastRead)
		// The stream has had a long while to bring what the read before this one showed.
		overtaken = wire.Before(f.s.streamedThrough, r.before.Through) && r.began.Sub(f.lastRead) > f.scaled(rereadEvery)/2
		f.moved = clock.Later(f.moved, f.s.heard)
		f.s.running, f.s.backfillDelay = step.Running, 0
		f.s.signed = step.Signed || (f.s.signed && f.s.readRequest.class >= pace.Answer) // which may be for a newer signature
		f.s.followerStatus = followerStatus{read: r.began, resending: !step.ResendAt.IsZero(), ended: step.Ended && !step.Behind}
		if !backfill {
			f.s.readUpTo = r.began
		}
	})
	foundNews := advanced || step.Added > 0
	movedSinceSearch := foundNews && !r.before.Searched.IsZero()
	foundAtWork := (backfill || r.before.Read.IsZero()) && (step.Awaiting || step.Running)
	if movedSinceSearch || foundAtWork {
		f.moved = r.began
	}
	f.behind++
	if !step.Behind {
		f.behind = 0
	}
	f.newsMissing = r.asked.news && !foundNews && f.stream == nil && !f.newsMissing
	f.lastRead, f.step, f.failures = r.began, step, 0

	if f.stream == nil {
		return
	}
	ahead := r.before.Through.After(r.began) // an event is dated in the future, and no other advances the cursor
	streamMissedEvents := overtaken || ((advanced || ahead) && step.Added > 0)
	if !f.stream.consumed {
		f.consumeStream(ctx)
	} else if silent && streamMissedEvents {
		f.stream.Close() // it looks open and brings nothing
	}
}

// wait returns when the next read is due, with that read's class.
func (f *follower) wait(ctx context.Context) pace.Class {
	ended := time.Now()
	for {
		var wanted bool
		f.locked(func() {
			wanted, f.s.faults = f.wanted(), f.failures
			if f.stream == nil {
				f.s.faults = max(f.failures, f.streamFaults)
			}
		})
		at, class := f.nextRead(ended)
		if !wanted || !time.Now().Before(at) {
			return class
		}
		var streamEnded <-chan bool
		if f.stream != nil {
			streamEnded = f.stream.ended
		}
		select {
		case <-ctx.Done():
			return class
		case <-time.After(time.Until(at)):
		case <-f.s.wakeup:
		case o := <-f.opening:
			f.opened(o)
			if f.stream != nil && f.failures == 0 {
				return pace.Arrival
			}
		case broughtEvents := <-streamEnded:
			f.streamEnded(broughtEvents)
		}
	}
}

// nextRead says when to read again, given when the last read ended.
func (f *follower) nextRead(ended time.Time) (at time.Time, class pace.Class) {
	if f.failures > 0 {
		return ended.Add(f.scaled(backoff(f.failures))), pace.CatchUp
	}
	at, class = ended.Add(f.scaled(rereadEvery)), pace.CatchUp
	sooner := func(t time.Time, why pace.Class) {
		if t.Before(at) {
			at, class = t, why
		}
	}
	switch {
	case f.stream == nil:
		sooner(ended.Add(max(f.scaled(spacing), ended.Sub(f.moved)/10)), pace.CatchUp)
		if f.cancelStream == nil && f.streamAgain.After(f.lastRead) && !f.step.Ended && f.hasStreamSlot() {
			sooner(f.streamAgain, pace.Arrival)
		}
	case f.lastRead.Sub(f.stream.opened) < f.scaled(2*time.Second):
		// An event from just before the stream opened may not have been listed yet.
		sooner(clock.Later(f.stream.opened, ended).Add(f.scaled(2*time.Second)), pace.CatchUp)
	}
	if f.behind > 0 || f.newsMissing || f.step.Reread {
		sooner(ended.Add(f.scaled(500*time.Millisecond)<<min(f.behind, 6)), pace.CatchUp)
	}
	if !f.step.ResendAt.IsZero() {
		sooner(time.Now().Add(f.step.ResendAt.Sub(f.store.Now())), pace.Answer)
	}
	f.locked(func() {
		switch requested := f.s.readRequest.class; {
		case requested >= pace.Answer:
			sooner(f.lastRead.Add(f.scaled(spacing)/50), pace.CatchUp)
		case requested == pace.Arrival:
			sooner(f.lastRead.Add(f.scaled(spacing)/10), pace.CatchUp)
		case requested != 0:
			sooner(f.lastRead.Add(f.scaled(spacing)), pace.CatchUp)
		}
	})
	return at, class
}
