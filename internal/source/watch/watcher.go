// Package watch finds a workspace's sessions, feeds their events to the gate, and delivers the
// answers that the gate hands out. Each request takes a slot from the scheduler first.
//
// History is the record. Streams and webhooks only decide how soon it is read, and let an ask be
// answered without reading it.
package watch

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/store"
)

// The defaults. The platform allows an organisation 1,200 reads and 300 writes a minute, for all of its programs.
const (
	DefaultReadsPerMinute  = 600
	DefaultWritesPerMinute = 300
	DefaultMaxStreams      = 500
)

// Limits bound a watcher's use of the platform. Zero means the default.
type Limits struct {
	ReadsPerMinute  int
	WritesPerMinute int // where reads exceed the platform's usual limit, the default grows in proportion
	MaxStreams      int // negative for none

	// TimeScale divides the watcher's own intervals, for tests. It leaves the pace of requests as it is.
	TimeScale int
}

func (l Limits) orDefaults() Limits {
	return Limits{
		ReadsPerMinute:  cmp.Or(l.ReadsPerMinute, DefaultReadsPerMinute),
		WritesPerMinute: cmp.Or(l.WritesPerMinute, max(DefaultWritesPerMinute, l.ReadsPerMinute/4)),
		MaxStreams:      cmp.Or(l.MaxStreams, DefaultMaxStreams),
		TimeScale:       cmp.Or(l.TimeScale, 1),
	}
}

// Watcher watches one workspace.
type Watcher struct {
	Limits
	store    *store.Store // for reading, and for notes; only the gate appends
	gate     *gate.Gate
	platform *platform.Client
	log      *slog.Logger
	slots    pace.Scheduler
	pages    chan struct{}  // holds one for each page of history that is being read or recorded
	room     *platform.Room // for the bytes of those pages, and of the others
	group    sync.WaitGroup
	nudge    chan struct{} // tells Serve to look at the sessions now
	resumed  chan struct{} // closed once Serve has read the cursors

	wholeWorkspace atomic.Bool  // the whole workspace is in scope
	reads          atomic.Int64 // made so far
	refusal        atomic.Int64 // the status with which the session list was last refused; 0 once it has been read
	lastStop       int64        // the entry of the latest stop that runPeriodic has seen

	mu          sync.Mutex // guards the rest, and each session's shared part
	sessions    map[string]*session
	toFollow    []*session        // have a read request and no follower yet
	crowd       map[*session]bool // those of a crowd that have yet to be read
	stopped     time.Time         // when the latest stop was first seen
	streams     int
	backfilling int
	skew        time.Duration // how far our clock was ahead of the latest streamed event's
}

// newWatcher returns a watcher that remembers nothing, for one call of Run, Serve or Sync.
func (r *Relay) newWatcher() *Watcher {
	return &Watcher{
		Limits: r.limits, store: r.store, gate: r.gate, platform: r.platform, log: r.log, slots: r.Slots,
		pages: make(chan struct{}, maxPages), room: platform.NewRoom(),
		nudge: make(chan struct{}, 1), resumed: make(chan struct{}), sessions: map[string]*session{}, crowd: map[*session]bool{},
	}
}

// resume takes up where the store's cursors left off.
func (w *Watcher) resume(ctx context.Context) error {
	saved, err := cursors.All(ctx, w.store.Reader)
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
	awaiting, err := w.store.Awaiting(ctx)
	for _, id := range awaiting {
		w.wake(id, readRequest{class: pace.Arrival})
	}
	return err
}

// scaled shortens one of the watcher's intervals by its TimeScale.
func (w *Watcher) scaled(d time.Duration) time.Duration { return d / time.Duration(w.TimeScale) }

// CheckCredentials makes one read, and fails if the credentials are missing or of no use. Any other
// failure may pass, and is left to show as an outage.
func (w *Watcher) CheckCredentials(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	err := w.read(ctx, pace.NewTicket(pace.Signed, time.Time{}), func() error {
		_, err := w.platform.Probe(ctx)
		return err
	})
	failure, found := w.platform.Diagnose(err)
	if found && !failure.Outage {
		return failure
	}
	return nil
}

// Run is Serve with the whole workspace in scope.
func (w *Watcher) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.Serve(ctx) })
	group.Go(func() error { return w.Discover(ctx) })
	return group.Wait()
}

// Serve follows the sessions that are in scope. Any other it reads only when a caller asks, or
// when a webhook, a decision or a stop needs a read. It returns once ctx has ended and all that
// it started has stopped. The caller must hold the sender's lock.
func (w *Watcher) Serve(ctx context.Context) error {
	if err := w.resume(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	defer w.group.Wait()
	close(w.resumed)
	w.group.Go(func() { w.runPeriodic(ctx) })

	tick := time.NewTicker(w.scaled(time.Second))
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
	if !w.wholeWorkspace.Load() {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	for _, s := range w.sessions {
		if !s.followed && !s.cursor.Done && now.After(s.backfillAfter) && !now.Before(s.cursor.searchDue(w.scaled)) {
			due = append(due, s)
		}
	}
	slices.SortFunc(due, func(a, b *session) int {
		return cmp.Or(a.cursor.Searched.Compare(b.cursor.Searched), b.updated.Compare(a.updated))
	})
	return due
}

// startFollowers follows the sessions that have a read request, and a few of the due ones. It returns
// the rest of those.
func (w *Watcher) startFollowers(ctx context.Context, due []*session) []*session {
	const backfillers = 4
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.toFollow {
		w.group.Go(func() { w.follow(ctx, s, false) })
	}
	w.toFollow = nil
	if len(due) > 0 && w.crowdMayAsk() {
		return due
	}
	for ; len(due) > 0 && w.backfilling < backfillers; due = due[1:] {
		if s := due[0]; !s.followed {
			s.followed = true
			w.backfilling++
			w.group.Go(func() { w.follow(ctx, s, true) })
		}
	}
	return due
}

func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// logStoreError reports a failure of the store, unless the watcher is stopping anyway.
func (w *Watcher) logStoreError(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		w.log.Error("the store failed", "error", err)
	}
}

// backoff is the wait after a number of failures in a row: from 0.5 s, doubling, up to 10 s.
func backoff(failures int) time.Duration {
	return min(500*time.Millisecond<<min(max(failures-1, 0), 5), 10*time.Second)
}
