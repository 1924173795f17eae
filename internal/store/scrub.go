package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/holdpoint/holdpoint/internal/lib/sqlitepage"
)

// unscrubbed holds, under the empty id, the last entry of the latest erasure until Scrub has followed it.
const unscrubbed Notes[int64] = "unscrubbed"

// Unscrubbed reports whether an erasure still needs Scrub.
func (r Reader) Unscrubbed(ctx context.Context) (bool, error) {
	_, err := unscrubbed.Get(ctx, r, "")
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Scrub removes, in steps, what erasures have left in SQLite's file and its write-ahead log.
// PostgreSQL's files are its administrator's to clear.
func (s *Store) Scrub(ctx context.Context) error {
	after, err := unscrubbed.Get(ctx, s.Reader, "")
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if s.dialect == sqlite {
		for _, part := range []func(context.Context) error{s.mergeSearch, s.clearUnused, s.emptyWAL} {
			if err := part(ctx); err != nil {
				return err
			}
		}
	}
	return s.Update(func(tx *Tx) error {
		if latest := unscrubbed.In(tx, ""); latest != nil && *latest == *after {
			unscrubbed.Delete(tx, "")
		}
		return nil
	})
}

// mergeSearch merges the text index into one segment, since until then it keeps deleted terms.
func (s *Store) mergeSearch(ctx context.Context) error {
	const pages = 200
	merge := -pages // which begins a merge of all segments; a positive number goes on with it
	return s.InSteps(ctx, func(tx *Tx) (more bool, _ error) {
		changes := func() (n int64) {
			tx.fail(one(context.Background(), tx.w, `SELECT total_changes()`, nil, &n))
			return n
		}
		before := changes()
		tx.exec(`INSERT INTO search (search, rank) VALUES ('merge', $1)`, merge)
		merge = pages
		return changes()-before > 1, nil // the statement itself counts as one
	})
}

// clearUnused writes zeros over every byte of the file that holds no data. secure_delete clears only
// what is deleted under it, and not what page splits or an earlier release have left behind. It does
// keep such bytes from being handed on, behind a pass, while writes go on.
func (s *Store) clearUnused(ctx context.Context) error {
	_, err := s.clearPages(ctx, sqlitepage.File.Free)
	if errors.Is(err, sqlitepage.ErrLayout) {
		return s.vacuum(ctx)
	}
	// The end of an overflow page is found through its row, which a write may move behind the pass.
	for again := true; again && err == nil; {
		again, err = s.clearPages(ctx, sqlitepage.File.Any)
	}
	return err
}

type pageClearer func(_ sqlitepage.File, number int64) ([]sqlitepage.Page, error)

// clearPages makes one pass over the file, and reports whether it has cleared the end of an overflow page.
func (s *Store) clearPages(ctx context.Context, unusedOf pageClearer) (overflow bool, _ error) {
	var reached int64
	err := s.InSteps(ctx, func(tx *Tx) (more bool, _ error) {
		file, err := sqlitepage.Open(tx.readPage)
		if err != nil {
			return false, err
		}
		for reached < file.Pages && !tx.Spent() {
			reached++
			cleared, err := unusedOf(file, reached)
			if err != nil {
				return false, damaged(err)
			}
			for _, page := range cleared {
				overflow = overflow || page.Number != reached
				tx.exec(`UPDATE sqlite_dbpage SET data = $1 WHERE pgno = $2`, page.Data, page.Number)
			}
		}
		return reached < file.Pages, nil
	})
	return overflow, err
}

func (tx *Tx) readPage(number int64) (data []byte, _ error) {
	statement, err := tx.w.prepared(context.Background(), `SELECT data FROM sqlite_dbpage WHERE pgno = $1`)
	if err == nil { // a deadline would cost more than the read
		tx.w.advance()
		err = statement.QueryRow(number).Scan(&data)
	}
	return data, err
}

// vacuum builds the file anew, while writes wait.
func (s *Store) vacuum(ctx context.Context) error {
	w := <-s.writer // so that our own writes queue, and do not time out
	defer func() { s.writer <- w }()
	if _, err := s.db.ExecContext(ctx, `VACUUM`); err != nil {
		return fmt.Errorf("rewriting the store's file: %w", err)
	}
	return nil
}
