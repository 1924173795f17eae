package call

import (
	"cmp"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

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
func (c *Call) MayHaveBeenSent() bool { return slices.ContainsFunc(c.Attempts, Attempt.left) }

// awaitsAllow reports whether our allow may have been applied without our seeing it.
func (c *Call) awaitsAllow() bool {
	return len(c.Confirmations) == 0 && c.MayHaveBeenSent() && c.Decision.Result == wire.Allow
}

// Voidable reports whether the call has an allow that can have reached neither the platform nor a worker.
func (c *Call) Voidable() bool {
	return c.Decidable() && c.Decision != nil && c.Decision.Result == wire.Allow && !c.MayHaveBeenSent()
}

// Count returns how many attempts had the given outcome.
func (c *Call) Count(outcome Outcome) (n int) {
	for _, a := range c.Attempts {
		if a.Outcome == outcome {
			n++
		}
	}
	return n
}

// Abandoned reports whether we have stopped sending the call's answer.
func (c *Call) Abandoned() bool {
	return c.Withheld != "" || c.Count(Refused) >= maxRefused || c.Count(Accepted) >= maxVanished
}

// InOutbox reports whether the call has an answer to deliver.
func (c *Call) InOutbox() bool { return c.Answerable() && c.Decision != nil && !c.Abandoned() }

// WaitsItsTurn reports whether the call's latest attempt was deferred, so that the next follows soon.
func (c *Call) WaitsItsTurn() bool {
	return c.InOutbox() && len(c.Attempts) > 0 && c.Attempts[len(c.Attempts)-1].Outcome == Deferred
}

// SignedAndOpen reports whether people have decided the call, and the agent still waits on it.
func (c *Call) SignedAndOpen() bool { return c.Open() && c.Decision != nil && c.Decision.By == ByHuman }

// ResendAfter is the moment from which a read of history that shows no confirmation justifies
// another attempt. senderSince is when the present sender took over.
func (c *Call) ResendAfter(senderSince, now time.Time) time.Time {
	if len(c.Attempts) == 0 {
		return time.Time{}
	}
	last := c.Attempts[len(c.Attempts)-1]
	backoff := func(first time.Duration) time.Time {
		wait := min(first<<min(len(c.Attempts)-c.Count(Deferred)-1, 10), time.Minute)
		return last.Reply.Time.Add(max(wait, time.Duration(last.Wait)*time.Second))
	}
	switch {
	case later(last.Time, last.Reply.Time).Sub(now) > time.Minute: // the clock has stepped back, so no wait can be measured
		return time.Time{}
	case last.Outcome == Deferred:
		return last.Reply.Time.Add(time.Duration(last.Wait) * time.Second)
	case last.Outcome == Accepted:
		return last.Reply.Time.Add(queueLag)
	case last.Outcome == Refused && c.Count(Refused) >= quickRefusals:
		return last.Reply.Time.Add(5 * time.Minute << (c.Count(Refused) - quickRefusals))
	case last.Outcome == Uncertain:
		return backoff(historyLag)
	case last.Outcome != "":
		return backoff(250 * time.Millisecond)
	case last.Time.Before(senderSince):
		return last.Time.Add(historyLag)
	}
	return last.Time.Add(time.Minute)
}

// closeGap ends a gap that history has filled after all. Its exception stays.
func (c *Call) closeGap() {
	if c.Gap {
		c.Gap = false
		c.Gap = c.MissingFromHistory()
	}
}

// attribute puts the confirmations in the order of processing and works out which are ours.
func (c *Call) attribute() {
	// A subagent's history repeats each answer under another id.
	inPrimary := map[string]bool{}
	for _, f := range c.Confirmations {
		inPrimary[f.Result] = inPrimary[f.Result] || f.Thread == ""
	}
	c.Confirmations = slices.DeleteFunc(c.Confirmations, func(f Confirmation) bool { return f.Thread != "" && inPrimary[f.Result] })
	slices.SortStableFunc(c.Confirmations, func(a, b Confirmation) int { return bySighting(a.Sighting, b.Sighting) })
	slices.SortStableFunc(c.Results, func(a, b Result) int { return bySighting(a.Sighting, b.Sighting) })

	spare := slices.DeleteFunc(slices.Clone(c.Attempts), func(a Attempt) bool { return !a.left() })
	claim := func(match func(Attempt) bool) bool {
		i := slices.IndexFunc(spare, match)
		if i >= 0 {
			spare = slices.Delete(spare, i, i+1)
		}
		return i >= 0
	}
	for i := range c.Confirmations {
		f := &c.Confirmations[i]
		f.Ours = claim(func(a Attempt) bool { return a.Event == f.Event && a.Result == f.Result })
	}
	for i := range c.Confirmations {
		f := &c.Confirmations[i]
		f.Inferred = !f.Ours && claim(func(a Attempt) bool {
			return (a.Event == "" || f.Thread != "") && a.Seq < f.Seq && a.Result == f.Result && (a.Message == f.Message || f.Message == "")
		})
		f.Ours = f.Ours || f.Inferred
	}
}

func bySighting(a, b Sighting) int {
	switch {
	case wire.Before(a.At, b.At):
		return -1
	case wire.Before(b.At, a.At):
		return 1
	case a.Listed != 0 && b.Listed != 0:
		return cmp.Compare(a.Listed, b.Listed)
	}
	return cmp.Compare(a.Seq, b.Seq)
}
