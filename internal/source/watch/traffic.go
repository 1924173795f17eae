package watch

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
)

// ErrNoSlot is returned for a request that the platform's limit has left no room for in time.
var ErrNoSlot = errors.New("no slot came in time")

// slotRequest asks for one slot of the reads or of the writes.
type slotRequest struct {
	Rank pace.Rank `json:"rank"`
	Read bool      `json:"read,omitzero"`

	AfterThrottle bool `json:"after_throttle,omitzero"` // an application has met a 429 since the last such request
}

func (s slotRequest) limiter(slots pace.Scheduler) *pace.Limiter {
	if s.Read {
		return slots.Reads
	}
	return slots.Writes
}

func (s slotRequest) take(ctx context.Context, slots pace.Scheduler) error {
	if s.AfterThrottle {
		s.limiter(slots).SlowDown()
	}
	return s.limiter(slots).Take(ctx, pace.NewTicket(s.Rank.Class, s.Rank.Since))
}

// slot waits for a slot. A standby gets it from the watcher, so that the limits hold for all replicas together.
func (r *Relay) slot(ctx context.Context, wanted slotRequest) (err error) {
	leading := r.Leading()
	if leading && !wanted.AfterThrottle && wanted.limiter(r.Slots).Try(wanted.Rank) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	if leading {
		err = wanted.take(ctx, r.Slots)
	} else {
		err = r.ask(ctx, leaderRequest{Slot: &wanted})
	}
	if err != nil && ctx.Err() != nil {
		return ErrNoSlot
	}
	return err
}

// TrafficSlot waits for a slot for an application's request. Of those that wait, the earliest turn goes first.
func (r *Relay) TrafficSlot(ctx context.Context, read bool, turn time.Time) error {
	return r.slot(ctx, slotRequest{pace.Rank{Class: pace.Traffic, Since: turn}, read, r.throttled(read).Swap(false)})
}

// TrafficThrottled notes a 429 to an application's request, so that its next slot slows the scheduler
// down. It pauses nothing: the wait that the platform asks for is the application's, and may be about its spending.
func (r *Relay) TrafficThrottled(read bool) { r.throttled(read).Store(true) }

func (r *Relay) throttled(read bool) *atomic.Bool {
	if read {
		return &r.readThrottled
	}
	return &r.writeThrottled
}

// Follow has a session followed from now on, because an application has written to it.
func (r *Relay) Follow(id string) error {
	w, term := r.current()
	if term == nil {
		return r.post(leaderRequest{Session: id, Written: true})
	}
	w.followWritten(id)
	return nil
}

// followWritten reads ahead of the search for other sessions, since this one is likely to ask at once.
func (w *Watcher) followWritten(id string) {
	var streaming bool
	w.locked(func() {
		s := w.session(id)
		streaming = s.streaming
		w.leaveCrowd(s)
	})
	if !streaming { // which brings the news at no cost
		w.wake(id, readRequest{class: pace.Answer, news: true, force: true})
	}
}

// Copy returns once the log has a session's history to its end, or the platform no longer shows it.
// Its error wraps ErrUnread if that takes too long.
func (r *Relay) Copy(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	for pause := 50 * time.Millisecond; ; pause *= 2 {
		err := r.refresh(ctx, id, true)
		if errors.Is(err, errLost) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrUnread, err)
		}
		s, err := r.store.Session(ctx, id)
		if err != nil || !s.Behind {
			return err
		}
		if !clock.Sleep(ctx, pause) {
			return ErrUnread
		}
	}
}
