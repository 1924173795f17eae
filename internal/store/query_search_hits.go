package store

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// stretch is some hits that follow each other.
type stretch struct {
	hits        int
	first, last int64 // their places
}

// hits returns the places of a page of the rows that w selects, and how many rows there are.
func (r Reader) hits(ctx context.Context, d *dialect, w where, page Page) (places []int64, total int, err error) {
	if _, err := column[string](ctx, r.q, d.tuneSearch); err != nil {
		return nil, 0, err
	}
	within, part := stretch{first: -math.MaxInt64, last: math.MaxInt64}, Page{Offset: page.Offset, Limit: page.limit() + 1}
	if page.Cursor != nil && page.Cursor.Seq != 0 {
		within.last, part.Offset = page.Cursor.Rank-1, 0
	}
	key := `rowid`
	if !page.Uncounted {
		stretches, err := r.countHits(ctx, d, w)
		if err != nil {
			return nil, 0, err
		}
		for _, s := range stretches {
			total += s.hits
		}
		within, part = closeIn(stretches, within, part)
		key = d.countedKey
	}
	const format = `SELECT rowid FROM search WHERE %s AND rowid >= %d AND rowid <= %d ORDER BY %s DESC%s`
	places, err = column[int64](ctx, r.q, fmt.Sprintf(format, w.clause(), within.first, within.last, key, part.clause()), w.args...)
	more := len(places) > page.limit()
	places = places[:min(len(places), page.limit())]
	if page.Cursor != nil {
		page.Cursor.More = more
		if n := len(places); n > 0 {
			page.Cursor.Rank, page.Cursor.Seq = places[n-1], seqAt(places[n-1])
		}
	}
	return places, total, err
}

// countHits returns all the hits in stretches, latest first.
func (r Reader) countHits(ctx context.Context, d *dialect, w where) (all []stretch, err error) {
	err = each(ctx, r.q, fmt.Sprintf(d.countHits, w.clause()), w.args, func(rows *sql.Rows) error {
		var s stretch
		err := rows.Scan(&s.hits, &s.first, &s.last)
		all = append(all, s)
		return err
	})
	return all, err
}

// closeIn narrows a range of places to the stretches that hold a page, so that a deep page costs no more than the first.
func closeIn(stretches []stretch, within stretch, page Page) (stretch, Page) {
	end, covered := within.last, 0
	for _, s := range stretches {
		switch {
		case s.last > end: // a cursor has passed it, or some of it
			continue
		case covered == 0 && page.Offset >= s.hits:
			within.last, page.Offset = s.first-1, page.Offset-s.hits
		case covered < page.Offset+page.Limit:
			within.first, covered = s.first, covered+s.hits
		}
	}
	return within, page
}

func seqAt(place int64) int64 { return place & (1<<seqBits - 1) }

// callsAtPlaces leaves out a call that has ceased to count since it was indexed.
func (r Reader) callsAtPlaces(ctx context.Context, d *dialect, places []int64) (calls []*call.Call, err error) {
	seqs := make([]int64, len(places))
	for i, place := range places {
		seqs[i] = seqAt(place)
	}
	bySeq := map[int64]*call.Call{}
	query := `SELECT (SELECT doc FROM calls c WHERE c.session = e.session AND c.id = e.key)
		FROM entries e WHERE seq IN (` + d.eachNumber + `)`
	err = each(ctx, r.q, query, []any{numbers(seqs)}, func(rows *sql.Rows) error {
		var raw sql.RawBytes
		c := new(call.Call)
		if err := rows.Scan(&raw); err != nil {
			return err
		}
		err := decode(raw, c)
		bySeq[c.Seq] = c
		return err
	})
	for _, seq := range seqs {
		if c := bySeq[seq]; c != nil && c.Class != "" {
			calls = append(calls, c)
		}
	}
	return calls, err
}
