package store

import (
	"context"
	"database/sql"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

//go:embed schema.sql
var schema string

//go:embed indexes.sql
var indexTables string

var indexes = indexTables + fmt.Sprintf(`CREATE TABLE revision (indexes INTEGER NOT NULL); INSERT INTO revision VALUES (%d);`, revision)

var inPostgres = strings.NewReplacer("INTEGER", "BIGINT", "BLOB", "BYTEA", "TEXT", `TEXT COLLATE "C"`).Replace

// dialect holds all that differs between the two databases.
type dialect struct {
	schema      string
	indexes     string // the part of it that a rebuild makes anew
	countTables string // counts those of a name
	tune        string // prepares the writer's connection
	begin       string // starts a write transaction
	takeLong    string // lets that transaction take its time
	lockNew     string // keeps two processes from both creating the schema
	lockHead    string // reads the head, and keeps other writers out
	realTable   string // goes before a table's name inside a view of the same name
	batch       int    // entries to a statement; only a server is quicker with many

	writeLimit time.Duration
	searchDialect
}

var sqlite = &dialect{
	schema:      schema + indexes + sqliteSearchTable,
	indexes:     indexes + sqliteSearchTable,
	countTables: `SELECT count(*) FROM sqlite_schema WHERE name = $1`,
	tune:        `PRAGMA cache_size = -8192; PRAGMA busy_timeout = 2000`,
	begin:       `BEGIN IMMEDIATE`,
	takeLong:    `SELECT 1`,
	lockNew:     `SELECT 1`,
	lockHead:    `SELECT edge, checkpoint FROM head`,
	realTable:   `main.`,
	batch:       1,

	writeLimit:    readLimit,
	searchDialect: sqliteSearch,
}

var postgres = &dialect{
	schema:      inPostgres(schema+indexes) + postgresSearchTable + leaseSchema,
	indexes:     inPostgres(indexes) + postgresSearchTable + leaseSchema,
	countTables: `SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = $1`,
	// A commit must be on disk before an answer leaves, whatever the server's default. The first
	// timeout is for a command that goes silent with the head locked, and has no lease to be evicted
	// by. The second tells a wait for a lock from silence. A plan is kept, and one made for a small
	// table would go on reading all of it as it grows.
	tune: `SELECT set_config('idle_in_transaction_session_timeout', '20s', false), set_config('lock_timeout', '4s', false),
		set_config('enable_seqscan', 'off', false), set_config('jit', 'off', false),
		CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END`,
	begin:    `BEGIN ISOLATION LEVEL READ COMMITTED`,
	takeLong: `SELECT set_config('idle_in_transaction_session_timeout', '10min', true), set_config('lock_timeout', '1min', true)`,
	lockNew:  `SELECT pg_advisory_xact_lock(hashtext('holdpoint.' || current_schema()))`,
	lockHead: `SELECT edge, checkpoint FROM head FOR UPDATE`,
	batch:    maxBatch,

	writeLimit:    writeLimit,
	searchDialect: postgresSearch,
}

func openSQLite(dir string) (*sql.DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, databaseFile))
	if err != nil {
		return nil, err
	}
	// SQLite would create the file readable by all, and its journals take the file's mode. An
	// existing file is left unopened: closing it would drop the locks of this process on it.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		f.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	pragmas := url.Values{"_pragma": {
		"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)",
		"wal_autocheckpoint(0)", fmt.Sprintf("journal_size_limit(%d)", walLimit), // see keepWALShort
		"secure_delete(ON)", // see clearUnused
	}}
	return sqlitePool(path, pragmas.Encode())
}

func sqlitePool(path, options string) (*sql.DB, error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	return sql.Open("sqlite", uri.String())
}

func (s *Store) hasTable(ctx context.Context, q queryer, name string) (bool, error) {
	var tables int
	err := one(ctx, q, s.dialect.countTables, []any{name}, &tables)
	return tables > 0, err
}

// queryer is a pool, a read transaction or the writer's connection.
type queryer interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// sharedConn lets goroutines take turns at one connection.
type sharedConn struct {
	queryer
	sync.Mutex
}

// each runs a query and calls scan for every row.
func each(ctx context.Context, q queryer, query string, args []any, scan func(*sql.Rows) error) (err error) {
	if conn, ok := q.(*sharedConn); ok {
		conn.Lock()
		defer conn.Unlock()
	}
	if w, ok := q.(*writer); ok { // its batch of entries goes first, under a deadline of its own
		if err := w.insertBatch(); err != nil {
			return err
		}
	} else {
		query, args = limitOf(ctx).narrow(query, args)
	}
	d := deadlineOn(ctx, q)
	defer func() { err = d.end(err) }()
	rows, err := q.QueryContext(d.ctx, query, storable(args)...)
	if err != nil {
		return fmt.Errorf("reading the store: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		d.pause()
		err := scan(rows)
		d.restart()
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

// one runs a query and scans its only row. It returns ErrNotFound if there is none.
func one(ctx context.Context, q queryer, query string, args []any, into ...any) error {
	found := false
	err := each(ctx, q, query, args, func(rows *sql.Rows) error {
		found = true
		return rows.Scan(into...)
	})
	if err == nil && !found {
		return ErrNotFound
	}
	return err
}

// placeholders lists n placeholders, from the given number on.
func placeholders(first, n int) string {
	list := make([]byte, 0, 6*n)
	for i := range n {
		list = strconv.AppendInt(append(list, ", $"...), int64(first+i), 10)
	}
	return strings.TrimPrefix(string(list), ", ")
}

// storable changes args in place into values that both databases take and give back unchanged.
// Text columns serve only for look-up, so a question mark can stand for what PostgreSQL refuses:
// NUL and broken UTF-8. Nothing is cut.
func storable(args []any) []any {
	for i, arg := range args {
		switch v := arg.(type) {
		case string:
			if clean := strings.ToValidUTF8(strings.ReplaceAll(v, "\x00", "?"), "?"); clean != v {
				args[i] = clean
			}
		case []byte:
			if v == nil {
				args[i] = []byte{}
			}
		case int:
			args[i] = int64(v)
		case bool:
			args[i] = int64(0)
			if v {
				args[i] = int64(1)
			}
		}
	}
	return args
}
