package gate

import (
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/internal/policy"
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
