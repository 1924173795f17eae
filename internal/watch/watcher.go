// Package watch finds a workspace's sessions, feeds their events to the gate within a budget of
// reads, and delivers the answers that the gate hands out.
//
// History is the record. Streams and webhooks only decide how soon it is read, and let an ask be
// answered without reading it.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/platform"
	"github.com/holdpoint/holdpoint/internal/store"
)

// The defaults. The platform allows an organisation 1,200 reads a minute, for all of its programs.
const (
	DefaultReadsPerMinute = 600
	DefaultMaxStreams     = 500
)

// Limits bound a watcher's use of the platform. Zero means the default.
type Limits struct {
	ReadsPerMinute int
	MaxStreams     int // negative for none

	// Haste divides the watcher's own intervals, for tests. It leaves the budget as it is.
	Haste int
}

// Watcher watches one workspace.
type Watcher struct {
	Limits
	gate     *gate.Gate
	platform *platform.Client
	log      *slog.Logger
	budget   budget
	group    sync.WaitGroup
	nudge    chan struct{} // tells Serve to look at the sessions now
	resumed  chan struct{} // closed once Serve has read the cursors

	everything atomic.Bool // the whole workspace is in scope
	lastStop   int64       // the entry of the latest stop that tend has seen

	mu          sync.Mutex // guards the rest, and each session's shared part
	sessions    map[string]*session
	wakeful     []*session // have a wish and no follower yet
	streams     int
	backfilling int
	skew        time.Duration // how far our clock was ahead of the latest streamed event's
	sendsPaused time.Time
}

// New returns a watcher, for one call of Run, Serve or Sync.
func New(g *gate.Gate, client *platform.Client, log *slog.Logger, limits Limits) *Watcher {
	limits = Limits{cmp.Or(limits.ReadsPerMinute, DefaultReadsPerMinute), cmp.Or(limits.MaxStreams, DefaultMaxStreams), cmp.Or(limits.Haste, 1)}
	return &Watcher{
		Limits: limits, gate: g, platform: client, log: log, budget: budget{limit: limits.ReadsPerMinute},
		nudge: make(chan struct{}, 1), resumed: make(chan struct{}), sessions: map[string]*session{},
	}
}

// resume takes up where the store's cursors left off.
func (w *Watcher) resume(ctx context.Context) error {
	saved, err := cursors.All(ctx, w.gate.Store().Reader)
	if err != nil {
		return err
	}
	w.locked(func() {
		for id, c := range saved {
			s := w.session(id)
			s.cursor, s.activity, s.recorded = c, c.Activity, true
		}
	})
	return nil
}

func (w *Watcher) wakeAwaiting(ctx context.Context) error {
	awaiting, err := w.gate.Store().Awaiting(ctx)
	for _, id := range awaiting {
		w.wake(id, wish{priority: arrival})
	}
	return err
}

// pace shortens one of the watcher's intervals by its haste.
func (w *Watcher) pace(d time.Duration) time.Duration { return d / time.Duration(w.Haste) }

// CheckCredentials makes one read, and fails if the key is missing or refused. Any other failure
// may pass, and is left to show as an outage.
func (w *Watcher) CheckCredentials(ctx context.Context) error {
	const remedy = "set ANTHROPIC_API_KEY to a key of the workspace to watch"
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	err := w.read(ctx, claimAt(urgent), func() error {
		_, err := w.platform.Sessions(ctx, "")
		return err
	})
	switch e := platform.Failure(err); {
	case errors.Is(err, platform.ErrNoCredentials):
		return fmt.Errorf("%w; %s", err, remedy)
	case e.Credentials() || e.Status == http.StatusForbidden:
		return fmt.Errorf("the platform refused the API key (%d: %s); %s", e.Status, e.Message, remedy)
	}
	return nil
}

// read makes one request when the budget allows.
func (w *Watcher) read(ctx context.Context, c *claim, request func() error) error {
	if err := w.budget.take(ctx, c); err != nil {
		return err
	}
	return w.heed(request())
}

// heed pauses all reads if err says that the platform wants that.
func (w *Watcher) heed(err error) error {
	if wait := platform.Failure(err).RetryAfter; wait > 0 {
		w.budget.pause(wait)
	}
	return err
}

// Run is Serve with the whole workspace in scope.
func (w *Watcher) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.Serve(ctx) })
	group.Go(func() error { return w.Discover(ctx) })
	return group.Wait()
}

// Serve follows the sessions that are in scope. Any other it reads only when a caller asks, or
// when a webhook, a decision or a stop is owed a read. It returns once ctx has ended and all that
// it started has stopped. The caller must hold the sender's lock.
func (w *Watcher) Serve(ctx context.Context) error {
	if err := w.resume(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	defer w.group.Wait()
	close(w.resumed)
	w.group.Go(func() { w.tend(ctx) })

	tick := time.NewTicker(w.pace(time.Second))
	defer tick.Stop()
	var due []*session
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
			due = w.due()
		case <-w.nudge:
		}
		due = w.startFollowers(ctx, due)
	}
}

// due lists the quiet sessions whose turn has come for a full read, longest overdue first.
func (w *Watcher) due() (due []*session) {
	if !w.everything.Load() {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	for _, s := range w.sessions {
		if !s.followed && !s.cursor.Done && now.After(s.notBefore) && !now.Before(s.cursor.searchDue(w.pace)) {
			due = append(due, s)
		}
	}
	slices.SortFunc(due, func(a, b *session) int {
		return cmp.Or(a.cursor.Searched.Compare(b.cursor.Searched), b.updated.Compare(a.updated))
	})
	return due
}

// startFollowers follows the sessions that have a wish, and a few of the due ones. It returns
// the rest of those.
func (w *Watcher) startFollowers(ctx context.Context, due []*session) []*session {
	const backfillers = 4
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.wakeful {
		w.group.Go(func() { w.follow(ctx, s, false) })
	}
	w.wakeful = nil
	for ; len(due) > 0 && w.backfilling < backfillers; due = due[1:] {
		if s := due[0]; !s.followed {
			s.followed = true
			w.backfilling++
			w.group.Go(func() { w.follow(ctx, s, true) })
		}
	}
	return due
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// tend does the chores that belong to no session: it escalates and expires reviews, enforces
// emergency stops, picks up decisions that
// people or other processes made, and leaves a sign of life.
func (w *Watcher) tend(ctx context.Context) {
	tick := time.NewTicker(w.pace(500 * time.Millisecond))
	defer tick.Stop()
	var known map[store.CallKey]bool
	var pulsed time.Time
	for {
		_, err := w.lookUpDue(ctx, "")
		err = errors.Join(err, w.gate.Tick(ctx), w.enforceStops(ctx))
		if unsent, readErr := w.gate.Store().Unsent(ctx); readErr != nil {
			err = readErr
		} else {
			for key := range unsent {
				if !known[key] {
					w.wake(key.Session, wish{priority: urgent, owed: true})
				}
			}
			known = unsent
		}
		if time.Since(pulsed) >= gate.PulseEvery {
			err, pulsed = errors.Join(err, w.pulse()), time.Now()
		}
		if err != nil && ctx.Err() == nil {
			w.log.Error("the store failed", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-w.gate.Decided():
		}
	}
}

func (w *Watcher) pulse() error {
	p := gate.Pulse{Reads: w.budget.used(), Budget: w.ReadsPerMinute}
	w.mu.Lock()
	for _, s := range w.sessions {
		if !s.current.IsZero() {
			p.Following++
			p.Lag = max(p.Lag, int(time.Since(s.current).Seconds()))
		}
	}
	p.Streams, p.Skew = w.streams, int(w.skew.Seconds())
	w.mu.Unlock()
	return w.gate.Pulse(p)
}

// backoff is the wait after a number of failures in a row: from 0.5 s, doubling, up to 10 s.
func backoff(failures int) time.Duration {
	return min(500*time.Millisecond<<min(max(failures-1, 0), 5), 10*time.Second)
}
