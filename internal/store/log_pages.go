package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"math"

	"github.com/holdpoint/holdpoint/evidence"
)

// A page of entries ends at either of these.
const pageSize, pageBytes = 256, 2 << 20

// storedEntry is an entry with the hashes that were written beside it.
type storedEntry struct {
	evidence.Entry
	hashes []byte
}

// weight is about what an entry takes in memory.
func weight(e evidence.Entry) int { return 256 + len(e.Data) + len(e.Body) }

var errPageFull = errors.New("the page is full")

// eachPage visits in order the entries that meet a condition, whose placeholders begin at $3. No
// query is open during a visit.
func (r Reader) eachPage(ctx context.Context, visit func([]storedEntry) error, condition string, args ...any) error {
	return r.eachPageFrom(ctx, math.MinInt64, visit, condition, args...)
}

func (r Reader) eachPageFrom(ctx context.Context, from int64, visit func([]storedEntry) error, condition string, args ...any) error {
	var hashes sql.RawBytes
	scan := entryScanner(&hashes)
	query := `SELECT ` + entryColumns + `, hashes FROM entries WHERE seq >= $1 ` + condition + ` ORDER BY seq LIMIT $2`
	for limit := pageSize; ; {
		page, size := make([]storedEntry, 0, limit), 0
		readErr := each(ctx, r.q, query, append([]any{from, limit}, args...), func(rows *sql.Rows) error {
			e, err := scan(rows)
			if err != nil && ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil {
				return &evidence.BadEntry{Seq: e.Seq, Problem: "cannot be read: " + err.Error()}
			}
			page = append(page, storedEntry{e, bytes.Clone(hashes)})
			size += weight(e)
			if size > pageBytes {
				return errPageFull
			}
			return nil
		})
		if err := visit(page); err != nil {
			return err
		}
		switch {
		case errors.Is(readErr, errPageFull):
			limit = len(page) // so that a server does not send again what has no room
		case readErr != nil, len(page) < limit:
			return readErr
		default:
			limit = min(2*limit, pageSize)
		}
		from = page[len(page)-1].Seq + 1
	}
}

// EachEntry visits, in order, those of a session's entries that come before a Seq. visit may read the store.
func (r Reader) EachEntry(ctx context.Context, session string, before int64, visit func(evidence.Entry) error) error {
	return r.eachPage(ctx, oneByOne(visit), `AND session = $3 AND seq < $4`, session, before)
}

// EachEntryBetween visits, in order, the entries of some kinds from one Seq until before another.
// visit may read the store.
func (r Reader) EachEntryBetween(ctx context.Context, from, before int64, kinds []string, visit func(evidence.Entry) error) error {
	in, args := kindIn(kinds, 3, before)
	return r.eachPageFrom(ctx, from, oneByOne(visit), `AND seq < $3 AND `+in, args...)
}

// EachLeafBetween is EachEntryBetween for every kind, with the stored hash of each entry's leaf.
func (r Reader) EachLeafBetween(ctx context.Context, from, before int64, visit func(evidence.Entry, evidence.Hash) error) error {
	return r.eachPageFrom(ctx, from, func(page []storedEntry) error {
		for _, e := range page {
			leaf, err := storedRoot(e.Seq, e.hashes, 0)
			if err == nil {
				err = visit(e.Entry, leaf)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, `AND seq < $3`, before)
}

func oneByOne(visit func(evidence.Entry) error) func([]storedEntry) error {
	return func(page []storedEntry) (err error) {
		for i := 0; err == nil && i < len(page); i++ {
			err = visit(page[i].Entry)
		}
		return err
	}
}
