package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/sqlitepage"
)

// unscrubbed holds, under the empty id, the last entry of the latest erasure until Scrub has followed it.
const unscrubbed Notes[int64] = "unscrubbed"

// Unscrubbed reports whether an erasure still needs Scrub.
func (r Reader) Unscrubbed(ctx context.Context) (bool, error) {
	return unscrubbed.Has(ctx, r, "")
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
// what is deleted under it, and not what page splits or an earlier release have left behind.
func (s *Store) clearUnused(ctx context.Context) error {
	gap, err := s.sweep(ctx)
	switch {
	case errors.Is(err, sqlitepage.ErrLayout):
		return s.vacuum(ctx)
	case err != nil, !gap:
		return err
	}
	// An open read makes the write-ahead log grow, so it is kept for a sweep that has little to write.
	return s.View(ctx, func(r Reader) error {
		if _, err := r.Size(ctx); err != nil { // which opens the read
			return err
		}
		_, err := s.sweep(ctx)
		return err
	})
}

// sweep goes over the file once, and reports whether a write may have gone unseen.
func (s *Store) sweep(ctx context.Context) (gap bool, _ error) {
	wal, err := os.Open(s.walPath()) // SQLite has no lock on this file, which closing it would drop
	if err != nil {
		return false, err
	}
	defer wal.Close()
	var sweep sqlitepage.Sweep
	run := func(checked bool) (needsCheck bool, _ error) {
		err := s.InSteps(ctx, func(tx *Tx) (more bool, _ error) {
			file, err := sqlitepage.Open(tx.readPage)
			if err != nil {
				return false, err
			}
			more, err = sweep.Step(file, wal, func() bool { return !tx.Spent() }, func(pages []sqlitepage.Page) bool {
				needsCheck = !checked && slices.ContainsFunc(pages, func(p sqlitepage.Page) bool { return p.Hearsay })
				if !needsCheck {
					tx.writePages(pages)
				}
				return !needsCheck
			})
			return more && !needsCheck, err
		})
		return needsCheck, explained(err)
	}
	needsCheck, err := run(false)
	if err != nil || !needsCheck {
		return sweep.Gap, err
	}
	if err := s.checkLinks(ctx); err != nil {
		return false, err
	}
	_, err = run(true)
	return sweep.Gap, err
}

// checkLinks has SQLite check that each page has one use. That is slow, and under secure_delete it is seldom needed.
func (s *Store) checkLinks(ctx context.Context) error {
	var finding string
	if err := one(asLongJob(ctx), s.db, `SELECT * FROM pragma_quick_check LIMIT 1`, nil, &finding); err != nil {
		return err
	}
	// Findings about pages come first, under this heading. Those about rows or the text index are no danger here.
	if pages, found := strings.CutPrefix(finding, "*** in database main ***\n"); found {
		first, _, _ := strings.Cut(pages, "\n")
		return damaged(errors.New(first))
	}
	return nil
}

func (tx *Tx) writePages(pages []sqlitepage.Page) {
	for _, page := range pages {
		tx.exec(`UPDATE sqlite_dbpage SET data = $1 WHERE pgno = $2`, page.Data, page.Number)
	}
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
