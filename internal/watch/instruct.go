package watch

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/gate"
)

// Instruct sends a session a message from a user or, if message is empty, interrupts it. The
// instruction is on record before it leaves, and it is never sent again, so a standby sends it too.
func (r *Relay) Instruct(ctx context.Context, user, id, message string) error {
	send, err := r.gate.Instruct(user, id, message)
	if err != nil {
		return err
	}
	w, term := r.current()
	reply := w.send(ctx, id, send)
	if term != nil {
		var s *session
		w.locked(func() { s = w.session(id) })
		w.replied(ctx, s, reply)
	} else if w.record(ctx, id, reply) {
		_ = r.post(errand{Session: id, Object: reply.Outcome == call.Refused}) // the session list would show it too
	}
	switch reply.Outcome {
	case call.Accepted:
		return nil
	case call.Uncertain:
		return gate.Refusal("It is not known whether the platform took it; look at the session before you try again. " + reply.Error)
	}
	return gate.Refusal("It was not delivered: " + reply.Error)
}

// enforceStops has the gate answer and interrupt each active session that a stop covers. It needs
// no read, so a spent budget does not delay it.
func (w *Watcher) enforceStops(ctx context.Context) error {
	state, err := w.gate.Store().Service(ctx)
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
	sends, err := w.gate.Enforce(active)
	for id, each := range sends {
		var s *session
		w.locked(func() { s = w.session(id) })
		w.deliver(ctx, s, each)
	}
	return err
}
