package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
)

// errLost is what Refresh returns for a session that the platform will not show.
var errLost = errors.New("the platform does not show this session")

// errThreadUnread is what Refresh returns if it could not learn whether a subagent's call is still open.
var errThreadUnread = errors.New("a subagent's history is out of reach")

// Refresh returns once a read of the session's history that began after the call has been
// recorded. Callers who come together share a read. It needs Serve to be running.
func (w *Watcher) Refresh(ctx context.Context, id string) error { return w.refresh(ctx, id, false) }

// refresh is Refresh or, with whole, a less pressing read that also looks for late events.
func (w *Watcher) refresh(ctx context.Context, id string, whole bool) error {
	request := readRequest{class: pace.Answer}
	if whole {
		request = readRequest{class: pace.Arrival, recheck: true, urged: true}
	}
	calls, err := w.store.AwaitingResult(ctx, id)
	if err != nil {
		return err
	}
	read := make(chan error, 1)
	w.locked(func() {
		s := w.session(id)
		s.signed = s.signed || slices.ContainsFunc(calls, (*call.Call).SignedAndOpen)
		s.readers = append(s.readers, read)
		w.wakeLocked(s, request)
	})
	select {
	case err := <-read:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// ErrUnread is wrapped by the error from a claim whose session could not be read in time.
var ErrUnread = errors.New("the session's history could not be read")

// readPatience bounds the wait for the read that a claim needs.
const readPatience = 20 * time.Second

// Claim reads a session and has the gate judge a worker's claim. While the answer is that someone
// else must act first, it waits up to patience for that to change. A failure grants nothing.
func (r *Relay) Claim(ctx context.Context, worker string, target gate.Target, patience time.Duration) (gate.Execution, error) {
	if !wire.ValidID(target.Session) {
		return r.gate.Claim(ctx, worker, target, func() (bool, error) { return false, nil })
	}
	if w, term := r.current(); term != nil {
		defer w.hold(target.Session)()
	}
	refresh := func() (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, readPatience)
		defer cancel()
		err := r.Refresh(ctx, target.Session)
		if err != nil && !errors.Is(err, errLost) {
			return false, fmt.Errorf("%w: %w", ErrUnread, err)
		}
		return err == nil, nil
	}
	deadline := time.Now().Add(patience)
	// Each round costs a read, so the rounds slow down whatever keeps waking them.
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		x, err := r.gate.Claim(ctx, worker, target, refresh)
		if err != nil || (x.Answer != gate.NotYet && !x.Busy) {
			return x, err
		}
		target.Call = x.Call
		if !clock.Sleep(ctx, min(pause, time.Until(deadline))) || !r.awaitChange(ctx, target, x.Busy, deadline) {
			return x, nil
		}
	}
}

// awaitChange watches the store, which costs the platform nothing, and reports whether something
// happened to the call before the deadline.
func (r *Relay) awaitChange(ctx context.Context, target gate.Target, busy bool, deadline time.Time) bool {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if !time.Now().Before(deadline) || r.draining.Load() || !clock.Sleep(ctx, pause) {
			return false
		}
		c, err := r.store.Call(ctx, target.Session, target.Call)
		if err != nil || !c.Open() || c.ClaimHasAnswer() || c.Busy(r.store.Now()) != busy {
			return true
		}
	}
}
