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

// Unsent returns the calls in the outbox whose answers have not left.
func (r Reader) Unsent(ctx context.Context) (map[CallKey]bool, error) {
	return r.callKeys(ctx, hasDuty(outbox)+` AND state = $1`, string(call.StateDecided))
}

// Awaiting lists the sessions that have a call in the queue or in the outbox.
func (r Reader) Awaiting(ctx context.Context) ([]string, error) {
	return r.sessionsWith(ctx, dutyUpTo(waiting))
}

// TimersDue returns the calls whose timers have run out.
func (r Reader) TimersDue(ctx context.Context, now time.Time) (map[CallKey]bool, error) {
	return r.callKeys(ctx, `timer > 0 AND timer <= $1`, now.UnixMicro())
}

// Working returns the sessions whose agents the platform last showed at work.
func (r Reader) Working(ctx context.Context) ([]*call.Session, error) {
	return docs[call.Session](ctx, r.q, `SELECT doc FROM sessions WHERE working = 1 ORDER BY session`)
}

// AwaitingResult returns all of a session's calls that need a client and have no result.
func (r Reader) AwaitingResult(ctx context.Context, session string) ([]*call.Call, error) {
	return docs[call.Call](ctx, r.q, `SELECT doc FROM calls WHERE session = $1 AND `+dutyUpTo(awaitsResult), session)
}

// AwaitingRequest returns the latest of the calls that a request at the gateway could be for.
func (r Reader) AwaitingRequest(ctx context.Context, requestKey string) ([]*call.Call, error) {
	const query = `SELECT doc FROM calls WHERE request <> '' AND request = $1 ORDER BY seq DESC LIMIT 100`
	return docs[call.Call](ctx, r.q, query, requestKey)
}

// WaitingCalls returns the whole queue, most urgent first.
func (r Reader) WaitingCalls(ctx context.Context) ([]*call.Call, error) {
	return docs[call.Call](ctx, r.q, `SELECT doc FROM calls WHERE `+hasDuty(waiting)+` ORDER BY urgency, seq`)
}
