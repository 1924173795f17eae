package store

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	sqlitedriver "modernc.org/sqlite"

	"github.com/holdpoint/holdpoint/internal/lib/sqlitepage"
)

// errDamaged follows the database's own words for a page that it cannot read.
var errDamaged = errors.New("the database's files are damaged. Stop the server, run holdpoint backup, which succeeds if the log " +
	"itself is whole, and restore that into a new folder. If it fails, restore the latest backup")

func damaged(err error) error { return fmt.Errorf("%w; %w", err, errDamaged) }

// explained adds the remedy to those of a database's errors that have one.
func explained(err error) error {
	const sqliteReadOnly, sqliteCorrupt, sqliteNotADatabase, dataCorrupted, indexCorrupted = 8, 11, 26, "XX001", "XX002"
	if err == nil || errors.Is(err, errDamaged) {
		return err
	}
	switch code, state := codesOf(err); {
	case code == sqliteCorrupt, code == sqliteNotADatabase, state == dataCorrupted, state == indexCorrupted,
		errors.Is(err, sqlitepage.ErrMalformed):
		return damaged(err)
	case code == sqliteReadOnly:
		return errReadOnly
	}
	return err
}

// isBusy reports whether a statement failed only because another connection has a lock.
func isBusy(err error) bool {
	const sqliteBusy, lockNotAvailable = 5, "55P03"
	code, state := codesOf(err)
	return code == sqliteBusy || state == lockNotAvailable
}

// codesOf returns an error's primary code if it is SQLite's, or its state if it is PostgreSQL's.
func codesOf(err error) (code int, state string) {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return 0, refusal.Code
	}
	if failure, ok := errors.AsType[*sqlitedriver.Error](err); ok {
		return failure.Code() & 0xff, ""
	}
	return 0, ""
}
