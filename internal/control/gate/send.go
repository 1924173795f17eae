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
}

// dispatch logs what may leave now, as far as there are slots, and adds it to step. Without a read
// of history behind it, it makes first attempts only. Only the sender logs any.
func (o op) dispatch(l *call.Ledger, read *Read, step *Step) {
	if o.Service().Observing || !o.gate.leads(o.Tx) {
		return
	}
	for _, r := range o.ready(l, read, step) {
		if !step.slots.take(r.rank) {
			step.Turn = turnAt(r.rank, read)
			return
		}
		seq := o.Append(store.Record{Kind: call.KindSend, Session: l.ID, Data: call.Send{Answers: r.answers}})
		step.Sends = append(step.Sends, Send{Seq: seq, Answers: r.answers, Rank: r.rank})
	}
	o.interrupt(l, step)
}

// ready returns the session's answers that may leave, in order.
func (o op) ready(l *call.Ledger, read *Read, step *Step) (requests []request) {
	together := false // the last request takes more answers
	// A thread takes its confirmations in call order, and hides the ones that come early.
	undecided, unfinished, busy := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, c := range l.Unresolved() {
		if c.Stale || o.restoredAllow(c) != "" {
			o.judge(l, c) // which voids an allow that a doubt has overtaken
		}
		blocked, hidden, behind := undecided[c.Thread], unfinished[c.Thread], busy[c.Thread]
		inTurn := c.Open() && !c.Imported && !l.Async && !wire.Before(c.At, l.ProgressOf(c).MovedOn)
		if inTurn {
			busy[c.Thread] = behind || running(l, c)
			undecided[c.Thread], unfinished[c.Thread] = blocked || c.Answerable() && c.Decision == nil, true
		}
		if !c.InOutbox() || blocked || !o.due(c, read, hidden, step) {
			continue
		}

		if c.MayHaveBeenSent() && c.Decision.Result == wire.Allow && o.withholdIfOutdated(l, c) {
			step.Reread = true
			continue
		}
		if o.unchecked(c, behind, step) {
			undecided[c.Thread] = inTurn
			continue
		}

		answer := wire.Answer{Call: c.ID, Result: c.Decision.Result, Message: c.Decision.Message}
		refusals := c.Count(call.Refused)
		if refusals > 1 {
			answer.Message = "" // it may be what the platform objects to
		}
		if !together || refusals > 0 {
			requests = append(requests, request{})
		}
		together = refusals == 0
		last := &requests[len(requests)-1]
		last.answers = append(last.answers, answer)
		if rank := o.rank(l, c); rank.Ahead(last.rank) {
			last.rank = rank
		}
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
func (o op) withholdIfOutdated(l *call.Ledger, c *call.Call) bool {
	withhold := call.Void{Why: cmp.Or(o.restoredAllow(c), outdated(c, o.verdict(l, c)))}
	if stop := o.stopOf(l); stop != nil {
		withhold = call.Void{Why: stopped, Stop: stop.Entry}
	}
	if withhold.Why != "" && c.Withheld == "" {
		o.Append(store.Record{Kind: call.KindWithhold, Session: l.ID, Key: c.ID, Data: withhold})
	}
	return withhold.Why != ""
}

// due reports whether an attempt for c is justified now, and notes in step when one could be.
// hidden says that an accepted attempt may be queued behind another call.
func (o op) due(c *call.Call, read *Read, hidden bool, step *Step) bool {
	switch {
	case read != nil && read.seen.queued[c.ID]:
		return false
	case len(c.Attempts) == c.Count(call.Deferred): // the platform has not looked at it yet
		return true
	case read == nil, hidden && c.Count(call.Accepted) > 0:
		return false
	}
	after := c.ResendAfter(o.Service().SenderSince, o.Now())
	if read.began.Before(after) && (step.ResendAt.IsZero() || after.Before(step.ResendAt)) {
		step.ResendAt = after
	}
	return !read.began.Before(after)
}

// Replied records the platform's reply to a send.
func (g *Gate) Replied(session string, reply call.Reply) error {
	// The agent's next events are usually on their way, and can share the commit.
	return g.store.UpdateWithin(20*time.Millisecond, func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: call.KindReply, Session: session, Data: reply})
		return nil
	})
}
