package watch

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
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

	moved    time.Time // when the session last showed life
	lastRead time.Time // when the last complete read began
	step     gate.Step // what came of that read
	suspect  bool      // news was announced that a read from the cursor did not find
	failures int       // reads in a row that failed
	behind   int       // reads in a row that left something unproven

	hangUp       context.CancelFunc // set while the follower holds a stream slot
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
		lost := f.turn(ctx, base)
		if base == pace.Backfill {
			w.locked(func() { w.backfilling-- })
			signal(w.nudge)
		}
		if (lost || !f.active() && f.failures == 0) && f.retire() {
			return
		}
		base = f.wait(ctx)
	}
}

func (f *follower) active() bool {
	var held bool
	f.locked(func() { held = f.s.holds > 0 })
	return f.step.Awaiting || f.step.Behind || !f.step.Ended && (held || f.step.Running || time.Since(f.moved) < f.scaled(linger))
}

// retire ends the following, unless a read request has come meanwhile.
func (f *follower) retire() (retired bool) {
	f.closeStream()
	f.locked(func() {
		if retired = f.s.readRequest.class == 0; retired {
			f.s.followed, f.s.current, f.s.faults = false, time.Time{}, 0
		}
	})
	return retired
}

// turn makes one catch-up, with the stream opened first so that no event falls between the two.
// It reports whether the session is lost to us.
func (f *follower) turn(ctx context.Context, base pace.Class) (lost bool) {
	var asked readRequest
	var before cursor
	var readers []chan<- error
	var inScope bool
	f.locked(func() {
		inScope = f.inScope(f.s)
		asked, f.s.readRequest, before = f.s.readRequest, readRequest{}, f.s.cursor
		readers, f.s.readers = f.s.readers, nil
		f.slots.Reads.SetRank(&f.s.reading, pace.Rank{Class: f.s.classOf(max(base, asked.class)), Since: time.Now()})
		if base != pace.Backfill && f.s.current.IsZero() {
			f.s.current = time.Now()
		}
	})
	if asked.class >= pace.Arrival {
		f.moved = time.Now()
	}
	if inScope && f.hangUp == nil && f.active() && !f.step.Ended && time.Now().After(f.streamAgain) {
		f.openStream(ctx)
	}

	// A new session's first read is kept short, since an ask may wait on it.
	began := time.Now()
	thorough := base == pace.Backfill || !before.Searched.IsZero() && began.After(before.searchDue(f.scaled))
	unlisted := !f.everything.Load() // so no list shows what has changed in the session object
	step, err := f.catchUp(ctx, f.s, plan{object: asked.object || unlisted, full: f.step.Missing || f.suspect, recheck: thorough || asked.recheck, threads: thorough, send: true, yield: true})
	if cause := platform.Failure(err); cause.Final() {
		if err = f.lose(ctx, f.s, cause); err == nil {
			err, lost = errLost, true
			f.locked(func() { f.s.lost = cause })
		}
	}
	for _, reader := range readers {
		if err == nil && step.Blind {
			reader <- errBlind
		} else {
			reader <- err
		}
	}
	if lost {
		return true
	}
	if err != nil && base == pace.Backfill {
		f.locked(func() {
			f.s.putOff = min(max(2*f.s.putOff, f.scaled(2*time.Second)), 10*time.Minute)
			f.s.notBefore = time.Now().Add(f.s.putOff)
		})
		if ctx.Err() == nil {
			f.log.Warn("a session's history cannot be read; trying later", "session", f.s.id, "error", err)
		}
		return false
	}
	if err != nil {
		if f.failures++; f.failures == 3 && ctx.Err() == nil {
			f.log.Warn("a session's history cannot be read; trying on", "session", f.s.id, "error", err)
		}
		f.locked(func() { f.s.readRequest = f.s.readRequest.and(asked) })
		return false
	}

	var advanced, silent, overtaken bool
	f.locked(func() {
		advanced, silent = f.s.cursor.Through.After(before.Through), f.s.heard.Before(f.lastRead)
		// The stream has had a long while to bring what the read before this one showed.
		overtaken = wire.Before(f.s.streamedThrough, before.Through) && began.Sub(f.lastRead) > f.scaled(rereadEvery)/2
		f.moved = later(f.moved, f.s.heard)
		f.s.running, f.s.putOff = step.Running, 0
		f.s.signed = step.Signed || f.s.signed && f.s.readRequest.class >= pace.Answer // which may be for a newer signature
		f.s.standing = standing{read: began, resending: !step.ResendAt.IsZero(), ended: step.Ended && !step.Behind}
		if base != pace.Backfill {
			f.s.current = began
		}
	})
	if (advanced || step.Added > 0) && !before.Searched.IsZero() || base == pace.Backfill && (step.Awaiting || step.Running) {
		f.moved = began
	}
	if f.behind++; !step.Behind {
		f.behind = 0
	}
	f.suspect = asked.news && !advanced && step.Added == 0 && f.stream == nil && !f.suspect
	f.lastRead, f.step, f.failures = began, step, 0

	ahead := before.Through.After(began) // an event is dated in the future, and no other advances the cursor
	switch {
	case f.stream == nil:
	case !f.stream.flowing:
		f.flow(ctx)
	case silent && (overtaken || (advanced || ahead) && step.Added > 0):
		f.stream.Close() // it looks open and brings nothing
	}
	return false
}

// wait returns when the next read is due, with that read's class.
func (f *follower) wait(ctx context.Context) pace.Class {
	ended := time.Now()
	for {
		var wanted bool
		f.locked(func() {
			if wanted, f.s.faults = f.wanted(), f.failures; f.stream == nil {
				f.s.faults = max(f.failures, f.streamFaults)
			}
		})
		at, p := f.next(ended)
		if !wanted || !time.Now().Before(at) {
			return p
		}
		var streamEnded <-chan bool
		if f.stream != nil {
			streamEnded = f.stream.ended
		}
		select {
		case <-ctx.Done():
			return p
		case <-time.After(time.Until(at)):
		case <-f.s.signal:
		case o := <-f.opening:
			if f.opened(o); f.stream != nil && f.failures == 0 {
				return pace.Arrival
			}
		case fruitful := <-streamEnded:
			f.streamEnded(fruitful)
		}
	}
}

// next says when to read again, given when the last turn ended.
func (f *follower) next(ended time.Time) (at time.Time, p pace.Class) {
	if f.failures > 0 {
		return ended.Add(f.scaled(backoff(f.failures))), pace.CatchUp
	}
	at, p = ended.Add(f.scaled(rereadEvery)), pace.CatchUp
	sooner := func(t time.Time, why pace.Class) {
		if t.Before(at) {
			at, p = t, why
		}
	}
	switch {
	case f.stream == nil:
		sooner(ended.Add(max(f.scaled(spacing), ended.Sub(f.moved)/10)), pace.CatchUp)
		if f.hangUp == nil && f.streamAgain.After(f.lastRead) && !f.step.Ended && f.hasStreamSlot() {
			sooner(f.streamAgain, pace.Arrival)
		}
	case f.lastRead.Sub(f.stream.opened) < f.scaled(2*time.Second):
		// An event from just before the stream opened may not have been listed yet.
		sooner(later(f.stream.opened, ended).Add(f.scaled(2*time.Second)), pace.CatchUp)
	}
	if f.behind > 0 || f.suspect || f.step.Reread {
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
	return at, p
}
