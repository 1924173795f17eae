package gate

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Policy returns the policy that the log says is in force, which is policy.None() if there is none.
func (g *Gate) Policy(ctx context.Context) (*policy.Policy, error) {
	return g.PolicyIn(ctx, g.store.Reader)
}

// PolicyIn is Policy at the moment that r sees.
func (g *Gate) PolicyIn(ctx context.Context, r store.Reader) (*policy.Policy, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return nil, err
	}
	if state.Policy == "" || state.Policy == noPolicy.Version() {
		return noPolicy, nil
	}
	if p := g.policy.Load(); p != nil && p.Version() == state.Policy {
		return p, nil
	}
	entry, err := r.Entry(ctx, state.PolicyEntry)
	if err != nil {
		return nil, err
	}
	return policy.Parse(fmt.Sprintf("the policy in entry %d", entry.Seq), entry.Body)
}

// reign is a policy, and the time for which it was in force.
type reign struct {
	policy      *policy.Policy
	from, until time.Time
}

// policyWhenMade returns the policy that was in force when c was made. That is taken to be the
// present one if Holdpoint was not live then, or if this build cannot read the other.
func (o op) policyWhenMade(c *call.Call) *policy.Policy {
	state := o.Service()
	if !c.At.Before(state.PolicySince) || !state.LiveAt(c.At) {
		return o.policy
	}
	if r := o.gate.lastReign.Load(); r != nil && !c.At.Before(r.from) && c.At.Before(r.until) {
		return r.policy
	}
	r, err := o.reignAt(c.At)
	if err != nil {
		return o.policy
	}
	o.gate.lastReign.Store(r)
	return r.policy
}

func (o op) reignAt(t time.Time) (*reign, error) {
	latestFirst, err := o.Reader().ServiceEntries(context.Background(), service.KindPolicy, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	r := &reign{policy: noPolicy}
	for _, e := range latestFirst {
		if e.Time.After(t) {
			r.until = e.Time
			continue
		}
		r.from = e.Time
		if len(e.Body) > 0 {
			r.policy, err = o.policyAt(e.Seq)
		}
		break
	}
	return r, err
}
