// Package store keeps the log and its indexes in SQLite or PostgreSQL, with the same SQL.
//
// The only way to change an index is to append an entry: Tx.Append folds it in, and the rows
// that follow are written in the same transaction.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/service"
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
	config  Config
	db      *sql.DB
	dialect *dialect
	service atomic.Pointer[service.State] // the latest that a reader has decoded

	mu     sync.Mutex
	queue  []*job
	writer chan *writer // holds the writer while nobody uses it
}

// Open opens the store, and creates it on first use.
func Open(ctx context.Context, config Config) (*Store, error) {
	s, unlock, err := connect(config)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the store: %w", err), s.Close())
	}
	return s, nil
}

// connect returns a store whose database may be empty, with the data folder locked: two first uses
// at once would race for the key file and for SQLite's journal mode.
func connect(config Config) (_ *Store, unlock func(), err error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, nil, fmt.Errorf("creating the data folder: %w", err)
	}
	opening := flock.New(filepath.Join(config.Dir, "open.lock"))
	if err := opening.Lock(); err != nil {
		return nil, nil, fmt.Errorf("locking the data folder: %w", err)
	}
	s := &Store{config: config, writer: make(chan *writer, 1)}
	if config.Database == "" {
		s.dialect = sqlite
		s.db, err = openSQLite(config.Dir)
	} else {
		s.dialect = postgres
		s.db, err = openPostgres(config.Database)
	}
	if err != nil {
		return nil, nil, errors.Join(err, opening.Close())
	}
	s.db.SetMaxOpenConns(12)
	s.db.SetMaxIdleConns(6)
	s.Reader = Reader{q: s.db, service: &s.service}
	s.writer <- &writer{store: s}
	return s, func() { opening.Close() }, nil
}

// prepare creates the log if there is none, and checks that this build can read it.
func (s *Store) prepare(ctx context.Context) error {
	var tables, format int
	if err := one(ctx, s.db, s.dialect.hasTable, []any{"head"}, &tables); err != nil {
		return err
	}
	if tables == 0 {
		w := <-s.writer
		err := w.create()
		s.writer <- w
		if err != nil {
			return err
		}
	}
	if err := one(ctx, s.db, `SELECT format FROM head`, nil, &format); err != nil {
		return fmt.Errorf("reading the log's head: %w", err)
	}
	if format != Format {
		return fmt.Errorf("it has format %d and this build reads format %d; use the release that wrote it, or a later one", format, Format)
	}
	return s.upgrade(ctx)
}

// Now reads the store's clock, to the precision of an entry's time.
func (s *Store) Now() time.Time { return s.config.Now().UTC().Truncate(time.Microsecond) }

// Close waits for the write in progress and closes the store.
func (s *Store) Close() error {
	w := <-s.writer
	w.disconnect()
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
	tx, err := s.db.BeginTx(ctx, options)
	if err != nil {
		return fmt.Errorf("reading the store: %w", err)
	}
	defer func() { _ = tx.Rollback() }() // it wrote nothing
	return read(Reader{q: tx, service: &s.service})
}
