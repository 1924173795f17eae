package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"
)

// How long the database may take over a statement or, once rows come, over the next row.
const (
	readLimit  = time.Minute
	viewLimit  = 10 * time.Minute // reports are read in a View
	writeLimit = 10 * time.Second // and a second for each megabyte that the transaction has sent
	longLimit  = 6 * time.Hour    // for those that go over a whole table, or the whole file
)

const (
	// lockLimit is how long a write waits for another process's.
	lockLimit = 30 * time.Second
	// stuckAfter is how long the writer may get nowhere before that is Trouble.
	stuckAfter = 5 * time.Second
	// shutdownGrace is how long a process that was told to stop goes on waiting for the database.
	shutdownGrace = 5 * time.Second
)

var (
	errSilent  = errors.New("the database did not answer in time")
	errGivenUp = errors.New("this process is stopping, and waits for the database no longer")
)

// deadline ends a context if the database keeps us waiting. Unlike a context's own, it can be moved.
type deadline struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	limit  time.Duration
}

// newDeadline begins the wait. If it is missed, it calls missed, unless that is nil.
func newDeadline(ctx context.Context, limit time.Duration, missed func()) *deadline {
	d := &deadline{limit: limit}
	d.ctx, d.cancel = context.WithCancelCause(ctx)
	d.timer = time.AfterFunc(limit, func() {
		d.cancel(errSilent)
		if missed != nil {
			missed()
		}
	})
	return d
}

// pause is for the time that we take ourselves, and restart begins a new wait.
func (d *deadline) pause()   { d.timer.Stop() }
func (d *deadline) restart() { d.timer.Reset(d.limit) }

// end returns err, or in its place the missed deadline that caused it.
func (d *deadline) end(err error) error {
	d.timer.Stop()
	missed := errors.Is(context.Cause(d.ctx), errSilent)
	d.cancel(nil)
	if err != nil && missed {
		return fmt.Errorf("%w (%s)", errSilent, d.limit.Round(time.Second))
	}
	return explained(err)
}

type longJobKey struct{}

// asLongJob marks the reads under ctx as those of a job that goes over the whole store.
func asLongJob(ctx context.Context) context.Context {
	return context.WithValue(ctx, longJobKey{}, true)
}

// deadlineOn begins the wait for a statement on q.
func deadlineOn(ctx context.Context, q queryer) *deadline {
	if w, ok := q.(*writer); ok {
		return w.deadline(ctx)
	}
	if ctx.Value(longJobKey{}) != nil {
		return newDeadline(ctx, longLimit, nil)
	}
	if _, inView := q.(*sql.Tx); inView {
		return newDeadline(ctx, viewLimit, nil)
	}
	return newDeadline(ctx, readLimit, nil)
}

// deadline begins the wait for one of the writer's statements. Connections mostly go silent
// together, so if it is missed they are all closed.
func (w *writer) deadline(ctx context.Context) *deadline {
	if w.long {
		return newDeadline(ctx, longLimit, w.store.sockets.cut)
	}
	w.advance()
	return newDeadline(ctx, w.store.dialect.writeLimit+time.Duration(w.sent)*time.Microsecond, w.store.sockets.cut)
}

// advance notes that a transaction has got to its next statement.
func (w *writer) advance() {
	if w.locked && !w.long {
		w.store.health.advance()
	}
}

// takeLong lifts the usual deadlines for the rest of a transaction that works on much of the store.
func (tx *Tx) takeLong() {
	if tx.w.long {
		return
	}
	tx.fail(tx.w.exec(tx.w.store.dialect.takeLong))
	tx.w.long = true
	tx.w.store.health.clear()
}

// GiveUpAfter fails the store's writes from a few seconds after ctx ends, so that a database that
// hangs cannot keep a process from stopping. Calling undo ends that.
func (s *Store) GiveUpAfter(ctx context.Context) (undo func()) {
	undone := make(chan struct{})
	var waiting sync.WaitGroup
	waiting.Go(func() {
		select {
		case <-undone:
			return
		case <-ctx.Done():
		}
		select {
		case <-undone:
			return
		case <-time.After(shutdownGrace):
		}
		s.givenUp.Store(true)
		s.sockets.cut()
		<-undone
		s.givenUp.Store(false)
	})
	return func() {
		close(undone)
		waiting.Wait()
	}
}
