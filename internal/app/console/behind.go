package console

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// heldUpBy returns the first undecided call that keeps c's decision from being sent, or nil.
func heldUpBy(ctx context.Context, r store.Reader, s *call.Session, c *call.Call) (first *call.Call, err error) {
	open, err := r.AwaitingResult(ctx, s.ID)
	for _, earlier := range open {
		if earlier.HoldsUp(s, c) && (first == nil || earlier.Seq < first.Seq) {
			first = earlier
		}
	}
	return first, err
}

// approvedBehind counts the approved calls that cannot be sent until c is decided. open is its session's calls that await a result.
func approvedBehind(s *call.Session, c *call.Call, open []*call.Call) (n int) {
	for _, later := range open {
		if later.Allowed() && c.HoldsUp(s, later) {
			n++
		}
	}
	return n
}
