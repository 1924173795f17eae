package watch

import (
	"context"
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
)

// Discover keeps the whole workspace in scope until ctx ends. It needs Serve to be running.
func (w *Watcher) Discover(ctx context.Context) error {
	select {
	case <-w.resumed:
	case <-ctx.Done():
		return nil
	}
	if w.wholeWorkspace.Swap(true) {
		return errors.New("the workspace is already being watched")
	}
	defer w.locked(func() {
		w.wholeWorkspace.Store(false)
		for _, s := range w.sessions {
			notify(s.wakeup)
		}
	})
	if err := w.wakeAwaiting(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	w.discover(ctx)
	return nil
}

// hold keeps a session in scope until release is called.
func (w *Watcher) hold(id string) (release func()) {
	var s *session
	w.locked(func() {
		s = w.session(id)
		s.holds++
	})
	return func() {
		w.locked(func() { s.holds-- })
		notify(s.wakeup)
	}
}

// inScope reports whether s is followed from one read to the next. The caller holds mu.
func (w *Watcher) inScope(s *session) bool { return s.holds > 0 || w.wholeWorkspace.Load() }

// wanted reports whether there is reason to read the session again. Out of scope, that takes a
// caller who waits, a forced request, or an answer to send again.
func (f *follower) wanted() bool {
	return f.inScope(f.s) || len(f.s.readers) > 0 || f.s.readRequest.force || !f.step.ResendAt.IsZero()
}

// dismiss ends the following if it is no longer wanted.
func (f *follower) dismiss() bool {
	var wanted bool
	f.locked(func() {
		wanted = f.wanted()
		if !wanted {
			f.s.readRequest, f.s.activity = readRequest{}, "dismissed" // so that it counts as moved when it is next listed
		}
	})
	return !wanted && f.retire()
}

// wakeForStop reads the sessions that may be at work out of scope, so that a new stop reaches them.
func (w *Watcher) wakeForStop(stop service.Stop) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = time.Now()
	for id, s := range w.sessions {
		mayBeWorking := s.running || (!s.cursor.Done && time.Since(s.cursor.News) < linger)
		covered := id == stop.Session || (stop.Session == "" && mayBeWorking)
		if s.recorded && !w.inScope(s) && covered {
			w.wakeLocked(s, readRequest{class: pace.Arrival, force: true})
		}
	}
}
