package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
)

// Why Watch can give up.
var (
	ErrIdle       = errors.New("the session has been idle for too long")
	ErrReconnects = errors.New("the platform could not be reached again")
)

// Sent is one attempt to give the platform an answer.
type Sent struct {
	wire.Answer
	Error string // empty if the platform accepted it
}

// listener collects a session's answers for one caller. Watcher.mu guards sent.
type listener struct {
	*Watcher
	s    *session
	sent []Sent
	news chan struct{}
}

func (w *Watcher) listen(id string) (*listener, error) {
	if !wire.ValidID(id) {
		return nil, fmt.Errorf("%.80q is not a session's id", id)
	}
	l := &listener{Watcher: w, news: make(chan struct{}, 1)}
	w.locked(func() {
		l.s = w.session(id)
		l.s.listeners = append(l.s.listeners, l)
	})
	return l, nil
}

func (l *listener) close() {
	l.locked(func() { l.s.listeners = slices.DeleteFunc(l.s.listeners, func(x *listener) bool { return x == l }) })
}

// tellListeners passes on the reply to a send.
func (w *Watcher) tellListeners(s *session, answers []wire.Answer, reply call.Reply) {
	w.locked(func() {
		s.unreplied--
		for _, l := range s.listeners {
			for _, a := range answers {
				l.sent = append(l.sent, Sent{a, reply.Error})
			}
			notify(l.news)
		}
	})
}

// take returns what has been sent since it was last called.
func (l *listener) take() (sent []Sent) {
	l.locked(func() { sent, l.sent = l.sent, nil })
	return sent
}

// settle waits for the sends and lookups under way and, out of scope, for the read that could start another.
func (l *listener) settle(ctx context.Context) {
	for {
		var settled bool
		l.locked(func() {
			underWay := l.s.unreplied > 0 || len(l.s.lookups) > 0
			lastReadToCome := l.s.followed && !l.inScope(l.s) && l.s.faults == 0 && !l.s.resending
			settled = !underWay && !lastReadToCome
		})
		if settled || !clock.Sleep(ctx, 2*time.Millisecond) {
			return
		}
	}
}

// Poll reads one session and answers it. It reads again after a send, to see it applied, and
// leaves an agent that keeps asking to the next poll. It needs Serve to be running.
func (w *Watcher) Poll(ctx context.Context, id string) (all []Sent, err error) {
	const rounds = 8
	l, err := w.listen(id)
	if err != nil {
		return nil, err
	}
	defer l.close()
	for range rounds {
		err = w.Refresh(ctx, id)
		l.settle(ctx)
		sent := l.take()
		all = append(all, sent...)
		if err != nil || len(sent) == 0 {
			break
		}
	}
	return all, err
}

// Patience says when Watch gives up. Zero means never.
type Patience struct {
	Reconnects int           // tries in a row that bring nothing
	Idle       time.Duration // with no event, while the agent rests and no call is open
}

// Watch keeps one session in scope, and calls each with every answer that it is sent. It returns
// nil when the session has ended. It needs Serve to be running.
func (w *Watcher) Watch(ctx context.Context, id string, p Patience, each func(Sent)) error {
	l, err := w.listen(id)
	if err != nil {
		return err
	}
	defer l.close()
	report := func() {
		for _, sent := range l.take() {
			each(sent)
		}
	}
	err = l.watch(ctx, p, report)
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	l.settle(last)
	report()
	return err
}

func (l *listener) watch(ctx context.Context, p Patience, report func()) error {
	defer l.hold(l.s.id)()
	began := time.Now()
	l.locked(func() {
		l.s.ended, l.s.lost, l.s.faults = false, nil, 0 // an earlier follower's findings
		l.wakeLocked(l.s, readRequest{class: pace.Answer})
	})
	tick := time.NewTicker(l.scaled(200 * time.Millisecond))
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.news:
		case <-tick.C:
		}
		report()
		var now followerStatus
		var resting bool
		l.locked(func() {
			now = l.s.followerStatus
			resting = !l.s.running && l.s.read.After(began) && time.Since(clock.Later(began, l.s.cursor.News)) > p.Idle
		})
		switch {
		case now.ended:
			return nil
		case now.lost != nil:
			return fmt.Errorf("%w: %w", errLost, now.lost)
		case p.Reconnects > 0 && now.faults > p.Reconnects:
			return fmt.Errorf("%w in %d tries", ErrReconnects, p.Reconnects)
		case p.Idle > 0 && resting && now.faults <= 1 && !l.hasOpenCall(ctx):
			return ErrIdle
		}
	}
}

// hasOpenCall errs towards yes, which keeps the watch going.
func (l *listener) hasOpenCall(ctx context.Context) bool {
	calls, err := l.store.AwaitingResult(ctx, l.s.id)
	l.logStoreError(ctx, err)
	return err != nil || slices.ContainsFunc(calls, (*call.Call).Open)
}
