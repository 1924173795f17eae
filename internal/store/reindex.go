package store

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/holdpoint/holdpoint/internal/service"
)

// revision numbers the indexes. Raise it with any change to their tables, or to what a fold makes
// of the same entries; the test of the format's fixtures fails until you do.
const revision = 4

func (s *Store) revision(ctx context.Context) (held int, err error) {
	if err := one(ctx, s.db, s.dialect.hasTable, []any{"revision"}, &held); err != nil || held == 0 {
		return 0, err
	}
	err = one(ctx, s.db, `SELECT indexes FROM revision`, nil, &held)
	return held, err
}

// upgrade rebuilds the indexes if an earlier release made them. The log stays as it is.
func (s *Store) upgrade(ctx context.Context) error {
	switch held, err := s.revision(ctx); {
	case err != nil || held == revision:
		return err
	case held > revision:
		return fmt.Errorf("a later release has rebuilt its indexes (revision %d, and this build has %d); use that release", held, revision)
	}
	slog.Info("rebuilding the indexes for this release, once; a large store takes minutes")
	if err := s.reindex(ctx, true); err != nil {
		return fmt.Errorf("rebuilding an earlier release's indexes: %w", err)
	}
	return nil
}

// remake replaces the indexes by empty ones of this revision.
func (tx *Tx) remake() {
	statements := `DROP TABLE IF EXISTS revision; DROP TABLE IF EXISTS leases;
		DROP INDEX IF EXISTS entries_by_session; DROP INDEX IF EXISTS service_entries; DROP INDEX IF EXISTS events_by_id;`
	for _, t := range tables {
		statements += `DROP TABLE IF EXISTS ` + t.name + `;`
	}
	_, err := tx.w.conn.ExecContext(context.Background(), statements+tx.w.store.dialect.indexes)
	tx.fail(err)
}

// Reindex verifies the log and rebuilds every index from it. Other writers wait meanwhile.
func (s *Store) Reindex(ctx context.Context) error { return s.reindex(ctx, false) }

func (s *Store) reindex(ctx context.Context, upgrade bool) error {
	return s.Update(func(tx *Tx) error {
		tx.flush()
		if held, err := s.revision(ctx); err != nil || upgrade && held >= revision {
			return err // or another process has done it
		}
		v, err := s.verifyHead(ctx, s.Reader)
		if err != nil {
			return err
		}
		v.Checkpoint = tx.w.tree.Checkpoint() // with the entries of updates that share this commit
		if err := (Reader{q: tx.w}).verifyLog(ctx, &v, nil); err != nil {
			return err
		}
		if upgrade {
			tx.remake()
		}
		for _, t := range tables {
			tx.exec(`DELETE FROM ` + t.name)
		}
		clear(tx.w.ledgers)
		clear(tx.used)
		tx.w.service = nil
		tx.rebuild(ctx, func(int64) {})
		// The entry moves the head, which tells other processes to drop what they remember.
		tx.Append(Record{Kind: service.KindReindex, Data: struct{}{}})
		return nil
	})
}
