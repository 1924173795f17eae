package store

import (
	"context"
	"errors"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// These queries choose what a pack holds.

// EntryRange returns the shortest run of the first size entries that has all that were recorded in p.
// It passes over the entries before and after it.
func (r Reader) EntryRange(ctx context.Context, p period.Period, size int64) (first, end int64, err error) {
	from, until := bounds(p)
	const selectFirst = `SELECT seq FROM entries WHERE seq < $1 AND time >= $2 ORDER BY seq LIMIT 1`
	const selectEnd = `SELECT seq + 1 FROM entries WHERE seq >= $1 AND seq < $2 AND time < $3 ORDER BY seq DESC LIMIT 1`
	first = size
	err = one(asLongJob(ctx), r.q, selectFirst, []any{size, from}, &first)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return 0, 0, err
	}
	end = first
	err = one(asLongJob(ctx), r.q, selectEnd, []any{first, size, until}, &end)
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return first, end, err
}

// SessionsTouching lists, in order, the sessions that have a call in p or an entry from first up to end.
func (r Reader) SessionsTouching(ctx context.Context, p period.Period, first, end int64) ([]string, error) {
	from, until := bounds(p)
	return column[string](asLongJob(ctx), r.q, `SELECT session FROM entries WHERE seq >= $1 AND seq < $2 AND session <> ''
		UNION SELECT session FROM calls WHERE at >= $3 AND at < $4 ORDER BY 1`, first, end, from, until)
}

// CallKeysOn returns the calls on a record.
func (r Reader) CallKeysOn(ctx context.Context, record string) (map[CallKey]bool, error) {
	return r.callKeys(ctx, linked+` AND record = $1 AND class <> ''`, record)
}

// CountEntries returns how many entries a session has before a Seq.
func (r Reader) CountEntries(ctx context.Context, session string, before int64) (n int64, err error) {
	err = one(ctx, r.q, `SELECT count(*) FROM entries WHERE session = $1 AND seq < $2`, []any{session, before}, &n)
	return n, err
}

// RecordsEndingIn returns a call on each record whose name ends in id, in any case.
func (r Reader) RecordsEndingIn(ctx context.Context, id string) ([]*call.Call, error) {
	return docs[call.Call](ctx, r.q, `SELECT doc FROM calls WHERE (session, id) IN (
		SELECT session, min(id) FROM calls WHERE `+linked+`
		AND substr(named, CAST(length(named) - length($1) + 1 AS INT)) = $1 GROUP BY record, session)`,
		" "+strings.ToLower(id))
}
