package gate

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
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
	var partlySigned []store.CallKey
	for _, c := range waiting {
		if len(c.Signatures) > 0 {
			partlySigned = append(partlySigned, store.CallKey{Session: c.Session, ID: c.ID})
		}
	}
	err = g.eachCallInSteps(ctx, partlySigned, op.lapseApprovals)
	if err == nil {
		g.swept.Store(&mark)
	}
	return err
}
