package gate

import (
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// interruptEvery is how long a stopped session may seem to go on before it is interrupted again.
// The wait doubles each time, up to interruptAtLeast.
const (
	interruptEvery   = 3 * time.Second
	interruptAtLeast = 48 * time.Second
)

// interrupt adds an interrupt to step if a stopped session is still at work. It follows the
// denials, so that those are what the calls are closed by.
func (o op) interrupt(l *call.Ledger, step *Step) {
	stop := o.stopOf(l)
	if stop == nil || l.Ended() != "" {
		return
	}
	var last call.Halt
	if l.Halt.Stop == stop.Entry {
		last = l.Halt
	}
	// A denial wakes the agent, so it is followed by an interrupt however recent the last one is.
	// An ask that is still being read is about to get one, and so is one whose denial was deferred.
	woken := len(step.Sends) > 0
	busy := l.Working() || slices.ContainsFunc(l.AwaitingResult(), func(c *call.Call) bool {
		answerHasLeft := c.Decision != nil && !c.WaitsItsTurn()
		return c.Open() && (answerHasLeft || !c.Answerable())
	})
	doublings := min(max(last.Tries-1, 0), 8)
	due := o.Now().Sub(last.Time).Abs() >= min(interruptEvery<<doublings, interruptAtLeast)
	needed := woken || (busy && due)
	if !needed {
		return
	}
	rank := pace.Rank{Class: pace.Interrupt, Since: last.Time} // so that no second try goes before a first
	if woken || l.Working() {
		rank.Class = pace.Halt
	}
	hasSlot := step.slots.take(rank)
	if !hasSlot {
		step.Turn = turnAt(rank, nil)
		return
	}
	step.Sends = append(step.Sends, o.instruct(l, call.Instruction{Stop: stop.Entry}))
}

func (o op) instruct(l *call.Ledger, i call.Instruction) Send {
	return Send{Seq: o.Append(store.Record{Kind: call.KindInstruction, Session: l.ID, Data: i}), Instruction: i}
}

// Enforce hands out what the stops in force have yet to send, as far as writes has slots. It
// returns a step for each of the given sessions that a stop covers.
func (g *Gate) Enforce(sessions []string, writes *pace.Limiter) (steps map[string]Step, err error) {
	slots := &slots{writes: writes}
	defer slots.end(&err)
	err = g.update(func(o op) error {
		var working, others []*call.Ledger
		for _, session := range sessions {
			l := o.Ledger(session)
			covered := l.Live && o.stopOf(l) != nil
			if covered && l.Working() {
				working = append(working, l)
			} else if covered {
				others = append(others, l)
			}
		}
		steps = map[string]Step{}
		slots.begin()
		for _, l := range append(working, others...) {
			step := Step{Running: l.Working(), slots: slots}
			o.dispatch(l, nil, &step)
			steps[l.ID] = step
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return steps, nil
}

// MaxInstruction is the longest message to a session, in characters.
const MaxInstruction = 20_000

// Instruct records a person's message to a session or, if message is empty, their interrupt. The
// caller has a slot for it, sends it, and reports to Replied.
func (g *Gate) Instruct(user, session, message string) (send Send, err error) {
	err = g.update(func(o op) error {
		account := o.Service().Accounts[user]
		switch {
		case !authority.CanOperate(account, o.Now()):
			return onlyReads
		case o.Service().Observing:
			return authority.Refusal("Holdpoint is only observing, and sends nothing.")
		case utf8.RuneCountInString(message) > MaxInstruction:
			return authority.Refusal(fmt.Sprintf("Keep the message within %d characters.", MaxInstruction))
		}
		l, err := o.governed(session)
		switch {
		case err != nil:
			return err
		case l.Ended() != "":
			return authority.Refusal("The session was " + l.Ended() + ".")
		case message != "" && o.stopOf(l) != nil:
			return authority.Refusal(stopped)
		case message != "" && !authority.CanMessage(account, o.Service(), l.Workflow, o.Now()):
			return authority.Refusal("A message needs a confirmed account with a role in this session's workflow.")
		}
		send = o.instruct(l, call.Instruction{By: user, Message: message})
		o.lapseAfterMessage(l)
		return nil
	})
	return send, err
}
