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

func (w *writer) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement := w.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := w.conn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	w.statements[query] = statement
	return statement, nil
}

func (w *writer) exec(query string, args ...any) error {
	if err := w.insertBatch(); err != nil {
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
		return explained(run(context.Background()))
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

const columnsPerEntry = 9

// A batch of entries, which one statement inserts, ends at either of these.
const maxBatch, maxBatchBytes = 64, 1 << 20

var entryPlaceholders = func() (rows [maxBatch]string) {
	for i := range rows {
		rows[i] = "(" + placeholders(1+i*columnsPerEntry, columnsPerEntry) + ")"
	}
	return rows
}()

// addEntry writes an entry, at the latest before the connection's next statement. It keeps the bytes until then.
func (w *writer) addEntry(e evidence.Entry, hashes []byte) error {
	w.batch = append(w.batch, e.Seq, e.Time.UnixMicro(), e.Kind, e.Session, e.Key, e.Salt, e.Data, e.Body, hashes)
	w.batchBytes += len(e.Data) + len(e.Body)
	if len(w.batch) < w.store.dialect.batch*columnsPerEntry && w.batchBytes < maxBatchBytes {
		return nil
	}
	return w.insertBatch()
}

func (w *writer) insertBatch() error {
	columns := w.batch
	if len(columns) == 0 {
		return nil
	}
	defer clear(columns)
	w.batch, w.batchBytes = columns[:0], 0
	values := strings.Join(entryPlaceholders[:len(columns)/columnsPerEntry], ", ")
	return w.exec(`INSERT INTO entries (`+entryColumns+`, hashes) VALUES `+values, columns...)
}
