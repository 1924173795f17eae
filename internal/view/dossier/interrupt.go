package dossier

import (
	"context"
	"math"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/store"
)

// InterruptOf returns the first interrupt that Holdpoint sent while a call waited, if the call then
// closed unanswered. It leaves out those that the platform did not take, and returns nil for none.
func InterruptOf(ctx context.Context, r store.Reader, c *call.Call) (first *call.Instruction, err error) {
	if c.Class != call.ClosedUnanswered || (len(c.Results) == 0 && !c.Interrupted) {
		return nil, nil //nolint:nilnil // most calls have none
	}
	closed := int64(math.MaxInt64)
	if len(c.Results) > 0 {
		closed = c.Results[0].Seq
	}
	entries, err := r.EntriesOfKinds(ctx, c.Session, c.Seq, call.KindInstruction, call.KindReply)
	if err != nil {
		return nil, err
	}
	var notTaken []int64
	for _, e := range slices.Backward(entries) { // so that a reply comes before what it answers
		if e.Kind == call.KindReply {
			if reply := fold.Read[call.Reply](e.Data); reply.Outcome != call.Accepted && reply.Outcome != call.Uncertain {
				notTaken = append(notTaken, reply.Send)
			}
		} else if i := fold.Read[call.Instruction](e.Data); i.Message == "" && e.Seq < closed && !slices.Contains(notTaken, e.Seq) {
			first = &i
		}
	}
	return first, nil
}
