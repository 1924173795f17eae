package watch

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Relay takes what a process is asked for (claims, instructions and webhooks) to whichever process
// watches: to its own watcher during a term as the sender, and otherwise through the store. So only
// the sender reads the platform, and one limit holds for all replicas.
type Relay struct {
	Slots pace.Scheduler // for all of this process's requests

	store    *store.Store // for reading, and for notes; only the gate appends
	gate     *gate.Gate
	platform *platform.Client
	log      *slog.Logger
	limits   Limits

	draining atomic.Bool

	readThrottled, writeThrottled atomic.Bool // see TrafficThrottled

	mu      sync.Mutex
	watcher *Watcher        // of this term, or for the next
	term    context.Context // nil while standing by
}

// errTermEnded is why a wait on the process's own watcher was given up.
var errTermEnded = errors.New("this process is no longer the one that watches")

// NewRelay returns a relay that stands by.
func NewRelay(s *store.Store, g *gate.Gate, client *platform.Client, log *slog.Logger, limits Limits) *Relay {
	limits = limits.orDefaults()
	slots := pace.New(limits.ReadsPerMinute, limits.WritesPerMinute)
	r := &Relay{Slots: slots, store: s, gate: g, platform: client, log: log, limits: limits}
	r.watcher = r.newWatcher()
	return r
}

// Local returns the watcher of this term or, between terms, of the next.
func (r *Relay) Local() *Watcher {
	w, _ := r.current()
	return w
}

// Leading reports whether a term has begun and not ended.
func (r *Relay) Leading() bool {
	_, term := r.current()
	return term != nil
}

func (r *Relay) current() (*Watcher, context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.watcher, r.term
}

// Begin starts a term, in which the caller runs Local. What a watcher remembers holds only while no
// other one works, so end puts a fresh one in its place.
func (r *Relay) Begin() (end func()) {
	term, cancel := context.WithCancel(context.Background())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.term = term
	r.Slots.Reads.DropSavedSlots()
	r.Slots.Writes.DropSavedSlots()
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.watcher, r.term = r.newWatcher(), nil
		cancel()
	}
}

// Drain makes the claims that wait for a change return as they stand, now and from now on.
func (r *Relay) Drain() { r.draining.Store(true) }

// Refresh is Watcher.Refresh by whichever process watches. It outlasts a takeover.
func (r *Relay) Refresh(ctx context.Context, id string) error { return r.refresh(ctx, id, false) }

// Search is Refresh for a less pressing read, which also looks for late events and in every subagent's history.
func (r *Relay) Search(ctx context.Context, id string) error { return r.refresh(ctx, id, true) }

func (r *Relay) refresh(ctx context.Context, id string, whole bool) error {
	if w, term := r.current(); term != nil {
		during, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(term, func() { cancel(errTermEnded) })()
		err := w.refresh(during, id, whole)
		cutShort := errors.Is(err, errTermEnded) || errors.Is(err, context.Canceled)
		if !cutShort || ctx.Err() != nil || !r.store.Replicated() {
			return err
		}
	}
	return r.ask(ctx, leaderRequest{Session: id, Whole: whole})
}
