package store

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

const searchTable = "search"

// searchCheck checks the rows of one session's calls.
type searchCheck struct {
	*indexCheck
	entries  []evidence.Entry // nil, or all of the session's
	requests *requests        // nil until first needed
}

func (c *searchCheck) readRequests(session string) error {
	c.requests = &requests{}
	if c.entries == nil {
		return c.r.readRequests(c.ctx, session, c.requests, math.MaxInt)
	}
	for _, e := range c.entries {
		c.requests.take(e)
	}
	return nil
}

// compare checks the rows of a part's calls. Those of a call that is listed as unindexed are
// only counted, since they are replaced before any search.
func (c *searchCheck) compare(part derived) error {
	if len(part.calls) == 0 {
		return nil
	}
	if c.requests == nil {
		if err := c.readRequests(part.session.ID); err != nil {
			return err
		}
	}
	in := setting{factsOf(part.session), c.requests}
	for calls := range slices.Chunk(part.calls, indexBatch) {
		var places []int64
		for _, k := range calls {
			held, err := c.r.placesOf(c.ctx, k)
			if err != nil {
				return err
			}
			places = append(places, held...)
		}
		stored, err := c.r.searchRows(c.ctx, c.dialect, places)
		if err != nil {
			return err
		}
		c.searchRows.Add(int64(len(stored)))
		for _, k := range calls {
			if err := c.compareRow(k, in, stored); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *searchCheck) compareRow(k *call.Call, in setting, stored map[int64]string) error {
	if k.Seq == 0 || c.unindexed[k.Seq] {
		return nil
	}
	want := map[int64]string{}
	if k.Class != "" {
		event, err := c.entry(k.Seq)
		if err != nil {
			return err
		}
		want[placeOf(k.When(), k.Seq)], err = termsOf(k, in, event.Body)
		if err != nil {
			return err
		}
	}
	places, err := c.r.placesOf(c.ctx, k)
	if slices.ContainsFunc(places, func(place int64) bool { return stored[place] != want[place] }) {
		return &BadIndex{searchTable, k.Session, k.ID, "is missing, or has other terms"}
	}
	return err
}

func (c *searchCheck) entry(seq int64) (evidence.Entry, error) {
	i, found := slices.BinarySearchFunc(c.entries, seq, func(e evidence.Entry, seq int64) int { return int(e.Seq - seq) })
	if found {
		return c.entries[i], nil
	}
	return c.r.Entry(c.ctx, seq)
}

func (r Reader) unindexedCalls(ctx context.Context) (map[int64]bool, error) {
	seqs, err := column[int64](ctx, r.q, `SELECT seq FROM unindexed`)
	listed := map[int64]bool{}
	for _, seq := range seqs {
		listed[seq] = true
	}
	return listed, err
}

// searchDone checks that there are no other rows.
func (c *indexCheck) searchDone() error {
	var rows int64
	if err := one(c.ctx, c.r.q, `SELECT count(*) FROM search`, nil, &rows); err != nil {
		return err
	}
	if others := rows - c.searchRows.Load(); others != 0 {
		return &BadIndex{Table: searchTable, ID: fmt.Sprint(others, " in all"), Problem: "is not in the log"}
	}
	return nil
}

// checkTextIndex checks that the database's text index agrees with the rows. Any state of the log will do for that.
func (s *Store) checkTextIndex(ctx context.Context) error {
	ctx = asLongJob(ctx)
	return s.View(ctx, func(r Reader) error {
		// Until the table is read, SQLite goes by what this connection last saw of the index, and finds it damaged.
		if _, err := column[int64](ctx, r.q, `SELECT rowid FROM search LIMIT 1`); err != nil {
			return err
		}
		var finding string
		if err := one(ctx, r.q, s.dialect.checkSearch, nil, &finding); err != nil || finding == "ok" {
			return err
		}
		return &BadIndex{Table: searchTable, ID: "of some call", Problem: "is not found by its terms"}
	})
}
