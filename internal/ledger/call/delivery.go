package call

import (
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

// Delivery is how a decision reaches the platform, and what the platform then shows of the call.
type Delivery struct {
	Attempts      []Attempt      `json:"attempts,omitzero"`
	Withheld      string         `json:"withheld,omitzero"`      // why the allow is not sent again
	WithheldBy    int64          `json:"withheld_by,omitzero"`   // the entry of the emergency stop, if that is why
	Confirmations []Confirmation `json:"confirmations,omitzero"` // processed ones, first to last
	Results       []Result       `json:"results,omitzero"`
	Interrupted   bool           `json:"interrupted,omitzero"`
	Ended         string         `json:"ended,omitzero"` // why the platform stopped waiting without a result
}

// Confirmation is an answer that the platform has processed.
type Confirmation struct {
	Event string `json:"event"`
	Sighting
	Result   string `json:"result"`
	Message  string `json:"message,omitzero"`
	Ours     bool   `json:"ours,omitzero"`
	Inferred bool   `json:"inferred,omitzero"` // ours because it matches an attempt whose reply gave no id
}

// Result is the event that closed a call.
type Result struct {
	Event string `json:"event"`
	Sighting
	Failed   bool `json:"failed,omitzero"`
	ByClient bool `json:"by_client,omitzero"`
	NotRun   bool `json:"not_run,omitzero"` // by the word of a worker that had no grant
}

// success returns the call's first result that is not an error.
func (d *Delivery) success() *Result {
	if i := slices.IndexFunc(d.Results, func(r Result) bool { return !r.Failed }); i >= 0 {
		return &d.Results[i]
	}
	return nil
}

// Attempt is one send of a call's answer.
type Attempt struct {
	Stamp
	Result  string  `json:"result"`
	Message string  `json:"message,omitzero"`
	Outcome Outcome `json:"outcome,omitzero"`
	Reply   Stamp   `json:"reply,omitzero"`
	Event   string  `json:"event,omitzero"` // the id that the platform gave the confirmation
	Error   string  `json:"error,omitzero"`
	Wait    int     `json:"wait_seconds,omitzero"`
}

// Deferred is the outcome of a send that says nothing about the answer or the platform's health: it
// met the rate limit, or was dropped before it left. It counts towards no backoff and no exception.
const Deferred Outcome = "deferred"

// left reports whether the platform may have taken the attempt.
func (a Attempt) left() bool {
	return a.Outcome != Refused && a.Outcome != Postponed && a.Outcome != Deferred
}

const (
	quickRefusals = 4 // then people are told, and we try again only rarely
	maxRefused    = 8 // then we give up
	maxVanished   = 3 // accepted and never processed; then we give up too
	maxFailed     = 6 // then people are told, and we go on trying: an outage ends

	// historyLag is how long history is given to show a confirmation whose reply was lost.
	historyLag = 3 * time.Second
	// queueLag is the same for an accepted one, which may be queued out of our sight.
	queueLag = 30 * time.Second
)

// MayHaveBeenSent reports whether the call's decision may have reached the platform. Only a decision that
// has not can be replaced, so every attempt that left carries the present one.
func (d *Delivery) MayHaveBeenSent() bool { return slices.ContainsFunc(d.Attempts, Attempt.left) }

// awaitsAllow reports whether our allow may have been applied without our seeing it.
func (c *Call) awaitsAllow() bool {
	return len(c.Confirmations) == 0 && c.MayHaveBeenSent() && c.Allowed()
}

// Voidable reports whether the call has an allow that can have reached neither the platform nor a worker.
func (c *Call) Voidable() bool {
	return c.Decidable() && c.Allowed() && !c.MayHaveBeenSent()
}

// Count returns how many attempts had the given outcome.
func (d *Delivery) Count(outcome Outcome) (n int) {
	for _, a := range d.Attempts {
		if a.Outcome == outcome {
			n++
		}
	}
	return n
}

// Abandoned reports whether we have stopped sending the call's answer.
func (d *Delivery) Abandoned() bool {
	return d.Withheld != "" || d.Count(Refused) >= maxRefused || d.Count(Accepted) >= maxVanished
}

// InOutbox reports whether the call has an answer to deliver.
func (c *Call) InOutbox() bool { return c.Answerable() && c.Decision != nil && !c.Abandoned() }

// HoldsUp reports whether later's answer cannot be sent until c is decided, since a thread takes its answers in call order.
func (c *Call) HoldsUp(s *Session, later *Call) bool {
	movedOn := c.Thread == "" && wire.Before(c.At, s.MovedOn)
	comesFirst := c.Thread == later.Thread && !s.Async && !movedOn && inOrder(c, later) < 0
	return comesFirst && c.Answerable() && c.Decision == nil && later.InOutbox()
}

// WaitsItsTurn reports whether the call's latest attempt was deferred, so that the next follows soon.
func (c *Call) WaitsItsTurn() bool {
	return c.InOutbox() && len(c.Attempts) > 0 && c.Attempts[len(c.Attempts)-1].Outcome == Deferred
}

// SignedAndOpen reports whether people have decided the call, and the agent still waits on it.
func (c *Call) SignedAndOpen() bool { return c.Open() && c.Decision != nil && c.Decision.By == ByHuman }

// ResendAfter is the moment from which a read of history that shows no confirmation justifies
// another attempt. senderSince is when the present sender took over.
func (d *Delivery) ResendAfter(senderSince, now time.Time) time.Time {
	if len(d.Attempts) == 0 {
		return time.Time{}
	}
	last := d.Attempts[len(d.Attempts)-1]
	backoff := func(first time.Duration) time.Time {
		wait := min(first<<min(len(d.Attempts)-d.Count(Deferred)-1, 10), time.Minute)
		return last.Reply.Time.Add(max(wait, time.Duration(last.Wait)*time.Second))
	}
	switch {
	case clock.Later(last.Time, last.Reply.Time).Sub(now) > time.Minute: // the clock has stepped back, so no wait can be measured
		return time.Time{}
	case last.Outcome == Deferred:
		return last.Reply.Time.Add(time.Duration(last.Wait) * time.Second)
	case last.Outcome == Accepted:
		return last.Reply.Time.Add(queueLag)
	case last.Outcome == Refused && d.Count(Refused) >= quickRefusals:
		return last.Reply.Time.Add(5 * time.Minute << (d.Count(Refused) - quickRefusals))
	case last.Outcome == Uncertain:
		return backoff(historyLag)
	case last.Outcome != "":
		return backoff(250 * time.Millisecond)
	case last.Time.Before(senderSince):
		return last.Time.Add(historyLag)
	}
	return last.Time.Add(time.Minute)
}

func (l *Ledger) sent(s Send) {
	l.haltWoken()
	for _, a := range s.Answers {
		l.change(a.Call, func(c *Call) {
			if c.Decision == nil || c.Decision.Result != a.Result || c.Withheld != "" {
				l.fail(fmt.Errorf("call %s has no decision to %s waiting to be sent", c.ID, a.Result))
				return
			}
			l.admit(c, "a send", c.sendable())
			c.Attempts = append(c.Attempts, Attempt{Stamp: l.now, Result: a.Result, Message: a.Message})
		})
	}
}

func (l *Ledger) replied(r Reply) {
	l.haltReplied(r)
	for id, event := range r.Events {
		l.change(id, func(c *Call) {
			// Only the first reply counts. A later one could make an allow that was voided seem to have left.
			i := slices.IndexFunc(c.Attempts, func(a Attempt) bool { return a.Seq == r.Send && a.Reply.Seq == 0 })
			if i >= 0 {
				a := &c.Attempts[i]
				a.Reply, a.Event = l.now, event
				a.Outcome, a.Error, a.Wait = r.Outcome, r.Error, r.Wait
			}
			// It was withheld since it might have left. Now that it has not, it is to be voided.
			if c.Withheld != "" && c.Voidable() {
				c.Withheld, c.WithheldBy, c.Stale = "", 0, true
			}
		})
	}
}

func (l *Ledger) withheld(c *Call, v Void) { c.Withheld, c.WithheldBy = v.Why, v.Stop }
