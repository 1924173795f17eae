package pace

import (
	"context"
	"slices"
	"sync"
	"time"
)

// window is a minute, and a little more for the time that a request takes to reach the platform.
const window = time.Minute + time.Second

// A 429 means that others spend the same limit. Each cuts our share of it, which then grows back.
const (
	cutTo      = 0.7
	leastShare = 0.2
	regrowth   = 0.15 // in a minute
)

// Limiter hands out the slots of one limit. A slot is permission to make one request, at once.
type Limiter struct {
	spacing time.Duration // between two slots
	burst   time.Duration // the unused time that can be saved up; as much again is the reserve

	mu          sync.Mutex
	next        time.Time   // from when the next slot is free; urgent classes can take it earlier
	pausedUntil time.Time   // until when the platform has asked us to wait
	slowedAt    time.Time   // by SlowDown
	share       float64     // of the limit, as it was when the last pause ended
	passedOver  perClass    // the slots that have gone to others while a class waited
	takenAt     []time.Time // when each slot of the last minute was taken, oldest first
	waiters     []*waiter
	timer       *time.Timer
}

type waiter struct {
	*Ticket
	granted chan struct{}
}

// NewLimiter returns a limiter that has nothing saved up, since a process before this one may have
// just spent it.
func NewLimiter(perMinute int) *Limiter {
	burst := max(perMinute/60, 1)
	spacing := window / time.Duration(max(perMinute-2*burst, 1))
	return &Limiter{spacing: spacing, burst: time.Duration(burst) * spacing, next: time.Now(), share: 1}
}

// Take waits for a slot. It fails only if ctx ends first.
func (l *Limiter) Take(ctx context.Context, c *Ticket) error {
	w := &waiter{c, make(chan struct{})}
	l.changeAndGrant(func() { l.waiters = append(l.waiters, w) })
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
		l.changeAndGrant(func() { l.remove(w) })
		return ctx.Err()
	}
}

// Try takes a slot if one is free now, and nothing that waits has a better right to it.
func (l *Limiter) Try(r Rank) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	first, now := l.first(), time.Now()
	behindAWaiter := first != nil && !l.ahead(r, first.rank)
	if behindAWaiter || now.Before(l.freeAt(r.Class)) {
		return false
	}
	l.spend(r.Class, now)
	return true
}

// GiveBack returns slots that were taken and not used.
func (l *Limiter) GiveBack(slots int) {
	l.changeAndGrant(func() {
		l.next = l.next.Add(-time.Duration(slots) * l.spacing)
		l.takenAt = l.takenAt[:max(len(l.takenAt)-slots, 0)]
	})
}

// SetRank gives c another rank.
func (l *Limiter) SetRank(c *Ticket, r Rank) { l.changeAndGrant(func() { c.rank = r }) }

// Raise lifts c to at least the given class.
func (l *Limiter) Raise(c *Ticket, to Class) {
	if l.RankOf(c).Class < to {
		l.changeAndGrant(func() { c.rank.Class = max(c.rank.Class, to) })
	}
}

// RankOf returns c's present rank.
func (l *Limiter) RankOf(c *Ticket) Rank {
	l.mu.Lock()
	defer l.mu.Unlock()
	return c.rank
}

// Throttled records a 429: nothing leaves for as long as the platform asked, and less after that.
func (l *Limiter) Throttled(wait time.Duration) {
	l.changeAndGrant(func() {
		now := time.Now()
		if !now.Before(l.pausedUntil) { // a second 429 during a pause is from a request that had already left
			l.share = max(l.shareAt(now)*cutTo, leastShare)
		}
		l.pausedUntil = later(l.pausedUntil, now.Add(wait))
		l.next = later(l.next, l.pausedUntil)
	})
}

// slowDownEvery keeps a run of 429s to others from counting more than once.
const slowDownEvery = 20 * time.Second

// SlowDown is Throttled with no pause, for a 429 that somebody else has to wait out.
func (l *Limiter) SlowDown() {
	l.mu.Lock()
	isNews := time.Since(l.slowedAt) > slowDownEvery
	if isNews {
		l.slowedAt = time.Now()
	}
	l.mu.Unlock()
	if isNews {
		l.Throttled(0)
	}
}

// Paused reports whether the wait that the platform last asked for is still going on.
func (l *Limiter) Paused() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Before(l.pausedUntil)
}

// DropSavedSlots drops what has been saved up, for a process that takes over from another.
func (l *Limiter) DropSavedSlots() { l.changeAndGrant(func() { l.next = later(l.next, time.Now()) }) }

// Used returns the number of slots taken in the last minute.
func (l *Limiter) Used() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dropOldSlots(time.Now())
	return len(l.takenAt)
}

// Waiting returns how many requests of a class wait for a slot.
func (l *Limiter) Waiting(c Class) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.waiting()[c]
}

// changeAndGrant runs edit under the lock, and then grants what can be granted.
func (l *Limiter) changeAndGrant(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	if l.timer != nil {
		l.timer.Stop()
	}
	for len(l.waiters) > 0 {
		first, now := l.first(), time.Now()
		if wait := l.freeAt(first.rank.Class).Sub(now); wait > 0 {
			l.timer = time.AfterFunc(wait, func() { l.changeAndGrant(func() {}) })
			return
		}
		l.remove(first)
		l.spend(first.rank.Class, now)
		close(first.granted)
	}
}

func (l *Limiter) remove(w *waiter) {
	l.waiters = slices.DeleteFunc(l.waiters, func(other *waiter) bool { return other == w })
}

// first returns the waiter whose turn is next, or nil.
func (l *Limiter) first() (first *waiter) {
	for _, w := range l.waiters {
		if first == nil || l.ahead(w.rank, first.rank) {
			first = w
		}
	}
	return first
}

// ahead is Rank.Ahead, except that a class which is owed its share goes before the others up to Answer.
func (l *Limiter) ahead(a, b Rank) bool {
	if a.Class <= Answer && b.Class <= Answer && l.owed(a.Class) != l.owed(b.Class) {
		return l.owed(a.Class)
	}
	return a.Ahead(b)
}

func (l *Limiter) owed(c Class) bool {
	return guaranteedOneIn[c] > 0 && l.passedOver[c] >= guaranteedOneIn[c]-1
}

func (l *Limiter) freeAt(c Class) time.Time {
	if c.urgent() {
		return later(l.pausedUntil, l.next.Add(-l.burst))
	}
	return later(l.pausedUntil, l.next)
}

// spend takes a slot, and moves the next one later.
func (l *Limiter) spend(c Class, now time.Time) {
	cost := l.spacing
	if !c.urgent() {
		cost = time.Duration(float64(cost) / l.shareAt(now))
	}
	earliest := now.Add(l.spacing - l.burst) // unused time from before this is lost
	l.next = later(l.next, earliest).Add(cost)
	l.dropOldSlots(now)
	l.takenAt = append(l.takenAt, now)
	for class, n := range l.waiting() {
		if n > 0 {
			l.passedOver[class]++
		}
	}
	l.passedOver[c] = 0
}

func (l *Limiter) waiting() (n perClass) {
	for _, w := range l.waiters {
		n[w.rank.Class]++
	}
	return n
}

// shareAt returns our share of the limit, which has grown back since the last pause.
func (l *Limiter) shareAt(now time.Time) float64 {
	minutes := max(now.Sub(l.pausedUntil).Minutes(), 0)
	return min(l.share+regrowth*minutes, 1)
}

func (l *Limiter) dropOldSlots(now time.Time) {
	for len(l.takenAt) > 0 && now.Sub(l.takenAt[0]) >= time.Minute {
		l.takenAt = l.takenAt[1:]
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
