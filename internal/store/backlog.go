package store

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// Backlog is work that is not yet done.
type Backlog struct {
	Calls  int
	Oldest time.Time // zero if there is none
}

// Pending counts the calls that wait for people, and says when the oldest was attempted.
func (r Reader) Pending(ctx context.Context) (b Backlog, err error) {
	var oldest int64
	err = one(ctx, r.q, `SELECT count(*), coalesce(min(nullif(at, 0)), 0) FROM calls WHERE `+hasDuty(waiting), nil, &b.Calls, &oldest)
	if oldest != 0 {
		b.Oldest = time.UnixMicro(oldest)
	}
	return b, err
}

// Outbox counts the answers that history has yet to show, and says when the oldest was decided.
func (r Reader) Outbox(ctx context.Context) (Backlog, error) {
	calls, err := docs[call.Call](ctx, r.q, `SELECT doc FROM calls WHERE `+hasDuty(outbox))
	b := Backlog{Calls: len(calls)}
	for _, c := range calls {
		if b.Oldest.IsZero() || c.Decision.Time.Before(b.Oldest) {
			b.Oldest = c.Decision.Time
		}
	}
	return b, err
}
