package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Open opens the store, or begins one if neither the folder nor the database has a trace of one.
// It refuses a folder and a database that do not belong together.
func Open(ctx context.Context, config Config) (*Store, error) { return openStore(ctx, config, true) }

// OpenExisting is Open that creates nothing. Where Open would begin a store, it fails with ErrNoStore.
// It also opens SQLite files that this user can only read, and then every write fails.
func OpenExisting(ctx context.Context, config Config) (*Store, error) {
	return openStore(ctx, config, false)
}

func openStore(ctx context.Context, config Config, mayBegin bool) (*Store, error) {
	f, err := readFolder(config.Dir)
	if err != nil {
		return nil, err
	}
	if err := f.checkKind(config); err != nil {
		return nil, err
	}
	readOnly := config.Database == "" && f.isReadOnly()
	if readOnly && mayBegin {
		return nil, errReadOnly
	}
	if config.Database == "" && !readOnly {
		if !f.hasDatabase {
			if err := f.checkBeginning(config, mayBegin); err != nil {
				return nil, err
			}
		}
		unlock, err := lockFolder(config.Dir)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	s, err := connect(ctx, config, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.GiveUpAfter(ctx)()
	if err := s.prepare(ctx, f, mayBegin); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// checkBeginning is for a database that has no log, and fails unless one is to begin there.
func (f folder) checkBeginning(config Config, mayBegin bool) error {
	if err := f.checkUnused(config); err != nil || mayBegin {
		return err
	}
	if config.Database != "" {
		return fmt.Errorf("%w in that database; check --database", ErrNoStore)
	}
	return fmt.Errorf("%w in %s; name the data folder with --data or HOLDPOINT_DATA", ErrNoStore, config.Dir)
}

// connect returns a store whose database may be empty.
func connect(ctx context.Context, config Config, readOnly bool) (_ *Store, err error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	s := &Store{config: config, dialect: sqlite, place: inSQLite, readOnly: readOnly, writer: make(chan *writer, 1)}
	switch {
	case readOnly:
		s.db, err = peekSQLite(config.Dir)
	case config.Database == "":
		s.db, err = openSQLite(config.Dir)
	default:
		s.dialect = postgres
		s.db, s.place, err = openPostgres(config.Database, &s.sockets)
	}
	if err != nil {
		return nil, err
	}
	s.db.SetMaxOpenConns(12)
	s.db.SetMaxIdleConns(6)
	s.Reader = Reader{q: s.db, service: &s.service}
	s.writer <- &writer{store: s}
	if err := s.checkNoPooler(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the store: %w", err), s.Close())
	}
	if s.dialect == postgres {
		var schema string
		if err := one(ctx, s.db, `SELECT coalesce(current_schema(), '')`, nil, &schema); err != nil {
			return nil, errors.Join(fmt.Errorf("opening the store: %w", err), s.Close())
		}
		s.place += " (schema " + schema + ")"
	}
	return s, nil
}

// prepare begins the log if it may, and checks that it is the folder's and that this build can read it.
func (s *Store) prepare(ctx context.Context, f folder, mayBegin bool) error {
	hasLog, err := s.hasTable(ctx, s.db, "head")
	if err != nil {
		return fmt.Errorf("opening the store: %w", err)
	}
	if !hasLog {
		if err := f.checkBeginning(s.config, mayBegin); err != nil {
			return err
		}
		if err := s.begin(); err != nil {
			return fmt.Errorf("beginning a store: %w", err)
		}
	}
	var format int
	if err := one(ctx, s.db, `SELECT format FROM head`, nil, &format); err != nil {
		return fmt.Errorf("reading the log's head: %w", err)
	}
	if format != Format {
		return fmt.Errorf("the store has format %d and this build reads format %d; use the release that wrote it, or a later one",
			format, Format)
	}
	if err := f.checkLog(ctx, s.Reader); err != nil {
		return err
	}
	return s.upgrade(ctx)
}

// begin makes the schema, a key and the log's first entry, unless another process just did.
func (s *Store) begin() error {
	if s.dialect == postgres { // SQLite has the lock already
		unlock, err := lockFolder(s.config.Dir)
		if err != nil {
			return err
		}
		defer unlock()
	}
	w := <-s.writer
	defer func() { s.writer <- w }()
	err := w.transact(w.lockNew, func(tx *Tx) error {
		f, err := readFolder(s.config.Dir) // as it is now that we have its lock
		if err != nil {
			return err
		}
		if err := f.checkUnused(s.config); err != nil {
			return err
		}
		w.key, err = newKey(evidence.GenerateKey())
		if err != nil {
			return err
		}
		tx.Append(Record{Kind: service.KindOrigin, Data: service.Origin{Format: Format, PublicKey: w.key.public}})
		return w.key.save(s.nextPath(w.key.public))
	})
	if errors.Is(err, ErrNotEmpty) {
		return nil
	}
	if err != nil {
		return err
	}
	s.begun = true
	s.saveLabel(w.committed, InForce{})
	_ = Rename(s.nextPath(w.key.public), s.keyPath()) // or else another process has, or the next one will
	return nil
}

// Begun reports whether Open began this store.
func (s *Store) Begun() bool { return s.begun }

// Place says where the log is, in words that hold no secret.
func (s *Store) Place() string { return s.place }
