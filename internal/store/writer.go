package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// maxLedgers bounds the sessions kept in memory between transactions.
const maxLedgers = 2000

type job struct {
	write func(*Tx) error
	done  chan error
}

// Update runs write in a transaction. When it returns nil, all that write appended is durable
// and under a signed checkpoint. When write fails, nothing of it is kept. Any other error leaves
// the outcome open, as a commit can succeed and still be reported as failed.
//
// Concurrent updates share one commit. write may run more than once, and on another goroutine.
// What it takes from a ledger or from the service state is valid only until it returns.
func (s *Store) Update(write func(*Tx) error) error { return s.UpdateWithin(0, write) }

// UpdateWithin is Update for work that nothing waits on. It lets up to the given time pass in
// the hope of sharing another update's commit.
func (s *Store) UpdateWithin(patience time.Duration, write func(*Tx) error) error {
	j := &job{write, make(chan error, 1)}
	s.mu.Lock()
	s.queue = append(s.queue, j)
	s.mu.Unlock()

	if patience > 0 {
		select {
		case err := <-j.done:
			return err
		case <-time.After(patience):
		}
	}
	select {
	case err := <-j.done:
		return err
	case w := <-s.writer:
		s.mu.Lock()
		jobs := s.queue
		s.queue = nil
		s.mu.Unlock()
		w.run(jobs)
		s.writer <- w
		return <-j.done
	}
}

// writer is the process's one writing connection, and what it remembers between transactions.
// Its statements have deadlines, and no caller's context: a
// commit that serves many callers is not one caller's to cancel.
type writer struct {
	store     *Store
	backend   int     // on PostgreSQL, the process that served the latest connection
	committed mark    // the latest that this process has seen
	labelled  InForce // by this process

	conn       *sql.Conn
	statements map[string]*sql.Stmt
	key        *signingKey

	locked, long bool          // the transaction has the head; and has called takeLong
	sent         int           // bytes, in this transaction
	leaf         evidence.Hash // of the last entry that was added

	unwritten      []any // the columns of the entries that add has kept back
	unwrittenBytes int

	// The rest stands as of this checkpoint. It catches up when another process has written, and
	// is dropped when a transaction fails.
	checkpoint      []byte
	revisionChecked bool
	tree            *evidence.Tree
	service         *service.State // nil until first needed
	ledgers         map[string]*call.Ledger
}

// run commits the jobs together. A job that fails after writing spoils the transaction, so the
// others start again without it.
func (w *writer) run(jobs []*job) {
	for len(jobs) > 0 {
		results := make([]error, len(jobs))
		spoiler := -1
		err := w.transact(w.lock, func(tx *Tx) error {
			for i, j := range jobs {
				writes := tx.writes
				results[i] = tx.do(j.write)
				if results[i] != nil && (tx.err != nil || tx.writes != writes) {
					spoiler = i
					return results[i]
				}
			}
			return nil
		})
		if spoiler >= 0 {
			jobs[spoiler].done <- err
			jobs = slices.Delete(jobs, spoiler, spoiler+1)
			continue
		}
		for i, j := range jobs {
			if err != nil {
				results[i] = err
			}
			j.done <- results[i]
		}
		return
	}
}

// do runs one job. A failed read or write outranks what the job made of it.
func (tx *Tx) do(write func(*Tx) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			tx.fail(fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
		}
		for _, l := range tx.used {
			tx.fail(l.Err())
		}
		if tx.forget(); tx.err == nil {
			tx.err = tx.w.insert() // so that a failure is this job's
		}
		if tx.err != nil {
			err = tx.err
		}
	}()
	return write(tx)
}

func (w *writer) transact(lock func() error, write func(*Tx) error) (err error) {
	health := &w.store.health
	health.wait()
	defer func() {
		if w.locked && !errors.Is(err, errSilent) {
			health.clear()
		} else {
			health.fail(err)
		}
		w.locked, w.long, w.sent = false, false, 0
		if err != nil {
			w.disconnect() // which rolls back
		}
	}()
	if err := w.awaitTurn(lock); err != nil {
		return err
	}
	w.locked = true
	health.advance()
	tx := &Tx{w: w, used: map[string]*call.Ledger{}}
	size := w.tree.Size()
	if err := write(tx); err != nil {
		return err
	}
	if tx.flush(); tx.err != nil {
		return tx.err
	}
	grown := w.tree.Size() != size
	if grown {
		if w.checkpoint, err = w.tree.Checkpoint().Sign(w.key.signer); err != nil {
			return err
		}
		if err := w.exec(`UPDATE head SET edge = $1, checkpoint = $2`, w.tree.Edge(), w.checkpoint); err != nil {
			return err
		}
	}
	if len(w.ledgers) > maxLedgers {
		w.ledgers = tx.used
	}
	if err := w.exec(`COMMIT`); err != nil {
		return err
	}
	if grown {
		w.committed = mark{w.key.signer.Name(), w.tree.Size(), w.leaf}
	}
	// Stops, policies, accounts and published checkpoints all move the service's state.
	if w.service != nil && w.service.Seq != w.labelled.Entry {
		w.labelled = inForce(w.service)
		w.store.saveLabel(w.committed, w.labelled)
	}
	return nil
}

// awaitTurn begins a transaction and calls lock, until no other process's write is in the way.
func (w *writer) awaitTurn(lock func() error) error {
	for began := time.Now(); !w.store.givenUp.Load(); w.disconnect() {
		err := w.connect()
		if err == nil {
			err = w.exec(w.store.dialect.begin)
		}
		if err == nil {
			err = lock()
		}
		if !isBusy(err) {
			return err
		}
		if time.Since(began) > lockLimit {
			return fmt.Errorf("another process has kept the store locked for over %s: %w", lockLimit, err)
		}
	}
	return errGivenUp
}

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

// lock is lockLog for a write that keeps the indexes up, which must be those of this build.
func (w *writer) lock() error {
	if err := w.lockLog(); err != nil {
		return err
	}
	if w.revisionChecked { // whoever rebuilds the indexes moves the head
		return nil
	}
	var held int
	if err := one(context.Background(), w, `SELECT indexes FROM revision`, nil, &held); err != nil {
		return err
	}
	if held != revision {
		return otherRevision(held)
	}
	w.revisionChecked = true
	return nil
}

// lockLog reads the head. A head that we did not write must carry our key's signature, or we would
// be signing whatever was put there.
func (w *writer) lockLog() error {
	var edge, signed []byte
	if err := one(context.Background(), w, w.store.dialect.lockHead, nil, &edge, &signed); err != nil {
		return fmt.Errorf("reading the log's head: %w", err)
	}
	if w.checkpoint != nil && bytes.Equal(signed, w.checkpoint) {
		return nil
	}
	key, path, err := w.store.keyInForce(context.Background(), Reader{q: w})
	if err != nil {
		return err
	}
	checkpoint, err := evidence.OpenCheckpoint(signed, key.public)
	if err != nil {
		return fmt.Errorf("%s is not this store's key, or the log's head was changed: %w", path, err)
	}
	if err := w.checkMarks(key); err != nil {
		return err
	}
	if w.key = key; path != w.store.keyPath() {
		_ = Rename(path, w.store.keyPath()) // in a folder that takes no changes, it serves where it is
	}
	if moved, err := (Reader{q: w}).Moved(context.Background()); err != nil || moved {
		return cmp.Or(err, ErrMoved)
	}
	if err := w.catchUp(); err != nil {
		return err
	}
	w.tree, err = resume(checkpoint, edge)
	if err != nil {
		return err
	}
	if leaf, err := (Reader{q: w}).SubtreeRoot(context.Background(), evidence.Subtree{First: checkpoint.Size - 1}); err == nil {
		w.committed = mark{key.signer.Name(), checkpoint.Size, leaf}
	}
	w.checkpoint, w.revisionChecked = signed, false
	return nil
}

// maxCatchUp is the number of entries past which it is quicker to start afresh than to catch up.
const maxCatchUp = 10_000

// catchUp takes in what other processes have appended after w.tree. It drops the ledgers of the
// sessions that they wrote to, and reads what they changed of the service's state.
func (w *writer) catchUp() error {
	forgetAll := func() { w.service, w.ledgers = nil, map[string]*call.Ledger{} }
	if w.tree == nil || w.service == nil {
		forgetAll()
		return nil
	}
	ctx, known := context.Background(), w.tree.Size()
	written, err := column[string](ctx, w, `SELECT session FROM entries WHERE seq >= $1 ORDER BY seq LIMIT $2`, known, maxCatchUp)
	if err != nil {
		return err
	}
	if slices.Contains(written, "") {
		w.service, err = readService(ctx, w, w.service)
		if err != nil {
			return err
		}
	}
	if len(written) == maxCatchUp || w.service.Reindexed >= known {
		forgetAll()
	}
	for _, session := range written {
		delete(w.ledgers, session)
	}
	return nil
}

// checkMarks fails if the log lacks something that this process, or another in its folder, has seen committed.
func (w *writer) checkMarks(key *signingKey) error {
	ctx, r := context.Background(), Reader{q: w}
	l, err := readLabel(w.store.config.Dir)
	if err != nil {
		return err
	}
	if err := l.checkMark(ctx, r, key); err != nil {
		return err
	}
	return w.committed.check(ctx, r, key)
}

func resume(checkpoint evidence.Checkpoint, edge []byte) (*evidence.Tree, error) {
	tree, err := evidence.ResumeTree(checkpoint.Size, edge)
	if err != nil || tree.Checkpoint() != checkpoint {
		return nil, errors.New("the log's head was changed: it does not match its signed checkpoint")
	}
	return tree, nil
}

// ErrNotEmpty means that there is a log where a new one was to begin.
var ErrNotEmpty = errors.New("the store already has a log")

// lockNew is lock for a database that has no log. It makes the schema.
func (w *writer) lockNew() error {
	var tables int
	if err := w.exec(w.store.dialect.lockNew); err != nil {
		return err
	}
	if err := one(context.Background(), w, w.store.dialect.hasTable, []any{"head"}, &tables); err != nil {
		return err
	}
	if tables > 0 {
		return ErrNotEmpty
	}
	if err := w.script(w.store.dialect.schema); err != nil {
		return err
	}
	w.tree, w.service, w.ledgers = &evidence.Tree{}, &service.State{}, map[string]*call.Ledger{}
	return w.exec(`INSERT INTO head VALUES ($1, $2, $2)`, Format, []byte{})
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
