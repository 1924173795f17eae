package store

import (
	"context"
	"math"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/service"
)

// sessionIDs lists the sessions as they began, so that those whose entries share pages are read together.
func (r Reader) sessionIDs(ctx context.Context) ([]string, error) {
	return column[string](ctx, r.q, `SELECT session FROM entries GROUP BY session ORDER BY min(seq)`)
}

// deriveSession folds a session again, and returns its rows.
func (r Reader) deriveSession(ctx context.Context, session string) ([]row, error) {
	if session == "" {
		var state service.State
		if err := r.EachEntry(ctx, "", math.MaxInt64, state.Apply); err != nil {
			return nil, err
		}
		return serviceRows(&state)
	}
	changes, err := r.replay(ctx, session, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	return sessionRows(changes)
}

// replay folds those of a session's entries that come before a Seq.
func (r Reader) replay(ctx context.Context, session string, before int64) (call.Changes, error) {
	ledger := call.Replay(session, func(seq int64) (evidence.Entry, error) { return r.Entry(ctx, seq) })
	if err := r.eachAt(ctx, session, before, ledger.Apply); err != nil {
		return call.Changes{}, err
	}
	return ledger.Flush()
}

// EachEntry visits those entries, in order. It reads a page at a time, so that visit may read the store.
func (r Reader) EachEntry(ctx context.Context, session string, before int64, visit func(evidence.Entry) error) error {
	const pageSize = 256
	for from, more := int64(0), true; more; {
		entries, err := r.Entries(ctx, session, from, pageSize)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if e.Seq >= before {
				return nil
			}
			if err := visit(e); err != nil {
				return err
			}
			from = e.Seq + 1
		}
		if more = len(entries) == pageSize; r.folded != nil {
			r.folded.Add(int64(len(entries)))
		}
	}
	return nil
}
