package watch

import (
	"context"
	"errors"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// Instruct sends a session a message from a user or, if message is empty, interrupts it. The
// instruction is on record before it leaves, and it is never sent again, so a standby sends it too.
func (r *Relay) Instruct(ctx context.Context, user, id, message string) error {
	if err := r.slotFor(ctx, id, message); err != nil {
		return err
	}
	send, err := r.gate.Instruct(user, id, message)
	if err != nil {
		r.Slots.Writes.GiveBack(1)
		return err
	}
	w, term := r.current()
	reply := w.send(ctx, id, send)
	if term != nil {
		var s *session
		w.locked(func() { s = w.session(id) })
		w.replied(ctx, s, send, reply)
	} else if w.recordReply(ctx, id, reply) {
		w.logStoreError(ctx, r.post(leaderRequest{Session: id, Object: reply.Outcome == call.Refused}))
	}
	switch reply.Outcome {
	case call.Accepted:
		return nil
	case call.Uncertain:
		const unknown = "It is not known whether the platform took it; look at the session before you try again. "
		return authority.Undelivered{Refusal: authority.Refusal(unknown + reply.Error)}
	}
	refusal := "It was not delivered: " + reply.Error
	if message != "" {
		refusal = strings.TrimSuffix(refusal, ".") + ". It is on record all the same, so you cannot approve this session's calls."
	}
	return authority.Undelivered{Refusal: authority.Refusal(refusal)}
}

// slotFor waits for a slot for an instruction.
func (r *Relay) slotFor(ctx context.Context, id, message string) error {
	class := pace.Traffic
	if message == "" {
		class = pace.Interrupt
		if s, err := r.store.Session(ctx, id); err == nil && s.Working() { // the gate reports any other case
			class = pace.Halt
		}
	}
	err := r.slot(ctx, slotRequest{Rank: pace.Rank{Class: class}})
	if errors.Is(err, ErrNoSlot) {
		return authority.Refusal("It was not sent: the platform's limit on writes left no room for it in time. Try again.")
	}
	return err
}

// enforceStops has the gate answer and interrupt each active session that a stop covers. It needs
// no read, unless only the session list has shown that a session is at work.
func (w *Watcher) enforceStops(ctx context.Context) error {
	state, err := w.store.Service(ctx)
	if err != nil || len(state.Stops) == 0 {
		return err
	}
	for _, stop := range state.Stops {
		if stop.Entry > w.lastStop {
			w.wakeForStop(stop)
			w.lastStop = stop.Entry
		}
	}
	var active []string
	w.locked(func() {
		for id, s := range w.sessions {
			if s.followed && s.recorded {
				active = append(active, id)
			}
		}
	})
	steps, err := w.gate.Enforce(active, w.slots.Writes)
	for id, step := range steps {
		var s *session
		w.locked(func() {
			s = w.session(id)
			onlyTheListShowsItRunning := s.status == wire.Running && s.listed.After(s.read) && !step.Running && !s.streaming
			if onlyTheListShowsItRunning {
				w.slots.Reads.Raise(&s.reading, pace.Halt)
				notify(s.wakeup)
			}
		})
		w.carryOut(ctx, s, step)
	}
	return err
}
