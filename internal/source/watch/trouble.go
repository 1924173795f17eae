package watch

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// troubleAfter is how many reads of a session fail in a row before anybody is told.
const troubleAfter = 3

// trouble is a run of failed reads of one session.
type trouble struct {
	failures int
	since    time.Time
	cause    string // of the latest
}

// noteTrouble takes what came of a read. Success ends the run, and so does a refusal, which opens an exception.
func (w *Watcher) noteTrouble(ctx context.Context, s *session, err error) {
	if ctx.Err() != nil {
		return
	}
	var before, after trouble
	w.locked(func() {
		before = s.trouble
		if err != nil && !platform.Failure(err).Final() {
			after = trouble{before.failures + 1, cmp.Or(before.since, w.store.Now()), withoutSession(err, s.id)}
		}
		s.trouble = after
	})
	switch {
	case after.failures == troubleAfter:
		w.log.Warn("a session's history cannot be read; trying on", "session", s.id, "error", err)
	case before.failures >= troubleAfter && err == nil:
		w.log.Info("a session's history can be read again", "session", s.id)
	}
}

// withoutSession puts a failure in words for every reader, of whom some may not know of the session.
func withoutSession(err error, id string) string {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return strings.ReplaceAll(err.Error(), id, "a session")
}

// addTo counts a lasting trouble in a pulse, which tells of the oldest.
func (t trouble) addTo(p *health.Pulse) {
	if t.failures < troubleAfter {
		return
	}
	p.Unreadable++
	if p.Unreadable == 1 || t.since.Before(p.UnreadableSince) {
		p.UnreadableSince, p.UnreadableCause = t.since, t.cause
	}
}
