package audit

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Compile makes a review without freezing it, so that a benchmark leaves a kept store as it was.
func Compile(ctx context.Context, s *store.Store, scope service.Scope) (*Review, error) {
	review := &Review{Heading: service.Heading{Scope: scope}, Draw: Draw{Size: DefaultSample}}
	return review, s.View(ctx, func(r store.Reader) error { return review.compile(ctx, r, before{}) })
}
