package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/clock"
	"github.com/holdpoint/holdpoint/internal/store"
)

// spending is what a watcher has used of the read budget, for the one that takes over.
type spending struct {
	Reads  map[int64]int `json:"reads"`           // by the Unix second by which they were made
	Paused time.Time     `json:"paused,omitzero"` // until when the platform has asked us to wait
}

const spendings store.Notes[spending] = "spending"

// InheritBudget counts the reads of the watcher before this one as its own.
func (w *Watcher) InheritBudget(ctx context.Context) error {
	before, err := spendings.Get(ctx, w.gate.Store().Reader, "")
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	b, now := &w.budget, time.Now()
	b.with(func() {
		for second, n := range before.Reads {
			// The other host's clock may be ahead.
			if age := max(now.Sub(time.Unix(second, 0)), 0); age < window {
				b.spent = append(b.spent, slices.Repeat([]time.Time{now.Add(-age)}, n)...)
			}
		}
		slices.SortFunc(b.spent, time.Time.Compare)
		b.paused = later(b.paused, before.Paused)
	})
	return nil
}

// BequeathBudget keeps what InheritBudget reads up to date, each second and when ctx ends.
func (w *Watcher) BequeathBudget(ctx context.Context) {
	var saved spending
	for more := true; more; {
		more = clock.Sleep(ctx, time.Second)
		now := spending{Reads: map[int64]int{}}
		w.budget.with(func() {
			for _, at := range w.budget.spent {
				now.Reads[at.Add(time.Second-1).Unix()]++
			}
			now.Paused = w.budget.paused
		})
		if maps.Equal(now.Reads, saved.Reads) && now.Paused.Equal(saved.Paused) {
			continue
		}
		err := w.gate.AsSender(func(tx *store.Tx) { spendings.Put(tx, "", now) })
		if err == nil { // the watcher reports a store that fails
			saved = now
		}
	}
}
