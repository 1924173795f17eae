package store

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// Working returns the sessions whose agents the platform last showed at work.
func (r Reader) Working(ctx context.Context) ([]*call.Session, error) {
	return docs[call.Session](ctx, r.q, `SELECT doc FROM sessions WHERE working = 1 ORDER BY session`)
}

// AwaitingResult returns all of a session's calls that need a client and have no result.
func (r Reader) AwaitingResult(ctx context.Context, session string) ([]*call.Call, error) {
	return docs[call.Call](ctx, r.q, `SELECT doc FROM calls WHERE session = $1 AND `+duties(awaitsResult), session)
}
