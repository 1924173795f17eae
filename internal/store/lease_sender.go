package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

// ErrLocked means that another process is the sender.
var ErrLocked = errors.New("another holdpoint process is already watching and sending for this store")

// SenderLock is held by the one process that sends answers. On SQLite it is a lock on a file, which
// dies with its process. On PostgreSQL it is a lease that renews itself, and that another process
// can take once this one has died or stalled.
type SenderLock struct {
	Release func()
	// Forfeit closes Lost. It is for a holder who learns from the log that another has taken over.
	Forfeit func()

	lease *lease // nil on SQLite
	lost  chan struct{}
}

// LockSender takes the sender's lock, or returns ErrLocked.
func (s *Store) LockSender(ctx context.Context) (*SenderLock, error) {
	lock := &SenderLock{lost: make(chan struct{})}
	lock.Forfeit = sync.OnceFunc(func() { close(lock.lost) })
	if s.Replicated() {
		lock.lease = s.newLease("sender")
		if err := lock.lease.take(ctx); err != nil {
			lock.lease.setConn(nil)
			return nil, err
		}
		lock.Release = lock.lease.maintain(func(ctx context.Context) {
			if s.health.stuckFor(writeLimit) == nil { // or else the lease runs out, and another process leads
				_ = lock.renew(ctx) // a failure shows in Check
			}
		})
		return lock, nil
	}
	file := flock.New(filepath.Join(s.config.Dir, "sender.lock"))
	locked, err := file.TryLock()
	if err != nil {
		return nil, fmt.Errorf("taking the sender's lock: %w", err)
	}
	if !locked {
		return nil, ErrLocked
	}
	lock.Release = func() { file.Close() }
	return lock, nil
}

func (l *SenderLock) renew(ctx context.Context) error {
	err := l.lease.renew(ctx)
	if errors.Is(err, ErrLocked) {
		l.Forfeit()
	}
	return err
}

// Lost is closed once another process is known to have taken the lock. The holder must still Release.
func (l *SenderLock) Lost() <-chan struct{} { return l.lost }

// Check returns an error if the lock cannot be relied on. It asks the database only if renewals
// have fallen behind, as after a freeze.
func (l *SenderLock) Check(ctx context.Context) error {
	select {
	case <-l.lost:
		return ErrLocked
	default:
	}
	if l.lease == nil || l.lease.fresh() {
		return nil
	}
	return l.renew(ctx)
}

// HeldIn reports whether the lock is held as tx sees it. If so, whoever takes it next writes after tx.
func (l *SenderLock) HeldIn(tx *Tx) bool {
	if l.lease == nil {
		return true
	}
	const query = `SELECT 1 FROM leases WHERE name = $1 AND holder = $2`
	return tx.found(one(context.Background(), tx.w, query, []any{l.lease.name, l.lease.holder}, new(int)))
}
