package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

// walLimit is the size from which SQLite's write-ahead log is copied into the database, and to which
// its file is then cut. Commits rewrite the same few pages, so copying them later copies less.
const walLimit = 80 << 20

// walRetry is the wait between tries while a long read keeps the write-ahead log from beginning again.
const walRetry = 250 * time.Millisecond

func (s *Store) walPath() string { return filepath.Join(s.config.Dir, databaseFile+"-wal") }

// keepWALShort follows a commit. SQLite would do the copying inside one, with every answer waiting.
func (s *Store) keepWALShort() {
	if s.dialect != sqlite {
		return
	}
	wal, err := os.Stat(s.walPath())
	if err != nil || wal.Size() <= walLimit || !s.copyingWAL.TryLock() {
		return
	}
	go func() {
		defer s.copyingWAL.Unlock()
		if done, _ := s.copyWAL(context.Background(), "PASSIVE"); !done { // a later commit tries again
			time.Sleep(walRetry)
		}
	}()
}

// copyWAL copies the write-ahead log while writes go on, and ends with a checkpoint in the given mode
// for what they have added. It reports whether all is copied, which a long read prevents.
func (s *Store) copyWAL(ctx context.Context, mode string) (done bool, err error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer discard(conn)
	if _, err := conn.ExecContext(ctx, `PRAGMA busy_timeout = 100`); err != nil { // for readers, with the writers waiting
		return false, err
	}
	var busy, frames, copied int
	checkpoint := func(mode string) error {
		return one(asLongJob(ctx), conn, `PRAGMA wal_checkpoint(`+mode+`)`, nil, &busy, &frames, &copied)
	}
	const tries, fewFrames = 5, 1000
	for range tries {
		before := copied
		if err := checkpoint("PASSIVE"); err != nil {
			return false, err
		}
		if copied-before < fewFrames {
			break
		}
	}
	if heldUp := busy != 0 || frames-copied > fewFrames; heldUp {
		return false, nil
	}
	w := <-s.writer
	defer func() { s.writer <- w }()
	err = checkpoint(mode)
	return busy == 0 && copied == frames, err
}

// ErrInUse is returned by Scrub if a long read, such as a backup, outlasts its patience.
var ErrInUse = errors.New("something is still reading the store as it was before the erasure")

// emptyWAL leaves nothing in the write-ahead log that was there when it was called.
func (s *Store) emptyWAL(ctx context.Context) error {
	s.copyingWAL.Lock()
	defer s.copyingWAL.Unlock()
	const tries = 8
	for range tries {
		if done, err := s.copyWAL(ctx, "TRUNCATE"); done || err != nil {
			return err
		}
		clock.Sleep(ctx, walRetry)
	}
	return ErrInUse
}
