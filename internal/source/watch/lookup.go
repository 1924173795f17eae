package watch

import (
	"context"
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/store"
)

// lookUp has the gate look up the records of calls, each by itself and in the background. A
// session with an allow that has been cleared is read at once, which sends the allow.
func (w *Watcher) lookUp(ctx context.Context, calls []store.CallKey) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, key := range calls {
		s := w.session(key.Session)
		if s.lookups[key.ID] != nil {
			continue
		}
		done := make(chan struct{})
		s.lookups[key.ID] = done
		w.group.Go(func() {
			defer close(done)
			ready, err := w.gate.LookUp(ctx, key)
			if err != nil && ctx.Err() == nil {
				w.log.Error("a lookup was not recorded", "session", s.id, "error", err)
			}
			w.locked(func() {
				delete(s.lookups, key.ID)
				if ready {
					w.wakeLocked(s, readRequest{class: pace.Answer, force: true})
				}
			})
		})
	}
}

// lookUpDue starts the lookups that are due in one session or, for the empty one, in all. It
// reports whether there are any.
func (w *Watcher) lookUpDue(ctx context.Context, session string) (bool, error) {
	due, err := w.store.LookupsDue(ctx, session, w.store.Now())
	w.lookUp(ctx, slices.Collect(maps.Keys(due)))
	return len(due) > 0, err
}

// awaitLookups returns once the session's lookups in progress have been recorded.
func (w *Watcher) awaitLookups(s *session) {
	var pending []chan struct{}
	w.locked(func() { pending = slices.Collect(maps.Values(s.lookups)) })
	for _, done := range pending {
		<-done
	}
}
