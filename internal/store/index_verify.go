package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/holdpoint/holdpoint/evidence"
)

// BadIndex is an index row that the log does not support.
type BadIndex struct{ Table, Session, ID, Problem string }

func (e *BadIndex) Error() string {
	row := strings.Trim(e.Session+"/"+e.ID, "/")
	return fmt.Sprintf("the %s index disagrees with the log: the row %q %s; holdpoint reindex rebuilds the indexes",
		e.Table, row, e.Problem)
}

// maxBuffered bounds the bytes of entries that wait for their sessions to end. At that size they are
// all dropped, and those sessions are read a second time.
const maxBuffered = 16 << 20

// maxFolding does the same for the sessions that have ended, and lets in at least three.
const maxFolding = 6 << 20

// indexCheck follows a pass over the log. When a session's last entry has gone by, it folds the
// session on another core and compares its rows.
type indexCheck struct {
	r        Reader
	dialect  *dialect
	found    *damage // nil if damage is a failure
	ctx      context.Context
	extents  map[string]extent // of the sessions that have yet to end, by the database's own index
	unlisted error             // for the first entry that is in none of them

	seqs          map[string]hash.Hash // the numbers of each session's entries so far, each after a space
	buffered      map[string][]evidence.Entry
	bufferedBytes int
	scratch       []byte

	folding  *semaphore.Weighted
	group    errgroup.Group
	failed   atomic.Bool
	compared atomic.Int64

	unindexed  map[int64]bool // by a call's Seq
	searchRows atomic.Int64   // that belong to a call
}

func (r Reader) checkIndexes(ctx context.Context, d *dialect) (_ *indexCheck, err error) {
	c := &indexCheck{
		r: r, ctx: ctx, extents: map[string]extent{}, seqs: map[string]hash.Hash{}, buffered: map[string][]evidence.Entry{},
		dialect: d, folding: semaphore.NewWeighted(maxFolding),
	}
	c.unindexed, err = r.unindexedCalls(ctx)
	if err != nil {
		return nil, err
	}
	extents, err := r.extents(ctx)
	for _, x := range extents {
		c.extents[x.session] = x
	}
	return c, err
}

// take is given the log's next entry.
func (c *indexCheck) take(e evidence.Entry) {
	if c.bufferedBytes > maxBuffered {
		c.buffered, c.bufferedBytes = map[string][]evidence.Entry{}, 0
	}
	x, listed := c.extents[e.Session]
	if !listed {
		c.unlisted = cmp.Or(c.unlisted, sessionIndexError(e.Session))
		return
	}
	if earlier := c.buffered[e.Session]; earlier != nil || e.Seq == x.first {
		c.buffered[e.Session] = append(earlier, e)
		c.bufferedBytes += weight(e)
	}
	if c.seqs[e.Session] == nil {
		c.seqs[e.Session] = sha256.New()
	}
	c.scratch = strconv.AppendInt(append(c.scratch[:0], ' '), e.Seq, 10)
	c.seqs[e.Session].Write(c.scratch)
	if e.Seq == x.last && !c.failed.Load() {
		c.compareInBackground(e.Session)
	}
}

// compareInBackground is called when a session's last entry has gone by.
func (c *indexCheck) compareInBackground(session string) {
	entries, seqs, size := c.buffered[session], c.seqs[session].Sum(nil), 0
	for _, e := range entries {
		size += weight(e)
	}
	delete(c.buffered, session)
	delete(c.seqs, session)
	delete(c.extents, session)
	c.bufferedBytes -= size
	room := int64(min(max(cmp.Or(size, maxFolding), 64<<10), maxFolding/3))
	err := c.folding.Acquire(c.ctx, room)
	c.group.Go(func() error {
		if err != nil {
			return err
		}
		defer c.folding.Release(room)
		return c.compareSession(session, seqs, entries)
	})
}

func (c *indexCheck) compareSession(id string, seqs []byte, entries []evidence.Entry) error {
	var indexed []byte
	const query = `SELECT ' ' || string_agg(CAST(seq AS TEXT), ' ') FROM (SELECT seq FROM entries WHERE session = $1 ORDER BY seq) s`
	err := one(c.ctx, c.r.q, query, []any{id}, &indexed)
	if err == nil && sha256.Sum256(indexed) != [sha256.Size]byte(seqs) {
		err = sessionIndexError(id)
	}
	if err == nil {
		err = c.found.inSession(id, c.compareDerived(id, entries))
	}
	if err != nil {
		c.failed.Store(true)
	}
	return err
}

// compareDerived compares a session's rows with those that follow from its entries, which are all given or none.
func (c *indexCheck) compareDerived(session string, entries []evidence.Entry) error {
	search := searchCheck{indexCheck: c, entries: entries}
	counts, parts := map[*table]int{}, 0
	for part, err := range c.r.deriveSession(c.ctx, session, entries) {
		parts++
		whole := part.last && parts == 1
		for i := 0; err == nil && i < len(tables); i++ {
			want := rowsIn(tables[i], part.rows)
			counts[tables[i]] += len(want)
			err = c.compare(tables[i], session, want, whole)
		}
		if err == nil {
			err = search.compare(part)
		}
		if err != nil {
			return err
		}
		c.compared.Add(int64(len(part.rows)))
	}
	if parts == 1 {
		return nil
	}
	return c.compareCounts(session, counts)
}

// compareCounts checks that a session which was compared in parts has no other rows.
func (c *indexCheck) compareCounts(session string, want map[*table]int) error {
	for _, t := range tables {
		var got int
		if err := one(c.ctx, c.r.q, `SELECT count(*) FROM `+t.name+` WHERE session = $1`, []any{session}, &got); err != nil {
			return err
		}
		if got != want[t] {
			return &BadIndex{t.name, session, fmt.Sprint(got-want[t], " in all"), "is not in the log"}
		}
	}
	return nil
}

func sessionIndexError(session string) error {
	return fmt.Errorf("the database's own index does not find the entries of the session %q as the log has them; "+
		"rebuild it with REINDEX in SQL", session)
}

// done returns the number of rows that were compared, once it has found that there are no others.
func (c *indexCheck) done() (int, error) {
	if err := cmp.Or(c.unlisted, c.group.Wait()); err != nil {
		return 0, err
	}
	if len(c.extents) > 0 {
		return 0, sessionIndexError(slices.Min(slices.Collect(maps.Keys(c.extents))))
	}
	return int(c.compared.Load()), c.found.inNoSession(c.checkNoOtherRows())
}

func (c *indexCheck) checkNoOtherRows() error {
	for _, t := range tables {
		orphan := &BadIndex{Table: t.name, Problem: "belongs to a session that the log does not hold"}
		query := everySession(t.name) + ` SELECT session, (SELECT min(id) FROM ` + t.name + ` WHERE session = s.session) FROM every s
			WHERE NOT EXISTS (SELECT 1 FROM entries WHERE session = s.session) LIMIT 1`
		err := one(c.ctx, c.r.q, query, nil, &orphan.Session, &orphan.ID)
		if err == nil {
			return orphan
		}
		if !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return c.searchDone()
}

// rowsIn returns the columns of t's rows, from the id on, by their ids.
func rowsIn(t *table, rows []row) map[string][]any {
	found := map[string][]any{}
	for _, row := range rows {
		if row.table == t {
			found[row.values[1].(string)] = row.values[1:]
		}
	}
	return found
}

// compare checks that t has the wanted rows of a session and, if that is the whole of it, no others.
func (c *indexCheck) compare(t *table, session string, want map[string][]any, whole bool) error {
	where, args := `session = $1`, []any{session}
	if !whole {
		if len(want) == 0 {
			return nil
		}
		var ids [][]string
		for id := range want {
			ids = append(ids, []string{id})
		}
		encoded, err := encode(ids)
		if err != nil {
			return err
		}
		where, args = `session = $2 AND id IN (SELECT value ->> 0 FROM `+c.dialect.elements+`)`, []any{string(encoded), session}
	}
	columns := t.columns[1:]
	got, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range got {
		into[i] = &got[i]
	}
	query := `SELECT ` + strings.Join(columns, ", ") + ` FROM ` + t.name + ` WHERE ` + where
	err := each(c.ctx, c.r.q, query, args, func(rows *sql.Rows) error {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		id := fmt.Sprint(got[0])
		if want[id] == nil {
			return &BadIndex{t.name, session, id, "is not in the log"}
		}
		for i, value := range want[id] {
			if !same(got[i], value) {
				return &BadIndex{t.name, session, id, "has another " + columns[i]}
			}
		}
		delete(want, id)
		return nil
	})
	if err == nil && len(want) > 0 {
		return &BadIndex{t.name, session, slices.Min(slices.Collect(maps.Keys(want))), "is missing"}
	}
	return err
}

// same reports whether two columns have the same type and the same value.
func same(a, b any) bool {
	if a, ok := a.([]byte); ok {
		b, ok := b.([]byte)
		return ok && bytes.Equal(a, b)
	}
	return a == b
}
