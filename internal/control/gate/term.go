package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// term is a process's time as the sender. It ends with the next start entry, whoever writes that.
type term struct {
	entry int64
	lock  *store.SenderLock // nil if the caller answers for being alone
}

// Start is Lead for a caller who has the store to itself.
func (g *Gate) Start(start service.Start, p *policy.Policy, file string) error {
	defer g.hurry(judgeAgain)
	return g.Lead(nil, start, p, file)
}

// Lead records that this process takes over watching and sending, and how long nobody did, and
// loads the host's policy. With a nil policy it is a takeover, which changes neither the policy nor
// the mode. It returns store.ErrLocked if the lock has been lost meanwhile.
func (g *Gate) Lead(lock *store.SenderLock, start service.Start, p *policy.Policy, file string) error {
	defer g.signal()
	start.GoRules = g.goRuleNames()
	if p != nil {
		g.finish(judgeAgain) // in the mode in which it began
	}
	t := &term{lock: lock}
	err := g.store.Update(func(tx *store.Tx) error {
		state := tx.Service()
		switch {
		case lock != nil && !lock.HeldIn(tx):
			return store.ErrLocked
		case start.Command != service.Library && g.lacksGoRules(state):
			return errGoRules(state.GoRules)
		case len(droppedGoRules(state, start)) > 0:
			return fmt.Errorf("the store is governed by rules written in Go that this program lacks (%s); "+
				"give them in Config.Rules, or name them in Config.RetiredRules", strings.Join(droppedGoRules(state, start), ", "))
		case p == nil && state.Observing != start.Observing:
			return g.CheckCompatible(state, start.Observing)
		case start.Observing && !state.Observing && len(state.Stops) > 0:
			return fmt.Errorf("an emergency stop covers %s, and observing would suspend it; "+
				"start without --observe, and have the stop released first", state.Stops[0].Scope())
		case start.Observing && !state.Observing && judgeAgain.isUnfinished(tx):
			return errors.New("some waiting calls have yet to be judged by the policy in force, and observing would spare them that; " +
				"run live until they are, and then observe")
		}
		if last := health.Pulses.In(tx, ""); last != nil {
			start.DownSince = last.Time
		}
		t.entry = tx.Append(store.Record{Kind: service.KindStart, Data: start})
		health.Pulses.Put(tx, "", health.Pulse{Time: tx.Now()})
		if p == nil {
			return nil
		}
		return g.load(tx, p, file)
	})
	if err == nil {
		g.term.Store(t)
	}
	return err
}

// CheckCompatible returns an error if this process, in the given mode, could not carry on from the last sender.
func (g *Gate) CheckCompatible(state *service.State, observing bool) error {
	switch {
	case g.lacksGoRules(state):
		return errGoRules(state.GoRules)
	case observing && !state.Observing:
		return errors.New("the service is live and this replica has --observe; to switch, stop every replica and then start them with it")
	case !observing && state.Observing:
		return errors.New("the service is observing and this replica lacks --observe; " +
			"to go live, stop every replica and then start them without it")
	}
	return nil
}

// Join is Load for a replica that starts beside others. It takes only a policy that is new to the
// log, so that a rolling update brings one in and a straggler with an old file takes nothing back.
func (g *Gate) Join(p *policy.Policy, file string) error {
	g.finish(judgeAgain)
	defer g.hurry(judgeAgain)
	return g.store.Update(func(tx *store.Tx) error {
		if v := p.Version(); p.IsNone() || tx.HasServiceEntry(service.KindPolicy, v) || tx.HasServiceEntry(service.KindProposal, v) {
			return nil
		}
		return g.load(tx, p, file)
	})
}

// leads reports whether the log's latest start is this process's. Writes take turns, so the answer
// holds until tx ends, however long the process is frozen before or in it.
func (g *Gate) leads(tx *store.Tx) bool {
	t := g.term.Load()
	if t.entry == tx.Service().SenderEntry {
		return true
	}
	if t.lock != nil {
		t.lock.Forfeit()
	}
	return false
}

// AsSender runs write in a transaction, unless another process has taken over.
func (g *Gate) AsSender(write func(*store.Tx)) error {
	return g.store.Update(func(tx *store.Tx) error {
		if g.leads(tx) {
			write(tx)
		}
		return nil
	})
}

// MaySend returns an error if another process may have taken over since a Send was handed out.
func (g *Gate) MaySend(ctx context.Context) error {
	if lock := g.term.Load().lock; lock != nil {
		return lock.Check(ctx)
	}
	return nil
}
