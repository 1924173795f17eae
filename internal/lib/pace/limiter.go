package pace

import (
	"context"
	"slices"
	"sync"
	"time"
)

// window is a minute, and a little more for the time between our clock and the platform's door.
const window = time.Minute + time.Second

// A 429 means that others spend the same limit. Each cuts our share of it, which then grows back.
const (
	cutTo      = 0.7
	leastShare = 0.2
	regrowth   = 0.15 // in a minute
)

// Limiter hands out the slots of one limit. A slot is leave to make one request, at once.
type Limiter struct {
	spacing time.Duration // between two slots
	burst   time.Duration // the unused time that can be saved up; as much again is the reserve

	mu      sync.Mutex
	next    time.Time // from when the next slot is free; pressing classes can run ahead of it
	paused  time.Time // until when the platform has asked us to wait
	share   float64   // of the limit, as it was when the last pause ended
	passed  map[Class]int
	spent   []time.Time // in the last minute, oldest first
	waiters []*waiter
	timer   *time.Timer
}

type waiter struct {
	*Claim
	granted chan struct{}
}

// NewLimiter returns a limiter that has nothing saved up, since a process before this one may have
// just spent it.
func NewLimiter(perMinute int) *Limiter {
	burst := max(perMinute/60, 1)
	spacing := window / time.Duration(max(perMinute-2*burst, 1))
	return &Limiter{spacing: spacing, burst: time.Duration(burst) * spacing, next: time.Now(), share: 1, passed: map[Class]int{}}
}

// Take waits for a slot. It fails only if ctx ends first.
func (l *Limiter) Take(ctx context.Context, c *Claim) error {
	w := &waiter{c, make(chan struct{})}
	l.change(func() { l.waiters = append(l.waiters, w) })
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
		l.change(func() { l.remove(w) })
		return ctx.Err()
	}
}

// Try takes a slot if one is free now, and nothing that waits has a better right to it.
func (l *Limiter) Try(r Rank) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	first, now := l.first(), time.Now()
	if now.Before(l.freeAt(r.Class)) || first != nil && !l.ahead(r, first.rank) {
		return false
	}
	l.spend(r.Class, now)
	return true
}

// GiveBack returns slots that were taken and not used.
func (l *Limiter) GiveBack(slots int) {
	l.change(func() {
		l.next = l.next.Add(-time.Duration(slots) * l.spacing)
		l.spent = l.spent[:max(len(l.spent)-slots, 0)]
	})
}

// Set gives a claim another rank.
func (l *Limiter) Set(c *Claim, r Rank) { l.change(func() { c.rank = r }) }

// Raise lifts a claim to at least the given class.
func (l *Limiter) Raise(c *Claim, to Class) {
	if l.RankOf(c).Class < to {
		l.change(func() { c.rank.Class = max(c.rank.Class, to) })
	}
}

// RankOf returns a claim's present rank.
func (l *Limiter) RankOf(c *Claim) Rank {
	l.mu.Lock()
	defer l.mu.Unlock()
	return c.rank
}

// Throttled takes in a 429: nothing leaves for as long as the platform asked, and less after that.
func (l *Limiter) Throttled(wait time.Duration) {
	l.change(func() {
		now := time.Now()
		if !now.Before(l.paused) { // otherwise the request was under way at the last one
			l.share = max(l.shareAt(now)*cutTo, leastShare)
		}
		l.paused = later(l.paused, now.Add(wait))
		l.next = later(l.next, l.paused)
	})
}

// Paused reports whether the wait that the platform last asked for is still going on.
func (l *Limiter) Paused() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Before(l.paused)
}

// Forget drops what has been saved up, for a process that takes over from another.
func (l *Limiter) Forget() { l.change(func() { l.next = later(l.next, time.Now()) }) }

// Used returns the number of slots taken in the last minute.
func (l *Limiter) Used() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expire(time.Now())
	return len(l.spent)
}

// change runs edit under the lock, and then grants what can be granted.
func (l *Limiter) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	if l.timer != nil {
		l.timer.Stop()
	}
	for len(l.waiters) > 0 {
		first, now := l.first(), time.Now()
		if wait := l.freeAt(first.rank.Class).Sub(now); wait > 0 {
			l.timer = time.AfterFunc(wait, func() { l.change(func() {}) })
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

// ahead is Rank.Ahead, but for a class that is owed its share.
func (l *Limiter) ahead(a, b Rank) bool {
	if a.Class <= Answer && b.Class <= Answer && l.owed(a.Class) != l.owed(b.Class) {
		return l.owed(a.Class)
	}
	return a.Ahead(b)
}

func (l *Limiter) owed(c Class) bool { return oneIn[c] > 0 && l.passed[c] >= oneIn[c]-1 }

func (l *Limiter) freeAt(c Class) time.Time {
	if c.pressing() {
		return later(l.paused, l.next.Add(-l.burst))
	}
	return later(l.paused, l.next)
}

func (l *Limiter) spend(c Class, now time.Time) {
	cost := l.spacing
	if !c.pressing() {
		cost = time.Duration(float64(cost) / l.shareAt(now))
	}
	l.next = later(l.next, now.Add(l.spacing-l.burst)).Add(cost)
	l.expire(now)
	l.spent = append(l.spent, now)
	for class := range oneIn {
		if slices.ContainsFunc(l.waiters, func(w *waiter) bool { return w.rank.Class == class }) {
			l.passed[class]++
		}
	}
	delete(l.passed, c)
}

func (l *Limiter) shareAt(now time.Time) float64 {
	return min(l.share+regrowth*max(now.Sub(l.paused).Minutes(), 0), 1)
}

func (l *Limiter) expire(now time.Time) {
	for len(l.spent) > 0 && now.Sub(l.spent[0]) >= time.Minute {
		l.spent = l.spent[1:]
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
