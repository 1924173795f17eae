package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// revision numbers the indexes. Raise it with any change to their tables, or to what a fold makes
// of the same entries. A test in dev/formats notices a change to the rows about sessions.
const revision = 10

// indexRevision returns the revision of the indexes that q sees. It is 0 for those from before there were revisions.
func (s *Store) indexRevision(ctx context.Context, q queryer) (found int, err error) {
	if exists, err := s.hasTable(ctx, q, "revision"); err != nil || !exists {
		return 0, err
	}
	err = one(ctx, q, `SELECT indexes FROM revision`, nil, &found)
	return found, err
}

func otherRevision(found int) error {
	versions := fmt.Sprintf("revision %d, and this build has %d", found, revision)
	if found > revision {
		return fmt.Errorf("a later release has rebuilt the indexes (%s); use that release", versions)
	}
	return fmt.Errorf("the store's indexes have changed under this process (%s); restart it", versions)
}

var errEarlierServer = errors.New("an earlier release is running on this store, and this one would rebuild the indexes under it; " +
	"stop that server and all its replicas first, or use its release for this command")

// upgrade rebuilds the indexes if an earlier release made them. The log stays as it is.
func (s *Store) upgrade(ctx context.Context) error {
	found, err := s.indexRevision(ctx, s.db)
	if err != nil || found == revision {
		return err
	}
	if found > revision {
		return otherRevision(found)
	}
	if s.readOnly {
		return errors.New("an earlier release made this store's indexes, and this user cannot rebuild them; " +
			"copy the data folder to a place where you can write, or use that release")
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
	err = w.transact(w.lockLog, func(tx *Tx) error { return tx.runJob(func(tx *Tx) error { return tx.upgrade(ctx) }) })
	if err != nil {
		return fmt.Errorf("rebuilding an earlier release's indexes: %w", err)
	}
	return nil
}

// checkNoServer fails if a process that has had a lease is connected, be it frozen. It gives
// replicas time to come back from an outage of the database.
func (s *Store) checkNoServer(ctx context.Context) error {
	if exists, err := s.hasTable(ctx, s.db, "leases"); err != nil || !exists {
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
	if found, err := s.indexRevision(ctx, s.db); err != nil || found == revision { // it is of this release, and was quicker
		return err
	}
	return errEarlierServer
}

func (tx *Tx) upgrade(ctx context.Context) error {
	found, err := tx.w.store.indexRevision(ctx, tx.w)
	if err != nil || found >= revision { // another process has done it
		return err
	}
	slog.Info("rebuilding the indexes for this release, once; a large store takes minutes")
	tx.takeLong()
	r := Reader{q: tx.w}
	v, err := tx.w.store.verifyHead(ctx, r)
	if err != nil {
		return err
	}
	if err := r.verifyLog(ctx, &v, nil); err != nil {
		return err
	}
	tx.recreateIndexes()
	tx.rebuild(ctx, func(int64) {})
	tx.w.dropCaches()
	// The entry moves the head, which tells other processes to look at the revision again.
	tx.Append(Record{Kind: service.KindReindex, Data: struct{}{}})
	return nil
}

// recreateIndexes replaces the indexes by empty ones of this revision.
func (tx *Tx) recreateIndexes() {
	statements := `DROP TABLE IF EXISTS revision; DROP TABLE IF EXISTS leases; DROP INDEX IF EXISTS signings_by_time;
		DROP INDEX IF EXISTS entries_by_session; DROP INDEX IF EXISTS service_entries; DROP INDEX IF EXISTS events_by_id;
		DROP INDEX IF EXISTS entries_by_account;
		DROP TABLE IF EXISTS search_terms; DROP TABLE IF EXISTS search; DROP TABLE IF EXISTS unindexed;`
	for _, t := range tables {
		statements += `DROP TABLE IF EXISTS ` + t.name + `;`
	}
	tx.fail(tx.w.script(statements + tx.w.store.dialect.indexes))
}
