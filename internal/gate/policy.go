package gate

import (
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/internal/policy"
)

// Policy returns the policy that the log says is in force, which is policy.None() if there is none.
func (g *Gate) Policy(ctx context.Context) (*policy.Policy, error) {
	state, err := g.store.Service(ctx)
	if err != nil {
		return nil, err
	}
	if state.Policy == "" || state.Policy == noPolicy.Version() {
		return noPolicy, nil
	}
	if p := g.policy.Load(); p != nil && p.Version() == state.Policy {
		return p, nil
	}
	entry, err := g.store.Entry(ctx, state.PolicyEntry)
	if err != nil {
		return nil, err
	}
	return policy.Parse(fmt.Sprintf("the policy in entry %d", entry.Seq), entry.Body)
}
