package gate

import (
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
)

// Streamed records events from the stream of a session whose history has been read since the
// stream opened. It judges the calls among them and hands out the answers that are ready, as far as
// writes has slots. A nil limiter always has.
func (g *Gate) Streamed(session string, events []wire.Event, writes *pace.Limiter) (step Step, err error) {
	slots := &slots{writes: writes}
	defer slots.end(&err)
	err = g.updateWith(context.Background(), session, events, func(o op) error {
		step = Step{slots: slots.begin()}
		l := o.Ledger(session)
		for _, e := range events {
			novelty := o.event(l, call.Receipt{Source: call.Stream}, e)
			if novelty != alreadyLogged && pointsToHistory(l, e) {
				step.Reread = true
			}
		}
		hasAnswers := o.judgeStreamed(l, events, &step)
		o.noteDoubts(l, &step)
		step.Running = l.Status == wire.Running
		if hasAnswers || o.stopOf(l) != nil {
			o.dispatch(l, nil, &step)
		}
		return nil
	})
	if err != nil {
		return Step{}, err
	}
	return step, nil
}

// judgeStreamed judges the calls among events that need no read of history, and reports whether
// an answer may have become ready to leave.
func (o op) judgeStreamed(l *call.Ledger, events []wire.Event, step *Step) (hasAnswers bool) {
	awaitsLookup := func(c *call.Call) bool { return c.NeedsLookup() && c.InOutbox() }
	for _, e := range events {
		if e.Call == nil {
			// An allow that needs a lookup waits for the calls before it to end.
			mayEndACall := e.Result != nil || e.Status != nil
			hasAnswers = hasAnswers || (mayEndACall && slices.ContainsFunc(l.AwaitingResult(), awaitsLookup))
			continue
		}
		c := l.Call(e.ID)
		if c == nil || c.Erased != nil { // an erased event has come again
			continue
		}
		if o.needsHistory(l, c) {
			step.Urgent = step.Urgent || c.Verdict == nil
			continue
		}
		o.judge(l, c)
		step.noteLookup(c)
		hasAnswers = hasAnswers || c.InOutbox()
	}
	return hasAnswers
}

// noteDoubts says in step what history has to settle about the calls that the stream has changed.
func (o op) noteDoubts(l *call.Ledger, step *Step) {
	for _, c := range l.ChangedCalls() {
		step.MayStop = step.MayStop || o.mayStop(l, c)
		if c.Seq == 0 && !c.Gap { // an event names a call that the stream has lost
			step.Urgent = true
		}
		if c.HasUnraisedFindings() {
			step.Reread = true
			step.Urgent = step.Urgent || (o.governs(l) && !o.Service().Observing) // elsewhere every answer is an outsider's
		}
	}
}

// pointsToHistory reports whether e ends something, or shows work in a thread that we do not stream.
func pointsToHistory(l *call.Ledger, e wire.Event) bool {
	if s := e.Status; s != nil {
		finished := s.Name == wire.Idle && s.StopReason != wire.RequiresAction
		return s.Name == wire.Terminated || (finished && (l.Threaded || !s.OfThread))
	}
	return e.Type == wire.Interrupt || e.Type == wire.SessionDeleted || e.Type == wire.ThreadCreated || e.Update != nil
}
