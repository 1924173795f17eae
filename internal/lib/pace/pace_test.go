package pace

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

// A door is one way in which the platform could count 300 a minute. It returns how long a request
// that it turns away should wait.
type door func(now time.Time) time.Duration

func sliding() door {
	var in []time.Time
	return func(now time.Time) time.Duration {
		in = slices.DeleteFunc(in, func(t time.Time) bool { return now.Sub(t) >= time.Minute })
		if len(in) == 300 {
			return in[0].Add(time.Minute).Sub(now)
		}
		in = append(in, now)
		return 0
	}
}

func fixed() door {
	in := map[time.Time]int{}
	return func(now time.Time) time.Duration {
		minute := now.Truncate(time.Minute)
		in[minute]++
		if in[minute] > 300 {
			return minute.Add(time.Minute).Sub(now)
		}
		return 0
	}
}

// bucket holds two seconds' worth.
func bucket() door {
	tokens, last := 10.0, time.Now()
	return func(now time.Time) time.Duration {
		tokens, last = min(tokens+5*now.Sub(last).Seconds(), 10), now
		if tokens < 1 {
			return time.Second
		}
		tokens--
		return 0
	}
}

var doors = map[string]func() door{"sliding": sliding, "fixed": fixed, "bucket": bucket}

// platform counts what gets through a door.
type platform struct {
	mu            sync.Mutex
	door          door
	taken, turned int
}

func (p *platform) knock() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.door(time.Now())
}

// flood makes requests of a class, one after the other, for the given time.
func (p *platform) flood(l *Limiter, class Class, d time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	for ctx.Err() == nil && l.Take(ctx, NewTicket(class, time.Now())) == nil {
		if wait := p.knock(); wait > 0 {
			p.turned++
			l.Throttled(max(wait, time.Second))
		} else {
			p.taken++
		}
	}
}

func TestNoWayOfCountingTurnsARequestAwayAcrossRestarts(t *testing.T) {
	for name, door := range doors {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := &platform{door: door()}
				for range 10 {
					l := NewLimiter(300)
					p.flood(l, Answer, 35*time.Second)
					time.Sleep(3 * time.Second)
					p.flood(l, Halt, 5*time.Second)
					p.flood(l, Answer, 17*time.Second)
				}
				if p.turned > 0 || p.taken < 2700 {
					t.Errorf("in ten minutes, %d requests got in and %d did not", p.taken, p.turned)
				}
			})
		})
	}
}

func TestItMakesRoomForOthersWhoSpendTheSameLimit(t *testing.T) {
	for name, door := range doors {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, l := &platform{door: door()}, NewLimiter(300)
				ctx, leave := context.WithCancel(t.Context())
				go func() {
					for clock.Sleep(ctx, 400*time.Millisecond) {
						p.knock()
					}
				}()
				p.flood(l, Answer, 30*time.Minute)
				if p.turned*100 >= p.taken || p.taken < 30*120 {
					t.Errorf("beside 150 a minute, %d requests got in and %d did not", p.taken, p.turned)
				}
				leave()
				p.flood(l, Answer, 6*time.Minute)
				if l.Used() < 270 {
					t.Errorf("alone again, it makes %d requests a minute", l.Used())
				}
			})
		})
	}
}

// served queues the claims in the order given, and returns their indexes in the order of their slots.
func served(t *testing.T, l *Limiter, claims []*Ticket, meanwhile func()) (order []int) {
	l.Throttled(time.Second)
	l.burst = 0 // so that no two slots come at the same instant
	turns := make(chan int)
	for i, c := range claims {
		go func() {
			_ = l.Take(t.Context(), c)
			turns <- i
		}()
		synctest.Wait()
	}
	meanwhile()
	for range claims {
		order = append(order, <-turns)
	}
	return order
}

func TestSlotsGoByClassAndThenByAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, now := NewLimiter(300), time.Now()
		claims := []*Ticket{
			NewTicket(Arrival, now), NewTicket(Answer, now), NewTicket(Answer, now.Add(-time.Second)), NewTicket(Interrupt, now),
			NewTicket(Arrival, now), NewTicket(Halt, now),
		}
		order := served(t, l, claims, func() { l.Raise(claims[4], Signed) })
		if !slices.Equal(order, []int{5, 4, 3, 2, 1, 0}) {
			t.Errorf("the order was %v", order)
		}
	})
}

func TestTrafficAndCatchingUpAreNotStarvedButWaitForAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var claims []*Ticket
		for _, class := range []Class{Backfill, CatchUp, Traffic, Answer, Interrupt} {
			for range 100 {
				claims = append(claims, NewTicket(class, time.Now()))
			}
		}
		got := map[Class]int{}
		for i, n := range served(t, NewLimiter(300), claims, func() {})[:200] {
			got[claims[n].rank.Class]++
			if i == 99 && got[Interrupt] != 100 {
				t.Errorf("the first 100 slots went to %v", got)
			}
		}
		if got[Traffic] < 25 || got[Backfill] < 15 || got[CatchUp] < 7 || got[Answer] < 40 {
			t.Errorf("the slots went to %v", got)
		}
	})
}

func TestALoneRequestLeavesAtOnceAndOnlyPressingOnesDrawOnTheReserve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLimiter(300)
		free := func(class Class) (n int) {
			for l.Try(Rank{Class: class}) {
				n++
			}
			return n
		}
		var got []int
		got = append(got, free(Answer))
		time.Sleep(time.Hour)
		got = append(got, free(Answer), free(Interrupt), free(Signed))
		l.GiveBack(2)
		got = append(got, free(Halt))
		time.Sleep(time.Hour)
		l.DropSavedSlots()
		got = append(got, free(Answer))
		time.Sleep(time.Hour)
		l.Throttled(time.Second)
		got = append(got, free(Halt))
		if !slices.Equal(got, []int{1, 5, 0, 5, 2, 1, 0}) {
			t.Errorf("the slots that were free: %v", got)
		}
	})
}

func TestARunOf429sToOthersSlowsDownOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLimiter(300)
		for range 5 {
			l.SlowDown()
			time.Sleep(time.Second)
		}
		if share := l.shareAt(time.Now()); share < cutTo || share > 0.8 || l.Paused() {
			t.Errorf("the share is %v", share)
		}
	})
}

func TestACrowdsAsksGetHalfOfTheSlotsBesideArrivalsAndItsRestATenth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLimiter(300)
		var group sync.WaitGroup
		platforms := map[Class]*platform{Arrival: {door: sliding()}, CrowdAsk: {door: sliding()}, CrowdRest: {door: sliding()}}
		for class, p := range platforms {
			group.Go(func() { p.flood(l, class, time.Minute) })
		}
		group.Wait()
		arrivals, asks, rest := platforms[Arrival].taken, platforms[CrowdAsk].taken, platforms[CrowdRest].taken
		if arrivals < 105 || asks < 135 || rest < 25 {
			t.Errorf("arrivals had %d slots, the crowd's asks %d and its rest %d", arrivals, asks, rest)
		}
	})
}
