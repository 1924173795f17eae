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
	// A replica tries a write every probeEvery, and has a fault after maxFailedProbes in a row.
	probeEvery      = time.Second
	maxFailedProbes = 3
	// pauseAfterFailure is how long a replica that failed to lead leaves the lock to the others.
	pauseAfterFailure = time.Second
)

// join makes the node a replica. The first to start leads, under its own policy and mode. It
// enlists only then, so whoever finds a replica also finds that start in the log.
func (n *Node) join(ctx context.Context) error {
	if err := n.leadOrFindReplicas(ctx); err != nil {
		return err
	}
	leave, err := n.config.Store.Enlist(ctx)
	if err != nil {
		if n.term != nil {
			n.endTerm()
		}
		return err
	}
	n.leave = leave
	if n.term != nil {
		return nil
	}
	// Like any write, this fails unless the data folder has the store's key.
	if err := n.Gate.Join(n.config.Policy, n.config.PolicyFile); err != nil {
		n.leave()
		return err
	}
	return nil
}

// leadOrFindReplicas returns nil once the node has begun a term, or has found replicas that it can stand by for.
func (n *Node) leadOrFindReplicas(ctx context.Context) error {
	began := time.Now()
	for {
		obstacle := n.startAlone(ctx)
		if !errors.Is(obstacle, store.ErrLocked) {
			return obstacle
		}
		replicas, err := n.config.Store.Replicas(ctx)
		if err != nil {
			return err
		}
		timeout := 5 * lockTimeout // for a sync, or for a replica that is in the middle of starting
		if replicas > 0 {
			obstacle = n.checkCompatible(ctx)
			timeout = lockTimeout // they may be dead, and their leases about to run out
		}
		if obstacle == nil || time.Since(began) > timeout || !clock.Sleep(ctx, tryEvery) {
			return obstacle
		}
	}
}

func (n *Node) checkCompatible(ctx context.Context) error {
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
		err := n.lead(ctx, append(slices.Clip(duties), n.resignOnFault, unfailing(w.ServeStandbys)))
		if ctx.Err() != nil {
			return
		}
		log.Warn("no longer leading", "cause", err)
		if !errors.Is(err, store.ErrLocked) {
			clock.Sleep(ctx, pauseAfterFailure)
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

	var pause time.Duration
	var logged string // the last error, so that one that lasts is logged once
	for clock.Sleep(ctx, pause) && ctx.Err() == nil {
		err := n.beginTerm(ctx, nil)
		switch {
		case err == nil:
			return true
		case errors.Is(err, store.ErrLocked), ctx.Err() != nil:
			pause, logged = tryEvery, ""
		default:
			if err.Error() != logged {
				n.config.Logger.Error("this replica cannot take over", "error", err)
			}
			pause, logged = pauseAfterFailure, err.Error()
		}
	}
	return false
}

// probe keeps Fault up to date. A lease can be renewed by a replica that cannot write, as when the
// signing key has been rotated and its copy has not.
func (n *Node) probe(ctx context.Context) {
	failures := 0
	for clock.Sleep(ctx, probeEvery) {
		err := n.config.Store.Update(func(tx *store.Tx) error { return n.Gate.CheckCompatible(tx.Service(), n.config.Observe) })
		if err == nil {
			failures = 0
			previous := n.fault.Swap(nil)
			if previous != nil {
				n.config.Logger.Info("this replica is ready again")
			}
			continue
		}
		failures++
		if failures < maxFailedProbes {
			continue
		}
		previous := n.fault.Swap(&err)
		if previous == nil {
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

// resignOnFault is the Duty that ends the term of a leader which cannot write, so that another can lead.
func (n *Node) resignOnFault(ctx context.Context) error {
	n.fault.Store(nil) // the term began with a write
	for clock.Sleep(ctx, tryEvery) {
		if err := n.Fault(); err != nil {
			return err
		}
	}
	return nil
}
