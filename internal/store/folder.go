package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/holdpoint/holdpoint/evidence"
)

// The files of a data folder.
const (
	keyFile      = "signing.key"
	databaseFile = "holdpoint.db"
	labelFile    = "store.json"
	lockFile     = "folder.lock"
	turnFile     = "turn.lock"
	// Every folder that a release without labels has used has this file.
	unlabelledLockFile = "open.lock"
)

// The place of a log that is in the data folder itself, and how that of any other begins.
const (
	inSQLite     = "SQLite"
	inPostgreSQL = "PostgreSQL at "
)

// ErrNoStore is wrapped by the error for a place that has no store, and no trace of one.
var ErrNoStore = errors.New("there is no store")

// folder is what a data folder held when it was looked at.
type folder struct {
	dir         string
	hasKey      bool
	hasDatabase bool
	label       *label // nil if it has none
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, os.ErrNotExist)
}

// readFolder must come before any look at the database. A key and a label appear only after their
// log does, so whoever then finds no log knows that it is missing.
func readFolder(dir string) (f folder, err error) {
	f = folder{dir: dir, hasKey: Exists(dir)}
	f.label, err = readLabel(dir)
	f.hasDatabase = exists(filepath.Join(dir, databaseFile))
	return f, err
}

// lockFolder makes the folder if need be. Two first uses at once would race for SQLite's journal mode.
func lockFolder(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	}
	return func() { lock.Close() }, nil
}

// checkKind refuses the kind of database that the label does not name.
func (f folder) checkKind(config Config) error {
	switch {
	case f.label == nil:
		return nil
	case f.label.Place != inSQLite && config.Database == "":
		return fmt.Errorf("%s belongs to a store in %s; name that with --database or HOLDPOINT_DATABASE", f.dir, f.label.Place)
	case f.label.Place == inSQLite && config.Database != "":
		return fmt.Errorf("%s belongs to a store in SQLite; leave out --database and HOLDPOINT_DATABASE, or check --data", f.dir)
	}
	return nil
}

// checkUnused is for a database that has no log. It fails if the folder shows that there is one.
func (f folder) checkUnused(config Config) error {
	const ifLost = "If the log is lost, restore a backup; a new store needs a new folder"
	database := filepath.Join(f.dir, databaseFile)
	switch {
	case f.label != nil && config.Database != "":
		return fmt.Errorf("the database has no log, and %s belongs to a store in %s; check --database. %s", f.dir, f.label.Place, ifLost)
	case f.label != nil:
		return fmt.Errorf("%s is missing or empty, and its log had %d entries or more. %s", database, f.label.Entries, ifLost)
	case f.hasKey && config.Database != "":
		return fmt.Errorf("the database has no log, and %s has the key of one; check --database and --data. %s", f.dir, ifLost)
	case f.hasKey:
		return fmt.Errorf("%s has a signing key and no log; if that is in PostgreSQL, name it with --database. %s", f.dir, ifLost)
	case f.hasDatabase && config.Database != "":
		return fmt.Errorf("the database has no log, and there is a %s; check --database and --data", database)
	}
	return nil
}

// checkLog refuses a log that is not the folder's. It leaves a damaged one for Verify to describe.
func (f folder) checkLog(ctx context.Context, r Reader) error {
	if !f.hasKey {
		return nil
	}
	path := filepath.Join(f.dir, keyFile)
	key, keyErr := readKeyFile(path)
	custody, custodyErr := r.Custody(ctx)
	if keyErr == nil && custodyErr == nil && !custody.Has(key.public) && !evidence.Related(key.public, custody.Key()) {
		return fmt.Errorf("%s is not this store's key, but that of the log %s; check --data and --database",
			path, evidence.Origin(key.public))
	}
	if f.label == nil {
		return f.checkBegunByMistake(ctx, r)
	}
	return nil
}

// checkBegunByMistake refuses a log that a release without labels began under the key of another, as it did
// whenever --database was wrong.
func (f folder) checkBegunByMistake(ctx context.Context, r Reader) error {
	first, err := r.entries(ctx, `ORDER BY seq LIMIT 2`)
	if err != nil || len(first) == 0 {
		return nil //nolint:nilerr // Verify describes the damage
	}
	if len(first) == 1 && f.hasDatabase {
		return fmt.Errorf("nothing was ever recorded in this log, and the key in %s may belong to another; "+
			"check --database, or begin a store in a new folder", f.dir)
	}
	const slack = 10 * time.Second // a key is made just before its log's first entry
	used := filepath.Join(f.dir, unlabelledLockFile)
	key, err := os.Stat(filepath.Join(f.dir, keyFile))
	if err == nil && exists(used) && first[0].Time.Sub(key.ModTime()) > slack {
		return fmt.Errorf("the key in %s is older than this log, and so was made for another; check --database. "+
			"If this is the log that you use, delete %s", f.dir, used)
	}
	return nil
}

// saveFile puts a file on disk, whole or not at all, for its owner alone.
func saveFile(path string, content []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.part")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(content)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return Rename(f.Name(), path)
}
