package store

import (
	"context"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// AccountEntries returns the latest entries about one account and its credentials, newest first.
func (r Reader) AccountEntries(ctx context.Context, user string, limit int) ([]evidence.Entry, error) {
	return r.entries(ctx, `WHERE session = '' AND key = $1 AND kind IN ($2, $3) ORDER BY seq DESC LIMIT $4`, user, service.KindAccount, service.KindAccess, limit)
}
