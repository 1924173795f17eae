package watch

import (
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/clock"
	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/platform"
)

const (
	// overtakeAfter is how long a send waits for the reply to the one before it. The wait keeps
	// answers in order, and its limit keeps a lost reply from holding up the session.
	overtakeAfter = 500 * time.Millisecond
	// lastWords is how long a send may go on after the watcher is told to stop.
	lastWords = 2 * time.Second
)

// deliver sends what the gate has handed out, in the background, and records each reply.
func (w *Watcher) deliver(ctx context.Context, s *session, sends []gate.Send) {
	for _, send := range sends {
		var previous chan struct{}
		replied := make(chan struct{})
		w.locked(func() { previous, s.lastSend, s.unreplied = s.lastSend, replied, s.unreplied+1 })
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
			w.replied(ctx, s, reply)
			w.tell(s, send.Answers, reply)
		})
	}
}

func (w *Watcher) send(ctx context.Context, session string, send gate.Send) call.Reply {
	sendCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, cancel) })()

	var ids map[string]string
	var err, deposed error
	if send.By == "" { // a person's instruction is not the sender's work
		deposed = w.gate.MaySend(sendCtx)
	}
	var pause time.Duration
	switch w.locked(func() { pause = time.Until(w.sendsPaused) }); {
	case deposed != nil:
		err = errors.New("it was held back, since another process may have taken over")
	case pause > 0:
		err = platform.Error{Status: http.StatusTooManyRequests, Message: "to an earlier send; this one was held back", RetryAfter: pause}
	case len(send.Answers) > 0:
		ids, err = w.platform.Confirm(sendCtx, session, send.Answers)
	default:
		err = w.platform.Instruct(sendCtx, session, send.Message)
	}
	if wait := platform.Failure(err).RetryAfter; wait > 0 && pause <= 0 {
		w.locked(func() { w.sendsPaused = time.Now().Add(wait) })
	}

	reply := call.Reply{Send: send.Seq, Outcome: platform.Outcome(err), Events: map[string]string{}}
	if deposed != nil {
		reply.Outcome = call.Postponed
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

// record reports whether the reply was recorded before ctx ended.
func (w *Watcher) record(ctx context.Context, session string, reply call.Reply) bool {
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

func (w *Watcher) replied(ctx context.Context, s *session, reply call.Reply) {
	if !w.record(ctx, s.id, reply) {
		return
	}
	w.locked(func() {
		switch {
		case reply.Outcome != call.Accepted:
			// A refusal often means that the session has been archived, which no event shows, or that
			// an event before the cursor has closed the call.
			w.wakeLocked(s, wish{priority: urgent, owed: true, object: reply.Outcome != call.Uncertain && reply.Wait == 0, recheck: reply.Outcome == call.Refused})
		case !s.streaming:
			// Only history proves delivery. A caller who listens reads it for themselves.
			w.wakeLocked(s, wish{priority: arrival, owed: len(s.listeners) == 0})
		}
	})
}
