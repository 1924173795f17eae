package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
)

func (w *writer) connect() (err error) {
	if w.conn != nil {
		return nil
	}
	d := newDeadline(context.Background(), writeLimit, nil)
	w.conn, err = w.store.db.Conn(d.ctx)
	if err := d.end(err); err != nil {
		return fmt.Errorf("connecting to the store: %w", err)
	}
	w.statements = map[string]*sql.Stmt{}
	if w.store.dialect == postgres {
		if err := w.endLastWriter(); err != nil {
			return err
		}
	}
	return w.exec(w.store.dialect.tune)
}

// disconnect closes the connection for good, and forgets all that depends on it.
func (w *writer) disconnect() {
	if w.conn != nil {
		if w.store.dialect == sqlite { // PostgreSQL drops them itself, and may not be answering
			for _, statement := range w.statements {
				statement.Close()
			}
		}
		discard(w.conn)
	}
	*w = writer{store: w.store, backend: w.backend, committed: w.committed, labelled: w.labelled}
}

// discard closes conn instead of returning it to the pool, with whatever it holds.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}

func (w *writer) prepared(ctx context.Context, query string) (statement *sql.Stmt, err error) {
	if statement = w.statements[query]; statement == nil {
		if statement, err = w.conn.PrepareContext(ctx, query); err == nil {
			w.statements[query] = statement
		}
	}
	return statement, err
}

func (w *writer) exec(query string, args ...any) error {
	if err := w.insert(); err != nil {
		return err
	}
	if err := w.execInTime(query, args); err != nil {
		return fmt.Errorf("writing to the store: %w", err)
	}
	return nil
}

func (w *writer) execInTime(query string, args []any) error {
	run := func(ctx context.Context) error {
		statement, err := w.prepared(ctx, query)
		if err == nil {
			_, err = statement.ExecContext(ctx, storable(args)...)
		}
		return err
	}
	// SQLite waits here only for its lock, which has a timeout, and for the disk, which nothing can
	// interrupt. A context would cost a goroutine for each row, and end no wait.
	if w.store.dialect == sqlite {
		w.advance()
		return run(context.Background())
	}
	for _, arg := range args {
		if blob, ok := arg.([]byte); ok {
			w.sent += len(blob)
		}
	}
	d := w.deadline(context.Background())
	return d.end(run(d.ctx))
}

// script is exec for several statements, which cannot be prepared.
func (w *writer) script(statements string) error {
	d := w.deadline(context.Background())
	_, err := w.conn.ExecContext(d.ctx, statements)
	return d.end(err)
}

// QueryContext makes the writer a queryer.
func (w *writer) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := w.prepared(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

// A statement inserts up to maxBatch entries.
const columnsPerEntry, maxBatch = 9, 64

var entryPlaces = func() (rows [maxBatch]string) {
	for i := range rows {
		rows[i] = "(" + places(1+i*columnsPerEntry, columnsPerEntry) + ")"
	}
	return rows
}()

// add writes an entry, at the latest before the connection's next statement. It keeps the bytes until then.
func (w *writer) add(e evidence.Entry, hashes []byte) error {
	w.unwritten = append(w.unwritten, e.Seq, e.Time.UnixMicro(), e.Kind, e.Session, e.Key, e.Salt, e.Data, e.Body, hashes)
	if w.unwrittenBytes += len(e.Data) + len(e.Body); len(w.unwritten) < w.store.dialect.batch*columnsPerEntry && w.unwrittenBytes < 1<<20 {
		return nil
	}
	return w.insert()
}

func (w *writer) insert() error {
	columns := w.unwritten
	if len(columns) == 0 {
		return nil
	}
	defer clear(columns)
	w.unwritten, w.unwrittenBytes = columns[:0], 0
	return w.exec(`INSERT INTO entries (`+entryColumns+`, hashes) VALUES `+strings.Join(entryPlaces[:len(columns)/columnsPerEntry], ", "), columns...)
}
