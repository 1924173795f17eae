package store

import (
	"context"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

// Long work has the writer for a step at a time. An answer takes a few transactions, and each may wait for a step.
const (
	stepTime  = 50 * time.Millisecond
	stepPause = 10 * time.Millisecond
)

// InSteps calls step, each time in a transaction to itself, until it fails or reports that there is
// no more to do. A step should end once its transaction is Spent. Other writes go between the steps.
func (s *Store) InSteps(ctx context.Context, step func(*Tx) (more bool, err error)) error {
	for ctx.Err() == nil {
		more, err := s.oneStep(step)
		if err != nil || !more {
			return err
		}
		clock.Sleep(ctx, stepPause)
	}
	return ctx.Err()
}

func (s *Store) oneStep(step func(*Tx) (bool, error)) (more bool, _ error) {
	w := <-s.writer
	defer func() { s.writer <- w }()
	err := w.transact(w.lock, func(tx *Tx) error {
		return tx.runJob(func(tx *Tx) (err error) {
			more, err = step(tx)
			return err
		})
	})
	return more, err
}

// EachInSteps does something with each item, in as many steps as that takes.
func EachInSteps[T any](ctx context.Context, s *Store, items []T, do func(*Tx, T) error) error {
	if len(items) == 0 {
		return nil
	}
	return s.InSteps(ctx, func(tx *Tx) (more bool, err error) {
		for ; err == nil && len(items) > 0 && !tx.Spent(); items = items[1:] {
			err = do(tx, items[0])
		}
		return len(items) > 0, err
	})
}

// Spent reports whether the update has worked for the time of a step, or has failed. The time counts
// from when it first asks, so every step gets something done.
func (tx *Tx) Spent() bool {
	tx.flush() // or else most of the work would come after the answer
	if tx.stepEnds.IsZero() {
		tx.stepEnds = time.Now().Add(stepTime)
		return tx.err != nil
	}
	return tx.err != nil || time.Now().After(tx.stepEnds)
}

// turnLimit is how long a writer waits for one that came before it, which may be frozen.
const turnLimit = 250 * time.Millisecond

// queueUp makes processes take turns. SQLite keeps no queue for its lock, so a process that commits
// and begins again would keep it from all who poll. Whoever waits for that lock holds this one.
func (w *writer) queueUp() (leave func()) {
	if w.store.dialect != sqlite {
		return func() {}
	}
	next := flock.New(filepath.Join(w.store.config.Dir, turnFile))
	ctx, cancel := context.WithTimeout(context.Background(), turnLimit)
	defer cancel()
	_, _ = next.TryLockContext(ctx, time.Millisecond) // a write is as safe without its turn
	return func() { next.Close() }
}
