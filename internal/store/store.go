// Package store keeps the log and its indexes in SQLite or PostgreSQL, with the same SQL.
//
// The only way to change an index is to append an entry: Tx.Append folds it in, and the rows
// that follow are written in the same transaction.
package store

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Format is the version of the log's tables and of the entries in them.
const Format = 1

// ErrNotFound is returned for something that the store does not hold.
var ErrNotFound = call.ErrNotFound

// Config says where a store is.
type Config struct {
	Dir      string           // holds the signing key, and the SQLite file unless Database is set
	Database string           // a PostgreSQL URL
	Now      func() time.Time // nil means time.Now
}

// Store is an open log. Any number of processes can have the same one open.
type Store struct {
	Reader
	config   Config
	db       *sql.DB
	dialect  *dialect
	place    string
	begun    bool
	readOnly bool                          // this user cannot write to its SQLite files
	service  atomic.Pointer[service.State] // the latest that a reader has decoded

	sockets    sockets
	health     health
	givenUp    atomic.Bool
	labelFails atomic.Bool // the latest try to save the label failed

	copyingWAL sync.Mutex // is taken before the writer

	mu     sync.Mutex
	queue  []*job
	writer chan *writer // holds the writer while nobody uses it
}

// Viewer is a store as far as it can be read.
type Viewer interface {
	View(ctx context.Context, read func(Reader) error) error
	Now() time.Time
}

// Now reads the store's clock, to the precision of an entry's time.
func (s *Store) Now() time.Time { return s.config.Now().UTC().Truncate(time.Microsecond) }

// Close waits for the write in progress and closes the store.
func (s *Store) Close() error {
	s.copyingWAL.Lock()
	defer s.copyingWAL.Unlock()
	w := <-s.writer
	w.disconnect()
	s.saveLabel(w.committed, w.labelled)
	err := s.db.Close()
	s.writer <- w
	return err
}

// View calls read with a reader that sees the store as it was at one moment.
func (s *Store) View(ctx context.Context, read func(Reader) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if s.dialect == postgres {
		options.Isolation = sql.LevelRepeatableRead
	}
	d := deadlineOn(ctx, s.db)
	tx, err := s.db.BeginTx(d.ctx, options)
	if err != nil {
		return fmt.Errorf("reading the store: %w", d.end(err))
	}
	d.pause()
	defer func() {
		d.restart()
		_ = d.end(tx.Rollback()) // it wrote nothing
	}()
	return read(Reader{q: tx, service: &s.service})
}
