package store

import (
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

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
// Its statements have deadlines, and no caller's context: a commit that serves many callers is not
// one caller's to cancel.
type writer struct {
	store     *Store
	backend   int     // on PostgreSQL, the process that served the latest connection
	committed mark    // the latest that this process has seen
	labelled  InForce // what this process last wrote to the folder's label

	conn       *sql.Conn
	statements map[string]*sql.Stmt
	key        *signingKey

	locked bool          // the transaction has the head
	long   bool          // it has called takeLong
	sent   int           // bytes, in this transaction
	leaf   evidence.Hash // of the last entry that was added

	batch      []any // the columns of the entries that addEntry has kept back
	batchBytes int

	requests requestCache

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
				results[i] = tx.runJob(j.write)
				touched := tx.err != nil || tx.writes != writes
				if results[i] != nil && touched {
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

// runJob runs one job. A failed read or write outranks what the job made of it.
func (tx *Tx) runJob(write func(*Tx) error) (err error) {
	defer func() {
		for _, l := range tx.used {
			tx.fail(l.Err())
		}
		if p := recover(); p != nil {
			tx.fail(fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
		}
		tx.dropQueryCaches()
		if tx.err == nil {
			tx.err = tx.w.insertBatch() // so that a failure is this job's
		}
		if tx.err != nil {
			err = tx.err
		}
	}()
	tx.stepEnds = time.Time{}
	return write(tx)
}

// transact runs write in a transaction that begins with lock, signs the new head, and commits. Any
// failure drops the connection, and all that the writer remembers.
func (w *writer) transact(lock func() error, write func(*Tx) error) (err error) {
	if w.store.readOnly {
		return errReadOnly
	}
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
	tx := &Tx{w: w, used: map[string]*call.Ledger{}, outdated: map[string]time.Time{}}
	size := w.tree.Size()
	if err := write(tx); err != nil {
		return err
	}
	tx.flush()
	if tx.err != nil {
		return tx.err
	}
	grown := w.tree.Size() != size
	if grown {
		w.checkpoint, err = w.tree.Checkpoint().Sign(w.key.signer)
		if err != nil {
			return err
		}
		if err := w.exec(`UPDATE head SET edge = $1, checkpoint = $2`, w.tree.Edge(), w.checkpoint); err != nil {
			return err
		}
	}
	w.trimLedgers(tx.used)
	if err := w.exec(`COMMIT`); err != nil {
		return err
	}
	w.store.keepWALShort()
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
			leave := w.queueUp()
			err = w.exec(w.store.dialect.begin)
			leave()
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

// updateAlone is Update with a transaction to itself, after which the writer reads the head afresh.
func (s *Store) updateAlone(write func(*Tx) error) error {
	w := <-s.writer
	defer func() { s.writer <- w }()
	defer w.disconnect()
	w.checkpoint = nil
	return w.transact(w.lock, func(tx *Tx) error { return tx.runJob(write) })
}
