package watch

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// openStream is a follower's stream.
type openStream struct {
	*platform.Stream
	opened   time.Time
	consumed bool      // history has been read since it opened, and its events are being taken
	ended    chan bool // gives whether it brought any event
}

func (f *follower) hasStreamSlot() (free bool) {
	f.locked(func() { free = f.streams < f.MaxStreams && !f.s.inCrowd })
	return free
}

// opening is the outcome of a try to open a stream.
type opening struct {
	stream *platform.Stream
	err    error
}

// openStream tries to open the session's stream, and waits a little for it. Until a stream is
// open, the follower polls.
func (f *follower) openStream(ctx context.Context) {
	var free bool
	f.locked(func() {
		free = f.streams < f.MaxStreams
		if free {
			f.streams++
		}
	})
	if !free {
		return
	}
	ctx, f.cancelStream = context.WithCancel(ctx)
	w, s, outcome := f.Watcher, f.s, make(chan opening, 1)
	f.opening = outcome
	w.group.Go(func() {
		var stream *platform.Stream
		err := w.readOf(ctx, s, func() (err error) {
			stream, err = w.platform.Stream(ctx, s.id)
			return err
		})
		outcome <- opening{stream, err}
	})
	select {
	case o := <-outcome:
		f.opened(o)
	case <-time.After(300 * time.Millisecond):
	}
}

func (f *follower) opened(o opening) {
	f.opening = nil
	if o.err == nil {
		f.stream = &openStream{Stream: o.stream, opened: time.Now(), ended: make(chan bool, 1)}
		return
	}
	f.streamEnded(false)
	if cause := platform.Failure(o.err); cause.Final() {
		f.streamAgain = time.Now().AddDate(1, 0, 0)
		f.log.Warn("a session cannot be streamed; reading its history instead", "session", f.s.id, "error", cause)
		if err := f.gate.Lost(f.s.id, call.Lost{StreamOnly: true, Cause: cause.Error()}); err != nil {
			f.log.Error("the store failed", "error", err)
		}
	}
}

// consumeStream starts answering straight from the stream.
func (f *follower) consumeStream(ctx context.Context) {
	w, s, stream := f.Watcher, f.s, f.stream
	stream.consumed = true
	w.locked(func() { s.streaming, s.streamedThrough = true, s.cursor.Through })
	w.group.Go(func() {
		broughtEvents := false
		in := &intake{record: func(events []wire.Event) error { return w.streamed(ctx, s, events) }}
		err := stream.Each(w.room, func(events []wire.Event) error {
			broughtEvents = true
			return in.take(events)
		})
		in.flush()
		w.log.Debug("a stream ended", "session", s.id, "error", err)
		stream.ended <- broughtEvents
	})
}

func (w *Watcher) streamed(ctx context.Context, s *session, events []wire.Event) error {
	arrived := w.store.Now()
	step, err := w.gate.Streamed(s.id, events, w.slots.Writes)
	if err != nil {
		w.log.Error("streamed events were not recorded; history will supply them", "session", s.id, "error", err)
		return err
	}
	w.carryOut(ctx, s, step)
	w.locked(func() {
		s.heard, s.running, s.cursor.News = time.Now(), step.Running, time.Now()
		if at := events[len(events)-1].At; !at.IsZero() {
			w.skew, s.streamedThrough = arrived.Sub(at), clock.Later(s.streamedThrough, at)
		}
		switch {
		case step.MayStop:
			w.wakeLocked(s, readRequest{class: pace.Interrupt})
		case step.Urgent:
			w.wakeLocked(s, readRequest{class: pace.Answer})
		case step.Reread:
			w.wakeLocked(s, readRequest{class: pace.CatchUp})
		}
	})
	return nil
}

// streamEnded gives up the stream's slot and sets the time for the next try.
func (f *follower) streamEnded(broughtEvents bool) {
	lasted := f.stream != nil && time.Since(f.stream.opened) > rereadEvery // a proxy may cut a quiet one
	f.closeStream()
	f.streamFaults++
	if broughtEvents || lasted {
		f.streamFaults = 1
	}
	f.streamAgain = time.Now().Add(f.scaled(backoff(f.streamFaults)))
}

func (f *follower) closeStream() {
	if f.cancelStream == nil {
		return
	}
	f.cancelStream()
	f.stream, f.opening, f.cancelStream = nil, nil, nil
	f.locked(func() {
		f.streams--
		f.s.streaming = false
	})
}
