package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

// An answer does not wait for the search index. A transaction only lists the calls that it has changed,
// in the table unindexed. KeepIndexing works that list off in batches, and a search finishes it first.

// A batch ends at so many calls, or once their events have so many bytes.
const indexBatch, indexBatchBytes = 256, 1 << 20

// indexPause is the wait between batches while there are other writes, or nothing to do.
const indexPause = time.Second

// numbers spells integers for a query that takes them as one argument.
func numbers(all []int64) string {
	texts := make([]string, len(all))
	for i, n := range all {
		texts[i] = strconv.FormatInt(n, 10)
	}
	return "[" + strings.Join(texts, ",") + "]"
}

func (tx *Tx) listUnindexed(calls []*call.Call) {
	var seqs []int64
	for _, c := range calls {
		if c.Seq != 0 {
			seqs = append(seqs, c.Seq)
		}
	}
	if len(seqs) > 0 {
		tx.exec(`INSERT INTO unindexed `+tx.w.store.dialect.eachNumber+` WHERE true ON CONFLICT DO NOTHING`, numbers(seqs))
	}
}

// KeepIndexing keeps the search index close behind the log until ctx ends.
func (s *Store) KeepIndexing(ctx context.Context, log *slog.Logger) {
	var lastSize int64
	var failing bool
	for pause := indexPause; clock.Sleep(ctx, pause) && ctx.Err() == nil; {
		more, err := s.indexOneBatch(ctx, math.MaxInt64)
		size, sizeErr := s.Size(ctx)
		err = errors.Join(err, sizeErr)
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn("the search index is falling behind", "error", err)
		}
		pause = indexPause
		if quiet := size == lastSize; more && quiet && err == nil {
			pause = 0
		}
		lastSize, failing = size, err != nil
	}
}

// CatchUpIndex returns once the search index has all that was committed before it was called.
func (s *Store) CatchUpIndex(ctx context.Context) error {
	size, err := s.Size(Unlimited(ctx))
	for more := true; more && err == nil; {
		more, err = s.indexOneBatch(ctx, size)
	}
	return err
}

// indexOneBatch writes nothing unless a call from before a position is listed.
func (s *Store) indexOneBatch(ctx context.Context, before int64) (more bool, err error) {
	listed, err := column[int64](ctx, s.db, `SELECT seq FROM unindexed WHERE seq < $1 ORDER BY seq LIMIT 1`, before)
	if err != nil || len(listed) == 0 {
		return false, err
	}
	err = s.Update(func(tx *Tx) error {
		more = tx.indexBatch()
		return nil
	})
	return more, err
}

// unindexedCall is a line of the list. Its call is nil if the entry no longer has one.
type unindexedCall struct {
	seq   int64
	call  *call.Call
	event []byte
}

var errBatchFull = errors.New("the batch is full")

func (r Reader) nextUnindexed(ctx context.Context) (batch []unindexedCall, more bool, err error) {
	query := fmt.Sprintf(`SELECT seq, (SELECT body FROM entries e WHERE e.seq = u.seq),
			(SELECT doc FROM entries e JOIN calls c ON c.session = e.session AND c.id = e.key WHERE e.seq = u.seq)
		FROM unindexed u ORDER BY seq LIMIT %d`, indexBatch)
	size := 0
	err = each(ctx, r.q, query, nil, func(rows *sql.Rows) error {
		if size > indexBatchBytes {
			return errBatchFull
		}
		var u unindexedCall
		var raw sql.RawBytes
		err := rows.Scan(&u.seq, &u.event, &raw)
		if err == nil && len(raw) > 0 {
			err = decode(raw, &u.call)
		}
		batch, size = append(batch, u), size+len(u.event)
		return err
	})
	if errors.Is(err, errBatchFull) {
		return batch, true, nil
	}
	return batch, len(batch) == indexBatch, err
}

// indexBatch writes the rows of the first calls on the list, and reports whether there may be more.
func (tx *Tx) indexBatch() (more bool) {
	ctx, r := context.Background(), tx.Reader()
	batch, more, err := r.nextUnindexed(ctx)
	tx.fail(err)
	if tx.err != nil || len(batch) == 0 {
		return false
	}
	wanted, settings := map[int64]string{}, map[string]setting{}
	var places []int64
	for _, u := range batch {
		c := u.call
		if c == nil || c.Seq != u.seq { // its present Seq is listed too
			continue
		}
		held, err := r.placesOf(ctx, c)
		tx.fail(err)
		places = append(places, held...)
		if _, known := settings[c.Session]; !known {
			in, complete := tx.settingOf(c.Session)
			if !complete {
				return tx.err == nil
			}
			settings[c.Session] = in
		}
		if c.Class != "" {
			wanted[placeOf(c.When(), c.Seq)], err = termsOf(c, settings[c.Session], u.event)
			tx.fail(err)
		}
	}
	tx.w.requests.trim() // only now, or a long session might never be read to its end
	tx.replaceSearchRows(places, wanted)
	tx.exec(`DELETE FROM unindexed WHERE seq <= $1`, batch[len(batch)-1].seq)
	return more && tx.err == nil
}

// replaceSearchRows leaves, at some places, only the wanted rows. It spares those that are right already.
func (tx *Tx) replaceSearchRows(places []int64, wanted map[int64]string) {
	d := tx.w.store.dialect
	stored, err := Reader{q: tx.w}.searchRows(context.Background(), d, places)
	tx.fail(err)
	var outdated []int64
	for place, terms := range stored {
		if wanted[place] == terms {
			delete(wanted, place)
		} else {
			outdated = append(outdated, place)
		}
	}
	if len(outdated) > 0 {
		tx.exec(`DELETE FROM search WHERE rowid IN (`+d.eachNumber+`)`, numbers(outdated))
	}
	var rows [][]any
	for _, place := range slices.Sorted(maps.Keys(wanted)) { // out of order, SQLite would write a segment for each
		rows = append(rows, []any{place, wanted[place]})
	}
	if len(rows) > 0 {
		encoded, err := encode(rows)
		tx.fail(err)
		tx.exec(`INSERT INTO search (rowid, terms) SELECT CAST(value ->> 0 AS BIGINT), value ->> 1 FROM `+d.elements, string(encoded))
	}
}

// searchRows returns the terms at those of some places that have a row.
func (r Reader) searchRows(ctx context.Context, d *dialect, places []int64) (map[int64]string, error) {
	stored := map[int64]string{}
	query := `SELECT rowid, terms FROM search WHERE rowid IN (` + d.eachNumber + `)`
	return stored, each(ctx, r.q, query, []any{numbers(places)}, func(rows *sql.Rows) error {
		var place int64
		var terms string
		err := rows.Scan(&place, &terms)
		stored[place] = terms
		return err
	})
}

// unindex takes calls out of the search index at once. Their entries must not be erased yet.
func (tx *Tx) unindex(calls []*call.Call) {
	var places []int64
	for _, c := range calls {
		held, err := Reader{q: tx.w}.placesOf(context.Background(), c)
		tx.fail(err)
		places = append(places, held...)
	}
	tx.replaceSearchRows(places, nil)
}
