package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

const expired = "Nobody decided before the review expired."

// Tick escalates the reviews that have become overdue, denies those that have expired, and raises
// the grants that no worker has reported on. All follow from times in the log, so a restart loses none.
// It also withdraws the approvals of those who have lost their authority, and goes on with unfinished rounds and assignments.
func (g *Gate) Tick(ctx context.Context) error {
	if err := cmp.Or(g.advanceRounds(ctx), g.assignInSteps(ctx, g.tickAgain), g.sweepApprovals(ctx)); err != nil {
		return err
	}
	timed, err := g.store.TimersDue(ctx, g.store.Now())
	if err != nil {
		return err
	}
	return g.eachCallInSteps(ctx, slices.Collect(maps.Keys(timed)), op.runTimer)
}

func (o op) runTimer(l *call.Ledger, c *call.Call) {
	if c.Waiting() {
		o.judge(l, c) // a round may not have reached it, and a new policy may give it longer
	}
	if overdue := c.EscalatesAt(); c.Waiting() && !overdue.IsZero() && !o.Now().Before(overdue) {
		o.appendOn(c, call.KindEscalation, struct{}{})
	}
	switch {
	case c.Waiting() && c.Expired(o.Now()):
		o.expire(c)
	case c.Unreported() && !o.Now().Before(c.Timer()):
		o.appendOn(c, call.KindUnreported, call.Unreported{})
	}
}

// expiredBeforePolicy reports whether c's review had expired when the policy came. Tick may not have reached it, but it gets no longer.
func (o op) expiredBeforePolicy(c *call.Call) bool {
	state := o.Service()
	return c.Waiting() && c.Expired(state.PolicySince) && !state.Observing && o.whyOnlyAPerson(c) == ""
}

func (o op) expire(c *call.Call) {
	o.decide(c, call.Decision{Result: wire.Deny, By: call.BySystem, Why: expired, Message: expired})
}
