package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// syncTries is how often a pass tries a read before it gives up.
const syncTries = 3

// Pass says what Sync did.
type Pass struct {
	Sessions int // known in all
	Read     int
	Events   int // added
	Answers  int // sent
}

// Sync makes one pass and returns. It reads every session that is new, has moved or has a call
// waiting, and others until it has made half of a minute's reads, longest unread first. If send is true
// the caller must hold the sender's lock. A session that fails does not stop the others.
func (w *Watcher) Sync(ctx context.Context, send bool) (pass Pass, err error) {
	defer w.group.Wait()
	if err := errors.Join(w.resume(ctx), w.wakeAwaiting(ctx)); err != nil {
		return pass, err
	}
	if !send {
		if err := w.leaveReadsToSender(ctx); err != nil {
			return pass, err
		}
	}
	if err := w.listAll(ctx, send); err != nil {
		return pass, err
	}
	if err := w.gate.Tick(ctx); err != nil {
		return pass, err
	}
	var sessions []*session
	needed := map[*session]bool{}
	w.locked(func() {
		pass.Sessions = len(w.sessions)
		for _, s := range w.sessions {
			needed[s] = s.readRequest.class != 0 || s.cursor.Searched.IsZero()
			if needed[s] || !s.cursor.Done {
				sessions = append(sessions, s)
			}
		}
		slices.SortFunc(sessions, func(a, b *session) int {
			return cmp.Or(cmp.Compare(b.readRequest.class, a.readRequest.class), a.cursor.Searched.Compare(b.cursor.Searched))
		})
	})

	var readers errgroup.Group
	var failures []error
	readers.SetLimit(8)
	for _, s := range sessions {
		if !needed[s] && int(w.reads.Load()) > w.ReadsPerMinute/2 {
			break
		}
		readers.Go(func() error {
			err := w.syncSession(ctx, s, send, &pass)
			if cause := platform.Failure(err); cause.Final() {
				err = w.recordLoss(ctx, s, cause)
				if err == nil && cause.Status != http.StatusNotFound {
					err = cause
				}
			}
			w.locked(func() {
				pass.Answers += s.answers
				if err != nil {
					failures = append(failures, fmt.Errorf("session %s: %w", s.id, err))
				} else {
					pass.Read++
				}
			})
			return nil
		})
	}
	_ = readers.Wait() // each has put its error in failures
	failures = append(failures, w.gate.FinishAssignments(ctx))
	if send {
		failures = append(failures, w.pulse())
	}
	return pass, errors.Join(failures...)
}

// listAll makes one whole sweep of the session list. Only the sender logs an outage.
func (w *Watcher) listAll(ctx context.Context, isSender bool) error {
	for failures := 1; ; failures++ {
		err := w.newLister().listAll(ctx)
		if isSender {
			w.recordOutage(ctx, err, failures)
		}
		if err == nil {
			return nil
		}
		if failures == syncTries || !clock.Sleep(ctx, w.scaled(backoff(failures))) {
			return fmt.Errorf("listing the sessions: %w", err)
		}
	}
}

// leaveReadsToSender slows a pass down by what the sender, which is another process, read in its last minute.
func (w *Watcher) leaveReadsToSender(ctx context.Context) error {
	pulse, err := health.Pulses.Get(ctx, w.store.Reader, "")
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	w.slots.Reads = pace.NewLimiter(max(w.ReadsPerMinute-pulse.Reads, w.ReadsPerMinute/10))
	return nil
}

// syncSession reads a session and answers it. It reads again after each send, to see it applied
// or to retry it, and leaves an agent that keeps asking to the next pass.
func (w *Watcher) syncSession(ctx context.Context, s *session, send bool, pass *Pass) error {
	const rounds, patience = 8, 5 * time.Second
	w.slots.Reads.SetRank(&s.reading, pace.Rank{Class: pace.Answer, Since: time.Now()})
	for round, failures := 1, 0; round <= rounds; round++ {
		p := readPlan{threads: round == 1, urged: round == 1, send: send && round < rounds}
		var asked readRequest
		w.locked(func() {
			// A short history costs one read either way.
			p.recheck = round == 1 && (s.cursor.length() == 0 || time.Now().After(s.cursor.searchDue(w.scaled)))
			asked, s.readRequest = s.readRequest, readRequest{}
		})
		p.object, p.recheck = asked.object, p.recheck || asked.recheck
		step, err := w.catchUp(ctx, s, p)
		if err != nil {
			w.locked(func() { s.readRequest = s.readRequest.merge(asked) })
			failures++
			giveUp := failures == syncTries || round == rounds || platform.Failure(err).Final()
			if giveUp || !clock.Sleep(ctx, w.scaled(backoff(failures))) {
				return err
			}
			continue
		}
		w.locked(func() { pass.Events += step.Added })
		var due bool
		if p.send {
			due, err = w.lookUpDue(ctx, s.id)
			if err != nil {
				return err
			}
			w.awaitLookups(s)
		}
		if len(step.Sends) > 0 || step.Turn != nil || len(step.Lookups) > 0 || due {
			s.sending.Wait()
			continue
		}
		if step.Reread {
			continue
		}
		wait := step.ResendAt.Sub(w.store.Now())
		if step.ResendAt.IsZero() || wait > patience || !clock.Sleep(ctx, wait) {
			return nil
		}
	}
	return nil
}
