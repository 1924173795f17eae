package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"time"
)

// mendSearch brings the search index to what the calls' rows, which must be sound, give it.
func (s *Store) mendSearch(ctx context.Context) error {
	err := s.checkTextIndex(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		err = s.removeStraySearchRows(ctx)
	case isSearchDamage(err): // no DELETE could trust it. A search finishes the list first, so none sees it half filled.
		err = s.Update(func(tx *Tx) error {
			return tx.w.script(s.dialect.clearSearch + `INSERT INTO unindexed SELECT seq FROM calls WHERE seq > 0 ON CONFLICT DO NOTHING`)
		})
	}
	if err != nil {
		return err
	}
	return s.InSteps(ctx, func(tx *Tx) (bool, error) { return tx.indexBatch(), nil })
}

// isSearchDamage reports whether checkTextIndex found the index wrong, unreadable or gone. Any other failure may pass.
func isSearchDamage(err error) bool {
	const sqliteBadSchema, undefinedTable = 1, "42P01"
	code, state := codesOf(err)
	_, wrong := errors.AsType[*BadIndex](err)
	return wrong || errors.Is(explained(err), errDamaged) || code == sqliteBadSchema || state == undefinedTable
}

// removeStraySearchRows deletes the rows that are in no call's place.
func (s *Store) removeStraySearchRows(ctx context.Context) error {
	const rowsInAStep = 1000
	query := fmt.Sprintf(`SELECT rowid, (SELECT c.at FROM entries e JOIN calls c ON c.session = e.session AND c.id = e.key
			WHERE e.seq = search.rowid & %d AND c.seq = e.seq AND c.class <> '')
		FROM search WHERE rowid >= $1 ORDER BY rowid LIMIT %d`, int64(1<<seqBits-1), rowsInAStep)
	last := int64(math.MinInt64)
	return s.InSteps(ctx, func(tx *Tx) (more bool, err error) {
		var strays []int64
		seen := 0
		err = each(context.Background(), tx.w, query, []any{last}, func(rows *sql.Rows) error {
			var at sql.NullInt64
			err := rows.Scan(&last, &at)
			if !at.Valid || placeOf(time.UnixMicro(at.Int64), seqAt(last)) != last {
				strays = append(strays, last)
			}
			seen++
			return err
		})
		if err == nil {
			tx.replaceSearchRows(strays, nil)
		}
		return seen == rowsInAStep, err
	})
}
