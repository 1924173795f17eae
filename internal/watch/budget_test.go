package watch

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdpoint/holdpoint/internal/clock"
)

func TestBudgetHoldsOverAnyMinuteAndKeepsRoomForUrgentReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &budget{limit: 100}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		var mu sync.Mutex
		var reads []time.Time
		var readers sync.WaitGroup
		read := func(p priority, pause time.Duration) {
			for asked := time.Now(); b.take(ctx, claimAt(p)) == nil; asked = time.Now() {
				if p == urgent && time.Since(asked) > 0 {
					t.Errorf("an urgent read waited %v", time.Since(asked))
				}
				mu.Lock()
				reads = append(reads, time.Now())
				mu.Unlock()
				if !clock.Sleep(ctx, pause) {
					return
				}
			}
		}
		for _, p := range []priority{backfill, routine, arrival, arrival} {
			readers.Go(func() { read(p, 7*time.Millisecond) })
		}
		readers.Go(func() { read(urgent, 15*time.Second) })
		readers.Wait()

		slices.SortFunc(reads, time.Time.Compare)
		if len(reads) < 850 {
			t.Fatalf("only %d reads in ten minutes", len(reads))
		}
		for i := range reads[b.limit:] {
			if span := reads[i+b.limit].Sub(reads[i]); span <= time.Minute {
				t.Fatalf("%d reads in %v", b.limit+1, span)
			}
		}
	})
}

func TestWaitingReadCanBecomeUrgentButNotOutrunA429(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := &budget{limit: 10}, time.Now()
		for range 5 {
			_ = b.take(t.Context(), claimAt(backfill))
		}
		c := claimAt(backfill)
		time.AfterFunc(time.Second, func() { b.pause(7 * time.Second) })
		time.AfterFunc(2*time.Second, func() { b.raise(c, urgent) })
		if err := b.take(t.Context(), c); err != nil || time.Since(began) != 8*time.Second {
			t.Errorf("granted after %v: %v", time.Since(began), err)
		}
	})
}

func TestBackfillGetsItsShareBesideASteadySearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &budget{limit: 600}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		go func() {
			for b.take(ctx, claimAt(arrival)) == nil && clock.Sleep(ctx, 190*time.Millisecond) {
				continue
			}
		}()
		reads := 0
		for b.take(ctx, claimAt(backfill)) == nil && ctx.Err() == nil {
			reads++
		}
		if reads < 1100 {
			t.Errorf("backfill made %d reads in ten minutes", reads)
		}
	})
}

func TestBackfillLeavesRoomForALongSearchFromTheStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &budget{limit: 600}
		b.reserve(true)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for b.take(ctx, claimAt(backfill)) == nil {
			continue
		}
		if b.used() != 120 {
			t.Errorf("backfill made %d reads in a minute", b.used())
		}
	})
}

func TestPagesWaitToBeRecordedUnlessACallWaitsOnThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, granted, last := &budget{limit: 600}, make(chan func(), 2*maxPages), claimAt(routine)
		read := func(c *claim) {
			go func() {
				if done, err := b.takePage(t.Context(), c); err == nil {
					granted <- done
				}
			}()
			synctest.Wait()
		}
		for range maxPages + 2 {
			read(claimAt(routine))
		}
		read(last)
		before := len(granted)
		(<-granted)()
		b.raise(last, urgent)
		if synctest.Wait(); before != maxPages || len(granted) != maxPages+1 {
			t.Errorf("%d pages were read at first, and then %d", before, len(granted))
		}
	})
}
