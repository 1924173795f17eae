package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrLocked means that another process is the sender.
var ErrLocked = errors.New("another holdpoint process is already watching and sending for this store")

// SenderLock is held by the one process that sends answers. It dies with its process.
type SenderLock struct {
	// Check returns an error once the lock can no longer be relied on.
	Check   func(context.Context) error
	Release func()
}

// LockSender takes the sender's lock, or returns ErrLocked.
func (s *Store) LockSender(ctx context.Context) (*SenderLock, error) {
	if s.dialect == postgres {
		return s.lockInPostgres(ctx)
	}
	file := flock.New(filepath.Join(s.config.Dir, "sender.lock"))
	switch held, err := file.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("taking the sender's lock: %w", err)
	case !held:
		return nil, ErrLocked
	}
	return &SenderLock{func(context.Context) error { return nil }, func() { file.Close() }}, nil
}

func (s *Store) lockInPostgres(ctx context.Context) (*SenderLock, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, fmt.Errorf("taking the sender's lock: %w", err)
	}
	const key = `'head'::regclass::oid::bigint`
	var held bool
	if err := one(ctx, conn, `SELECT pg_try_advisory_lock(`+key+`)`, nil, &held); err != nil {
		discard(conn)
		return nil, fmt.Errorf("taking the sender's lock: %w", err)
	}
	if !held {
		conn.Close()
		return nil, ErrLocked
	}
	return &SenderLock{conn.PingContext, func() {
		// Closing would free the lock too, but only once the server has noticed.
		_, _ = conn.ExecContext(context.Background(), `SELECT pg_advisory_unlock(`+key+`)`)
		discard(conn)
	}}, nil
}
