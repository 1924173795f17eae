package node

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/store"
)

const (
	// A replica tries a write every probeEvery, and is unfit after maxFailedProbes in a row.
	probeEvery      = time.Second
	maxFailedProbes = 3
	// rest is how long a replica that failed to lead leaves the lock to the others.
	rest = time.Second
)

// join makes the engine a replica. The first to start leads, under its own policy and mode. It
// enlists only then, so whoever finds a replica also finds that start in the log.
func (e *Engine) join(ctx context.Context) (err error) {
	s := e.config.Store
	for began := time.Now(); ; {
		if err = e.startAlone(ctx); !errors.Is(err, store.ErrLocked) {
			break
		}
		limit := 5 * patience // for a sync, or for a replica that is in the middle of starting
		if replicas, countErr := s.Replicas(ctx); countErr != nil {
			return countErr
		} else if replicas > 0 {
			limit, err = patience, e.fits(ctx) // they may be dead, and their leases about to run out
		}
		if err == nil || time.Since(began) > limit || !clock.Sleep(ctx, tryEvery) {
			break
		}
	}
	if err != nil {
		return err
	}
	if e.leave, err = s.Enlist(ctx); err != nil {
		if e.term != nil {
			e.endTerm()
		}
		return err
	}
	if e.term == nil {
		// Like any write, this fails unless the data folder has the store's key.
		if err = e.Gate.Join(e.config.Policy, e.config.PolicyFile); err != nil {
			e.leave()
		}
	}
	return err
}

func (e *Engine) fits(ctx context.Context) error {
	state, err := e.config.Store.Service(ctx)
	if err != nil {
		return err
	}
	return e.Gate.CheckCompatible(state, e.config.Observe)
}

// replicate leads and stands by in turns, until ctx ends. No fault ends it: the database may come back.
func (e *Engine) replicate(ctx context.Context, duties []Duty) {
	defer e.leave()
	var probing sync.WaitGroup
	defer probing.Wait()
	probing.Go(func() { e.probe(ctx) })

	log := e.config.Logger
	for e.term != nil || e.standBy(ctx) {
		log.Info("leading: this replica watches and sends")
		w := e.Watcher.Local()
		err := e.lead(ctx, append(slices.Clip(duties), e.whileFit, unfailing(w.ServeStandbys)))
		if ctx.Err() != nil {
			return
		}
		log.Warn("no longer leading", "cause", err)
		if !errors.Is(err, store.ErrLocked) {
			clock.Sleep(ctx, rest)
		}
	}
}

func unfailing(work func(context.Context)) Duty {
	return func(ctx context.Context) error {
		work(ctx)
		return nil
	}
}

// standBy reports whether it began a term before ctx ended.
func (e *Engine) standBy(ctx context.Context) bool {
	e.config.Logger.Info("standing by: this replica serves, and takes over if the leader stops")
	relaying, stop := context.WithCancel(ctx)
	var relay sync.WaitGroup
	defer relay.Wait()
	defer stop()
	relay.Go(func() { e.Watcher.StandBy(relaying) })

	for pause, said := time.Duration(0), ""; clock.Sleep(ctx, pause) && ctx.Err() == nil; {
		switch err := e.begin(ctx, nil); {
		case err == nil:
			return true
		case errors.Is(err, store.ErrLocked), ctx.Err() != nil:
			pause, said = tryEvery, ""
		default:
			if pause = rest; err.Error() != said {
				said = err.Error()
				e.config.Logger.Error("this replica cannot take over", "error", err)
			}
		}
	}
	return false
}

// probe keeps Fault up to date. A lease can be renewed by a replica that cannot write, as when the
// signing key has been rotated and its copy has not.
func (e *Engine) probe(ctx context.Context) {
	for failures := 0; clock.Sleep(ctx, probeEvery); {
		err := e.config.Store.Update(func(tx *store.Tx) error { return e.Gate.CheckCompatible(tx.Service(), e.config.Observe) })
		if err == nil {
			if failures = 0; e.fault.Swap(nil) != nil {
				e.config.Logger.Info("this replica is ready again")
			}
		} else if failures++; failures >= maxFailedProbes && e.fault.Swap(&err) == nil {
			e.config.Logger.Error("this replica is not ready", "error", err)
		}
	}
}

// Fault returns why the engine can do no work at present, or nil.
func (e *Engine) Fault() error {
	if err := e.fault.Load(); err != nil {
		return *err
	}
	return e.config.Store.Trouble()
}

// whileFit is the Duty that ends the term of a leader which cannot write, so that another can lead.
func (e *Engine) whileFit(ctx context.Context) error {
	e.fault.Store(nil) // the term began with a write
	for clock.Sleep(ctx, tryEvery) {
		if err := e.Fault(); err != nil {
			return err
		}
	}
	return nil
}
