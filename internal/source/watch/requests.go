package watch

import (
	"context"
	"errors"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// read makes one request, once it has a slot.
func (w *Watcher) read(ctx context.Context, ticket *pace.Ticket, request func() error) error {
	if err := w.slots.Reads.Take(ctx, ticket); err != nil {
		return err
	}
	w.reads.Add(1)
	err := request()
	pauseOn429(w.slots.Reads, err)
	return err
}

// pauseOn429 tells a limiter of a 429, if err is one.
func pauseOn429(l *pace.Limiter, err error) {
	if wait := platform.Failure(err).RetryAfter; wait > 0 {
		l.Throttled(wait)
	}
}

// readList is read for the session list, whose refusal is the whole workspace's.
func (w *Watcher) readList(ctx context.Context, ticket *pace.Ticket, request func() error) error {
	err := w.read(ctx, ticket, request)
	if cause := platform.Failure(err); err == nil || cause.Final() {
		w.refusal.Store(int64(cause.Status))
	}
	return err
}

// readOf is read for one session. Its error is Final only if the platform refuses that session, and
// not the whole workspace: that is an outage, which says nothing about any session and will end.
func (w *Watcher) readOf(ctx context.Context, s *session, request func() error) error {
	var before int64
	err := w.read(ctx, &s.reading, func() error {
		before = w.refusal.Load()
		w.locked(func() { delete(w.crowd, s) }) // now, so that one slow read does not keep the others from their streams
		return request()
	})
	cause := platform.Failure(err)
	if !cause.Final() {
		return err
	}
	listErr := w.readList(ctx, &s.reading, func() error {
		_, err := w.platform.Probe(ctx)
		return err
	})
	listRefused := cause.Status == int(before) || cause.Status == platform.Failure(listErr).Status
	if listRefused || (cause.Status == http.StatusForbidden && listErr != nil) {
		return errors.New("the workspace cannot be read: " + cause.Error())
	}
	return err
}

// How often in a row a page may be tried again: where something else could go on meanwhile, and where nothing can.
const fewRetries, manyRetries = 2, 30

// eachPage reads one of a session's lists to its last page. To give up is to read it all again, so a
// page that fails is tried again once for each heavyBytes before it, up to retries times. One that only
// lacked room is always tried again.
func (w *Watcher) eachPage(ctx context.Context, s *session, p *platform.Pager, retries int, readPage func() error) error {
	p.Room, p.Pressing = w.room, func() bool { return w.slots.Reads.RankOf(&s.reading).Class >= pace.Answer }
	for failures := 0; !p.Ended; {
		err := w.readOf(ctx, s, func() error {
			defer w.roomForPage(ctx, s)()
			return readPage()
		})
		refused := platform.Failure(err).Final()
		outOfTries := failures >= min(retries, p.Bytes/heavyBytes) && !errors.Is(err, platform.ErrNoRoom)
		switch {
		case err == nil:
			failures = 0
			continue
		case refused && failures > 0: // perhaps only because its cursor has expired
			return errors.New("a page could not be read again: " + err.Error())
		case refused, outOfTries:
			return err
		}
		failures++
		w.noteTrouble(ctx, s, err)
		if !clock.Sleep(ctx, w.scaled(backoff(failures))) {
			return err
		}
	}
	return nil
}

// maxPages is how many pages of history are held at once, beside those that something waits on.
// Reading them faster than they are recorded would only fill the memory and the writer's queue.
const maxPages = 8

// roomForPage waits until s may hold a page, or until something waits on it.
func (w *Watcher) roomForPage(ctx context.Context, s *session) (done func()) {
	for ctx.Err() == nil && w.slots.Reads.RankOf(&s.reading).Class <= pace.CatchUp {
		select {
		case w.pages <- struct{}{}:
			return func() { <-w.pages }
		case <-s.wakeup:
		case <-ctx.Done():
		}
	}
	return func() {}
}
