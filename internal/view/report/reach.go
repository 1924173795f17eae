package report

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/store"
)

// withinReach keeps the query of a reader with a limited reach to one of their workflows: the first,
// unless it names another. That is limit enough, so the returned context has none.
func (q Query) withinReach(ctx context.Context) (context.Context, Query, error) {
	reach := store.ReachOf(ctx)
	if q.Workflow == "" && len(reach.Workflows) > 0 {
		q.Workflow = reach.Workflows[0]
	}
	if !reach.Has(q.Workflow) {
		return ctx, q, store.ErrNotFound
	}
	return store.Unlimited(ctx), q, nil
}
