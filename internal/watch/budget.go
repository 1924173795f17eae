package watch

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// priority is the percentage of the budget that may be spent before a read has to wait. So
// whatever the lower priorities do, some of the budget is left for the higher ones.
type priority int32

const (
	backfill priority = 50  // quiet sessions
	routine  priority = 85  // re-reads of active sessions
	arrival  priority = 95  // sessions that are new or have moved, and the search for them
	urgent   priority = 100 // a call waits on the read
)

// backfillShare is the percentage that quiet sessions get even while others spend more than half.
// The search through a large workspace does so all the time.
const backfillShare = 20

// claim is a priority that can rise while its read waits.
type claim struct {
	atomic.Int32
	search  bool // it is for the session list
	hurried bool // and goes beyond the search's half, so it comes out of backfill's share
}

func claimAt(p priority) *claim {
	c := &claim{}
	c.Store(int32(p))
	return c
}

// window is a minute, and a little more for the time between our clock and the platform's door.
const window = time.Minute + time.Second

// budget keeps reads within a limit over any window.
type budget struct {
	limit int

	mu       sync.Mutex
	spent    []time.Time // oldest first
	quiet    []time.Time // those of spent that were for backfill
	search   []time.Time // and for the session list
	paused   time.Time   // until when the platform has asked us to wait
	reserved bool        // the search is going to spend half
	pages    int         // of history, that are being read or recorded
	waiters  []*waiter   // first come, first served within a priority
	timer    *time.Timer
}

type waiter struct {
	claim       *claim
	page, holds bool // it is for a page of history; it counts among the budget's pages
	granted     chan struct{}
}

// take returns nil when the caller may make one read.
func (b *budget) take(ctx context.Context, c *claim) error { return b.wait(ctx, &waiter{claim: c}) }

// maxPages is how many pages of history are held at once before those that no call waits on have to
// wait. Reading them faster than they are recorded would only fill the memory and the writer's queue.
const maxPages = 8

// takePage is take for a page of history. The caller must call done once it is recorded, or has failed.
func (b *budget) takePage(ctx context.Context, c *claim) (done func(), err error) {
	w := &waiter{claim: c, page: true}
	return func() {
		b.with(func() {
			if w.holds {
				b.pages--
			}
		})
	}, b.wait(ctx, w)
}

func (b *budget) wait(ctx context.Context, w *waiter) error {
	w.granted = make(chan struct{})
	b.with(func() { b.waiters = append(b.waiters, w) })
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
		b.with(func() { b.waiters = slices.DeleteFunc(b.waiters, func(other *waiter) bool { return other == w }) })
		return ctx.Err()
	}
}

// raise lifts c to at least p.
func (b *budget) raise(c *claim, p priority) {
	if c.Load() < int32(p) {
		b.with(func() { c.Store(max(c.Load(), int32(p))) })
	}
}

// reserve keeps half for the search, or lets it go again. Otherwise re-reads would spend in a
// search's first minute what it needs at the end of it.
func (b *budget) reserve(reserved bool) { b.with(func() { b.reserved = reserved }) }

// pause honours a 429.
func (b *budget) pause(d time.Duration) {
	b.with(func() { b.paused = later(b.paused, time.Now().Add(d)) })
}

// used returns the number of reads in the current window.
func (b *budget) used() (n int) {
	b.with(func() { n = len(b.spent) })
	return n
}

// with runs change under the lock, then grants what can be granted.
func (b *budget) with(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	b.spent, b.quiet, b.search = within(b.spent, now), within(b.quiet, now), within(b.search, now)
	change()

	next := b.paused
	if !now.Before(next) {
		b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
			p := priority(w.claim.Load())
			if !b.allows(p) || w.page && p <= routine && b.pages >= maxPages {
				return false
			}
			if w.holds = w.page; w.holds {
				b.pages++
			}
			if b.spent = append(b.spent, now); p == backfill || w.claim.hurried {
				b.quiet = append(b.quiet, now)
			} else if w.claim.search {
				b.search = append(b.search, now)
			}
			close(w.granted)
			return true
		})
		if next = now.Add(window); len(b.spent) > 0 {
			next = b.spent[0].Add(window)
		}
	}
	if b.timer != nil {
		b.timer.Stop()
	}
	if len(b.waiters) > 0 {
		b.timer = time.AfterFunc(next.Sub(now), func() { b.with(func() {}) })
	}
}

func (b *budget) allows(p priority) bool {
	spent := len(b.spent)
	if b.reserved && p <= routine {
		spent += max(0, b.limit/2-len(b.search)) + b.limit/20 // and more room for the sessions that it finds
	}
	if p == backfill && len(b.quiet)*100 < b.limit*backfillShare {
		p = routine
	}
	return spent*100 < b.limit*int(p)
}

// within drops the times that have left the window.
func within(times []time.Time, now time.Time) []time.Time {
	for len(times) > 0 && now.Sub(times[0]) >= window {
		times = times[1:]
	}
	return times
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
