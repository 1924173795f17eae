package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

var errReadOnly = errors.New("this user can only read the data folder, and this command has to write to it")

// isReadOnly reports whether the folder has an SQLite file that this user cannot write to, or beside.
func (f folder) isReadOnly() bool {
	return f.hasDatabase && (!mayWrite(f.dir) || !mayWrite(filepath.Join(f.dir, databaseFile)))
}

// peekSQLite opens the file so that SQLite writes nothing beside it either. Even a read-only
// connection would otherwise create a journal and its index, or rebuild the index.
func peekSQLite(dir string) (*sql.DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, databaseFile))
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !mayRead(path) {
		return nil, fmt.Errorf("this user cannot read %s (%s)", path, info.Mode())
	}
	wal, err := os.Stat(path + "-wal")
	switch {
	case exists(path+"-shm") && err == nil:
		return sqlitePool(path, "mode=ro&readonly_shm=1&_pragma=busy_timeout(2000)")
	case err != nil || wal.Size() == 0: // nobody has it open, and it is whole
		return sqlitePool(path, "mode=ro&immutable=1")
	}
	// It is a copy without the journal's index. A connection that is alone keeps one in memory.
	withoutLocks := "unix-none"
	if runtime.GOOS == "windows" {
		withoutLocks = "win32-none"
	}
	return sqlitePool(path, "mode=ro&vfs="+withoutLocks+"&_pragma=locking_mode(EXCLUSIVE)")
}
