package gate

import (
	"cmp"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Send is one request: answers, or else a message or an interrupt. Its entry is already durable.
type Send struct {
	Seq     int64
	Answers []wire.Answer // empty for an instruction
	Rank    pace.Rank     // of the answers, should they have to queue again
	call.Instruction
}

// request is answers that can leave together.
type request struct {
	answers []wire.Answer
	rank    pace.Rank // that of the most pressing
	alone   bool      // it takes no more answers
}

// dispatch logs what may leave now, as far as there are slots, and adds it to step. Without a read
// of history behind it, it makes first attempts only. Only the sender logs any.
func (o op) dispatch(l *call.Ledger, read *Read, step *Step) {
	if o.Service().Observing || !o.gate.leads(o.Tx) {
		return
	}
	for _, r := range o.ready(l, read, step) {
		hasSlot := step.slots.take(r.rank)
		if !hasSlot {
			step.Turn = turnAt(r.rank, read)
			return
		}
		seq := o.Append(store.Record{Kind: call.KindSend, Session: l.ID, Data: call.Send{Answers: r.answers}})
		step.Sends = append(step.Sends, Send{Seq: seq, Answers: r.answers, Rank: r.rank})
	}
	o.interrupt(l, step)
}

// queue is what stands before a thread's next call. A thread takes its confirmations in call order,
// and hides the ones that come early.
type queue struct {
	open      bool // an earlier call is open
	undecided bool // and one has no answer that can leave
	running   bool // and one may run before the next is answered
}

// ready returns the session's answers that may leave, in order.
func (o op) ready(l *call.Ledger, read *Read, step *Step) (requests []request) {
	queues := map[string]queue{}
	for _, c := range l.AwaitingResult() {
		if c.Stale || o.whyRestoreVoidsAllow(c) != "" || (c.InOutbox() && c.Allowed()) {
			o.judge(l, c) // which voids an allow that a doubt, a stop or a policy has overtaken
		}
		before := queues[c.Thread]
		holdsUpLaterCalls := c.Open() && !c.Imported && !l.Async && !wire.Before(c.At, l.ProgressOf(c).MovedOn)
		if holdsUpLaterCalls {
			undecided := c.Answerable() && c.Decision == nil
			queues[c.Thread] = queue{open: true, undecided: before.undecided || undecided, running: before.running || running(l, c)}
		}
		if !c.InOutbox() || before.undecided {
			continue
		}
		if read != nil && read.skipped[c.Thread] {
			step.Reread, step.Urgent = true, true
			continue
		}
		due, notBefore := o.due(c, read, before)
		if !due {
			step.resendBy(notBefore)
			continue
		}
		if c.Allowed() && c.MayHaveBeenSent() {
			o.withholdIfOutdated(l, c)
		}
		if c.Withheld != "" {
			step.Reread = true
			continue
		}
		if o.awaitsLookup(c, before) {
			if c.Failures == 0 && !heldByEarlierCall(c, before) { // a retry has its own timer
				step.Lookups = append(step.Lookups, store.CallKey{Session: c.Session, ID: c.ID})
			}
			after := queues[c.Thread]
			after.undecided = holdsUpLaterCalls
			queues[c.Thread] = after
			continue
		}
		requests = withAnswer(requests, c, o.rank(l, c))
	}
	return requests
}

// withAnswer adds c's answer to the last request. One that the platform has refused goes alone.
func withAnswer(requests []request, c *call.Call, rank pace.Rank) []request {
	answer := wire.Answer{Call: c.ID, Result: c.Decision.Result, Message: c.Decision.Message}
	refusals := c.Count(call.Refused)
	if refusals > 1 {
		answer.Message = "" // it may be what the platform objects to
	}
	if len(requests) == 0 || requests[len(requests)-1].alone || refusals > 0 {
		return append(requests, request{answers: []wire.Answer{answer}, rank: rank, alone: refusals > 0})
	}
	last := &requests[len(requests)-1]
	last.answers = append(last.answers, answer)
	if rank.Ahead(last.rank) {
		last.rank = rank
	}
	return requests
}

// rank is the place of c's answer in the queue for slots.
func (o op) rank(l *call.Ledger, c *call.Call) pace.Rank {
	class, stopped := pace.Answer, o.stopOf(l) != nil
	switch {
	case stopped && l.Working(): // its interrupt comes after this
		class = pace.Halt
	case c.SignedAndOpen():
		class = pace.Signed
	case stopped:
		class = pace.Interrupt
	}
	return pace.Rank{Class: class, Since: c.Decision.Time}
}

// withholdIfOutdated stops an allow that has left from going any further, by a resend or a grant,
// if it no longer stands. It cannot be voided, as the platform has it or may yet get it.
func (o op) withholdIfOutdated(l *call.Ledger, c *call.Call) {
	withhold := call.Void{Why: cmp.Or(o.whyRestoreVoidsAllow(c), whyOutdated(c, o.verdict(l, c)))}
	if stop := o.stopOf(l); stop != nil {
		withhold = call.Void{Why: stopped, Stop: stop.Entry}
	}
	if withhold.Why != "" && c.Withheld == "" {
		o.appendOn(c, call.KindWithhold, withhold)
	}
}

// due reports whether an attempt for c is justified now. If it is not, notBefore is when a read of
// history could justify one, or zero if that is not known.
func (o op) due(c *call.Call, read *Read, before queue) (due bool, notBefore time.Time) {
	neverSeen := len(c.Attempts) == c.Count(call.Deferred)
	mayBeHidden := before.open && c.Count(call.Accepted) > 0
	switch {
	case read != nil && read.seen.queued[c.ID]:
		return false, time.Time{}
	case neverSeen:
		return true, time.Time{}
	case read == nil || mayBeHidden:
		return false, time.Time{}
	}
	notBefore = c.ResendAfter(o.Service().SenderSince, o.Now())
	return !read.began.Before(notBefore), notBefore
}

// Replied records the platform's reply to a send.
func (g *Gate) Replied(session string, reply call.Reply) error {
	// The agent's next events are usually on their way, and can share the commit.
	return g.store.UpdateWithin(20*time.Millisecond, func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: call.KindReply, Session: session, Data: reply})
		return nil
	})
}
