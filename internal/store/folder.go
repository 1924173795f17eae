package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/holdpoint/holdpoint/evidence"
)

// The files of a data folder.
const (
	keyFile      = "signing.key"
	databaseFile = "holdpoint.db"
	labelFile    = "store.json"
	lockFile     = "folder.lock"
	// Every folder that a release without labels has used has this file.
	unlabelledLockFile = "open.lock"
)

// inSQLite is the place of a log that is in the data folder itself.
const inSQLite = "SQLite"

// ErrNoStore is wrapped by the error for a place that has no store, and no trace of one.
var ErrNoStore = errors.New("there is no store")

// label says which store a folder's key belongs to. It holds no secret.
type label struct {
	Place string `json:"database"`
	mark

	// Inherited is the key that the folder had before it had a label. That one may sign other logs too.
	Inherited string `json:"inherited_key,omitzero"`
}

// mark is a point that a log has reached.
type mark struct {
	Origin  string        `json:"log"`
	Entries int64         `json:"entries"`
	Leaf    evidence.Hash `json:"last_entry"`
}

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

func readLabel(dir string) (*label, error) {
	path := filepath.Join(dir, labelFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the data folder: %w", err)
	}
	var l label
	if json.Unmarshal(text, &l) != nil || l.Place == "" {
		return nil, fmt.Errorf("%s is damaged; delete it, and the next command that writes makes it again", path)
	}
	return &l, nil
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
	case f.label.Place != inSQLite && config.Database == "":
		return fmt.Errorf("%s belongs to a store in %s; name that with --database or HOLDPOINT_DATABASE", f.dir, f.label.Place)
	case f.label.Place == inSQLite && config.Database != "":
		return fmt.Errorf("%s belongs to a store in SQLite; leave out --database and HOLDPOINT_DATABASE, or name another folder with --data", f.dir)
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
		return fmt.Errorf("%s is not this store's key, but that of the log %s; check --data and --database", path, evidence.Origin(key.public))
	}
	if f.label != nil || !f.hasDatabase {
		return nil
	}
	// Releases without labels began an empty log under the folder's key whenever --database was wrong.
	size, err := r.Size(ctx)
	if err == nil && size == 1 {
		return fmt.Errorf("nothing was ever recorded in this log, and the key in %s may belong to another; "+
			"check --database, or begin a store in a new folder", f.dir)
	}
	return err
}

// check fails if the log does not have all that it had at the mark. The key would then sign a second history.
func (m mark) check(ctx context.Context, r Reader, key *signingKey) error {
	if m.Origin != evidence.Origin(key.public) { // there is no mark, or it is from before a restore
		return nil
	}
	leaf, err := r.SubtreeRoot(ctx, evidence.Subtree{First: m.Entries - 1})
	if errors.Is(err, ErrNotFound) || err == nil && leaf != m.Leaf {
		return fmt.Errorf("the log lacks entry %d as this folder's key signed it, so the database is an earlier copy, has lost commits "+
			"or was changed; check --database. To go on from it under a new key, run holdpoint backup and then restore", m.Entries-1)
	}
	return err
}

// checkMark is mark.check for the label's, if there is one.
func (l *label) checkMark(ctx context.Context, r Reader, key *signingKey) error {
	if l == nil {
		return nil
	}
	return l.check(ctx, r, key)
}

// saveLabel records how far the log has come. A folder that takes no changes goes without: its key
// alone keeps it from beginning another log.
func (s *Store) saveLabel(reached mark) {
	held, err := readLabel(s.config.Dir)
	if err != nil || reached.Entries == 0 {
		return
	}
	l := label{Place: s.place, mark: reached}
	if held != nil {
		if held.Origin == reached.Origin && held.Entries >= reached.Entries {
			return
		}
		l.Inherited = held.Inherited
	} else if key, err := s.readKey(); err == nil {
		l.Inherited = key.public
	}
	if text, err := json.Marshal(l, jsontext.WithIndent("  ")); err == nil {
		_ = saveFile(filepath.Join(s.config.Dir, labelFile), append(text, '\n'))
	}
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
