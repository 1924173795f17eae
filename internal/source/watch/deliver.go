package watch

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

const (
	// overtakeAfter is how long a send waits for the reply to the one before it. The wait keeps
	// answers in order, and its limit keeps a lost reply from holding up the session.
	overtakeAfter = 500 * time.Millisecond
	// shutdownGrace is how long a send may go on after the watcher is told to stop.
	shutdownGrace = 2 * time.Second
)

// carryOut does what a step asks for, in the background.
func (w *Watcher) carryOut(ctx context.Context, s *session, step gate.Step) {
	w.deliver(ctx, s, step.Sends)
	if step.Turn != nil {
		w.queue(ctx, s, step.Turn)
	}
	w.lookUp(ctx, step.Lookups)
}

// queue has a session wait for a slot. It has one place in the queue, which can only move forward.
func (w *Watcher) queue(ctx context.Context, s *session, turn *gate.Turn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	queued := s.turn != nil
	s.turn = s.turn.And(turn)
	w.slots.Writes.SetRank(&s.writing, s.turn.Rank)
	if queued {
		return
	}
	s.unreplied++
	s.sending.Add(1)
	w.group.Go(func() {
		defer s.sending.Done()
		defer w.locked(func() { s.unreplied-- })
		w.awaitTurn(ctx, s)
	})
}

func (w *Watcher) awaitTurn(ctx context.Context, s *session) {
	err := w.slots.Writes.Take(ctx, &s.writing)
	var turn *gate.Turn
	w.locked(func() { turn, s.turn = s.turn, nil })
	if err != nil {
		return // the next sender finds the answers in the outbox
	}
	step, err := w.gate.Resume(s.id, turn, w.slots.Writes)
	if err != nil {
		w.logStoreError(ctx, err)
		w.wake(s.id, readRequest{class: pace.Answer, force: true})
		return
	}
	w.carryOut(ctx, s, step)
	if step.Reread {
		w.wake(s.id, readRequest{class: pace.CatchUp, force: true})
	}
}

// deliver sends what the gate has handed out, in the background, and records each reply.
func (w *Watcher) deliver(ctx context.Context, s *session, sends []gate.Send) {
	for _, send := range sends {
		var previous chan struct{}
		replied := make(chan struct{})
		w.locked(func() {
			previous, s.lastSend = s.lastSend, replied
			s.unreplied++
			s.answers += len(send.Answers)
		})
		s.sending.Add(1)
		w.group.Go(func() {
			defer s.sending.Done()
			if previous != nil {
				select {
				case <-previous:
				case <-time.After(overtakeAfter):
				}
			}
			reply := w.send(ctx, s.id, send)
			close(replied)
			w.replied(ctx, s, send, reply)
			if reply.Outcome == call.Deferred && reply.Wait > 0 && len(send.Answers) > 0 {
				w.queue(ctx, s, &gate.Turn{Rank: send.Rank})
			}
			w.tellListeners(s, send.Answers, reply)
		})
	}
}

func (w *Watcher) send(ctx context.Context, session string, send gate.Send) call.Reply {
	sendCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })()

	var ids map[string]string
	err := w.checkMayLeave(sendCtx, send)
	heldBack := err != nil
	switch {
	case heldBack:
		err = fmt.Errorf("it was held back: %w", err)
	case len(send.Answers) > 0:
		ids, err = w.platform.Confirm(sendCtx, session, send.Answers)
	default:
		err = w.platform.Instruct(sendCtx, session, send.Message)
	}
	if !heldBack {
		pauseOn429(w.slots.Writes, err)
	}

	reply := call.Reply{Send: send.Seq, Outcome: platform.Outcome(err), Events: map[string]string{}}
	if heldBack || platform.Failure(err).Status == http.StatusTooManyRequests {
		reply.Outcome = call.Deferred
	}
	for _, a := range send.Answers {
		reply.Events[a.Call] = ids[a.Call]
	}
	if err != nil {
		reply.Error, reply.Wait = err.Error(), int(math.Ceil(platform.Failure(err).RetryAfter.Seconds()))
		w.log.Warn("a send was not accepted; history will tell what to do", "session", session, "error", err)
	}
	return reply
}

// checkMayLeave returns why a send that has been logged must not leave after all, or nil.
func (w *Watcher) checkMayLeave(ctx context.Context, send gate.Send) error {
	switch {
	case send.By != "": // a person's instruction is not the sender's work
		return nil
	case send.Stop != 0 && w.slots.Writes.Paused(): // it would close the call that the denial before it is for
		return errors.New("the request before it met the platform's rate limit")
	}
	return w.gate.MaySend(ctx)
}

// recordReply reports whether the reply was recorded before ctx ended.
func (w *Watcher) recordReply(ctx context.Context, session string, reply call.Reply) bool {
	for failures := 1; ; failures++ {
		err := w.gate.Replied(session, reply)
		if err == nil {
			return true
		}
		w.log.Error("a reply was not recorded", "session", session, "error", err)
		if !clock.Sleep(ctx, backoff(failures)) {
			return false
		}
	}
}

// replied records the reply to a send, and asks for the read that has to follow it.
func (w *Watcher) replied(ctx context.Context, s *session, send gate.Send, reply call.Reply) {
	if !w.recordReply(ctx, s.id, reply) {
		return
	}
	w.locked(func() {
		switch {
		case reply.Outcome != call.Accepted:
			// A refusal often means that the session has been archived, which no event shows, or that
			// an event before the cursor has closed the call.
			refused := reply.Outcome == call.Refused
			object := refused || reply.Outcome == call.Postponed
			w.wakeLocked(s, readRequest{class: pace.Answer, force: true, object: object, recheck: refused})
		case send.Stop != 0:
			// Until we see that it has stopped, it is interrupted again and again.
			w.wakeLocked(s, readRequest{class: pace.Interrupt, force: true})
		case !s.streaming:
			// Only history proves delivery. A caller who listens reads it for themselves.
			w.wakeLocked(s, readRequest{class: s.classWithoutAsk(), force: len(s.listeners) == 0})
		}
	})
}
