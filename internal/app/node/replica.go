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

// join makes the node a replica. The first to start leads, under its own policy and mode. It
// enlists only then, so whoever finds a replica also finds that start in the log.
func (n *Node) join(ctx context.Context) (err error) {
	s := n.config.Store
	for began := time.Now(); ; {
		if err = n.startAlone(ctx); !errors.Is(err, store.ErrLocked) {
			break
		}
		limit := 5 * patience // for a sync, or for a replica that is in the middle of starting
		if replicas, countErr := s.Replicas(ctx); countErr != nil {
			return countErr
		} else if replicas > 0 {
			limit, err = patience, n.fits(ctx) // they may be dead, and their leases about to run out
		}
		if err == nil || time.Since(began) > limit || !clock.Sleep(ctx, tryEvery) {
			break
		}
	}
	if err != nil {
		return err
	}
	if n.leave, err = s.Enlist(ctx); err != nil {
		if n.term != nil {
			n.endTerm()
		}
		return err
	}
	if n.term == nil {
		// Like any write, this fails unless the data folder has the store's key.
		if err = n.Gate.Join(n.config.Policy, n.config.PolicyFile); err != nil {
			n.leave()
		}
	}
	return err
}

func (n *Node) fits(ctx context.Context) error {
	state, err := n.config.Store.Service(ctx)
	if err != nil {
		return err
	}
	return n.Gate.CheckCompatible(state, n.config.Observe)
}

// replicate leads and stands by in turns, until ctx ends. No fault ends it: the database may come back.
func (n *Node) replicate(ctx context.Context, duties []Duty) {
	defer n.leave()
	var probing sync.WaitGroup
	defer probing.Wait()
	probing.Go(func() { n.probe(ctx) })

	log := n.config.Logger
	for n.term != nil || n.standBy(ctx) {
		log.Info("leading: this replica watches and sends")
		w := n.Watcher.Local()
		err := n.lead(ctx, append(slices.Clip(duties), n.whileFit, unfailing(w.ServeStandbys)))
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
func (n *Node) standBy(ctx context.Context) bool {
	n.config.Logger.Info("standing by: this replica serves, and takes over if the leader stops")
	relaying, stop := context.WithCancel(ctx)
	var relay sync.WaitGroup
	defer relay.Wait()
	defer stop()
	relay.Go(func() { n.Watcher.StandBy(relaying) })

	for pause, said := time.Duration(0), ""; clock.Sleep(ctx, pause) && ctx.Err() == nil; {
		switch err := n.begin(ctx, nil); {
		case err == nil:
			return true
		case errors.Is(err, store.ErrLocked), ctx.Err() != nil:
			pause, said = tryEvery, ""
		default:
			if pause = rest; err.Error() != said {
				said = err.Error()
				n.config.Logger.Error("this replica cannot take over", "error", err)
			}
		}
	}
	return false
}

// probe keeps Fault up to date. A lease can be renewed by a replica that cannot write, as when the
// signing key has been rotated and its copy has not.
func (n *Node) probe(ctx context.Context) {
	for failures := 0; clock.Sleep(ctx, probeEvery); {
		err := n.config.Store.Update(func(tx *store.Tx) error { return n.Gate.CheckCompatible(tx.Service(), n.config.Observe) })
		if err == nil {
			if failures = 0; n.fault.Swap(nil) != nil {
				n.config.Logger.Info("this replica is ready again")
			}
		} else if failures++; failures >= maxFailedProbes && n.fault.Swap(&err) == nil {
			n.config.Logger.Error("this replica is not ready", "error", err)
		}
	}
}

// Fault returns why the node can do no work at present, or nil.
func (n *Node) Fault() error {
	if err := n.fault.Load(); err != nil {
		return *err
	}
	return n.config.Store.Trouble()
}

// whileFit is the Duty that ends the term of a leader which cannot write, so that another can lead.
func (n *Node) whileFit(ctx context.Context) error {
	n.fault.Store(nil) // the term began with a write
	for clock.Sleep(ctx, tryEvery) {
		if err := n.Fault(); err != nil {
			return err
		}
	}
	return nil
}
