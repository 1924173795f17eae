package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// revision numbers the indexes. Raise it with any change to their tables, or to what a fold makes
// of the same entries; the test of the format's fixtures fails until you do.
const revision = 5

func (s *Store) revision(ctx context.Context, q queryer) (held int, err error) {
	if err := one(ctx, q, s.dialect.hasTable, []any{"revision"}, &held); err != nil || held == 0 {
		return 0, err
	}
	err = one(ctx, q, `SELECT indexes FROM revision`, nil, &held)
	return held, err
}

func otherRevision(held int) error {
	if held > revision {
		return fmt.Errorf("a later release has rebuilt the indexes (revision %d, and this build has %d); use that release", held, revision)
	}
	return fmt.Errorf("the store's indexes have changed under this process (revision %d, and this build has %d); restart it", held, revision)
}

var errEarlierServer = errors.New("an earlier release is running on this store, and this one would rebuild the indexes under it; " +
	"stop that server and all its replicas first, or use its release for this command")

// upgrade rebuilds the indexes if an earlier release made them. The log stays as it is.
func (s *Store) upgrade(ctx context.Context) error {
	switch held, err := s.revision(ctx, s.db); {
	case err != nil || held == revision:
		return err
	case held > revision:
		return otherRevision(held)
	}
	if err := s.checkNoServer(ctx); err != nil {
		return err
	}
	if !s.Replicated() {
		lock, err := s.LockSender(ctx)
		if errors.Is(err, ErrLocked) {
			return errEarlierServer
		}
		if err != nil {
			return err
		}
		defer lock.Release()
	}
	w := <-s.writer
	defer func() { s.writer <- w }()
	err := w.transact(w.lockLog, func(tx *Tx) error { return tx.do(func(tx *Tx) error { return tx.upgrade(ctx) }) })
	if err != nil {
		return fmt.Errorf("rebuilding an earlier release's indexes: %w", err)
	}
	return nil
}

// checkNoServer fails if a process that has had a lease is connected, be it frozen. It gives
// replicas time to come back from an outage of the database.
func (s *Store) checkNoServer(ctx context.Context) error {
	var tables int
	if err := one(ctx, s.db, s.dialect.hasTable, []any{"leases"}, &tables); err != nil || tables == 0 {
		return err
	}
	if _, err := s.AwaitReplicas(ctx); err != nil {
		return err
	}
	var earlier bool
	err := one(ctx, s.db, `SELECT EXISTS (SELECT FROM leases WHERE `+connected+`)`, nil, &earlier)
	if err != nil || !earlier {
		return err
	}
	if held, err := s.revision(ctx, s.db); err != nil || held == revision { // it is of this release, and was quicker
		return err
	}
	return errEarlierServer
}

func (tx *Tx) upgrade(ctx context.Context) error {
	held, err := tx.w.store.revision(ctx, tx.w)
	if err != nil || held >= revision { // another process has done it
		return err
	}
	slog.Info("rebuilding the indexes for this release, once; a large store takes minutes")
	return tx.reindex(ctx, true)
}

// remake replaces the indexes by empty ones of this revision.
func (tx *Tx) remake() {
	statements := `DROP TABLE IF EXISTS revision; DROP TABLE IF EXISTS leases; DROP INDEX IF EXISTS signings_by_time;
		DROP INDEX IF EXISTS entries_by_session; DROP INDEX IF EXISTS service_entries; DROP INDEX IF EXISTS events_by_id;`
	for _, t := range tables {
		statements += `DROP TABLE IF EXISTS ` + t.name + `;`
	}
	tx.fail(tx.w.script(statements + tx.w.store.dialect.indexes))
}

// Reindex verifies the log and rebuilds every index from it. Other writers wait meanwhile.
func (s *Store) Reindex(ctx context.Context) error {
	return s.alone(func(tx *Tx) error { return tx.reindex(ctx, false) })
}

func (tx *Tx) reindex(ctx context.Context, remake bool) error {
	tx.takeLong()
	r := Reader{q: tx.w}
	v, err := tx.w.store.verifyHead(ctx, r)
	if err != nil {
		return err
	}
	if err := r.verifyLog(ctx, &v, nil); err != nil {
		return err
	}
	if remake {
		tx.remake()
	}
	for _, t := range tables {
		tx.exec(`DELETE FROM ` + t.name)
	}
	tx.rebuild(ctx, func(int64) {})
	// The entry moves the head, which tells other processes to drop what they remember.
	tx.Append(Record{Kind: service.KindReindex, Data: struct{}{}})
	return nil
}
