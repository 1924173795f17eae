package gate

import (
	"context"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// accountsMark changes whenever someone may have lost authority.
type accountsMark struct {
	latest int64 // of the entries that changed an account
	ended  int   // role grants whose time is up
}

func markOf(state *service.State, now time.Time) (m accountsMark) {
	for _, a := range state.Accounts {
		m.latest = max(m.latest, a.Entry)
		for _, grant := range a.Grants {
			if !grant.Until.IsZero() && !now.Before(grant.Until) {
				m.ended++
			}
		}
	}
	return m
}

// sweepApprovals withdraws the approvals that no longer count, so that every list shows what their
// calls need, and others can sign in their place. A signing checks its own call, and never rests on this.
func (g *Gate) sweepApprovals(ctx context.Context) error {
	state, err := g.store.Service(ctx)
	if err != nil {
		return err
	}
	mark := markOf(state, g.store.Now())
	if swept := g.swept.Load(); swept != nil && *swept == mark {
		return nil
	}
	waiting, err := g.store.WaitingCalls(ctx)
	if err != nil {
		return err
	}
	partlySigned := slices.DeleteFunc(waiting, func(c *call.Call) bool { return len(c.Signatures) == 0 })
	if len(partlySigned) > 0 {
		err = g.update(func(o op) error {
			for _, c := range partlySigned {
				l := o.Ledger(c.Session)
				o.lapseApprovals(l, l.Call(c.ID))
			}
			return nil
		})
	}
	if err == nil {
		g.swept.Store(&mark)
	}
	return err
}
