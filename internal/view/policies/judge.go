package policies

import (
	"context"
	"errors"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Judge returns the policy that gave v. It is no policy at all if this build cannot read that one.
func Judge(ctx context.Context, r store.Reader, v *call.Verdict) (*policy.Policy, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return nil, err
	}
	if state.Policy == v.Policy {
		return InForce(ctx, r, state)
	}
	entry, err := r.LatestServiceEntry(ctx, service.KindPolicy, v.Policy)
	if errors.Is(err, store.ErrNotFound) {
		return policy.None(), nil
	}
	if err != nil {
		return nil, err
	}
	if earlier, err := At(ctx, r, entry.Seq); err == nil {
		return earlier, nil
	}
	return policy.None(), nil
}
