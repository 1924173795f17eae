package identity

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// ReadingAs returns a context in which the store shows only what an account may read.
func (s *Service) ReadingAs(ctx context.Context, a *service.Account) context.Context {
	return s.store.Within(ctx, a.Reach(s.store.Now()))
}
