package call

import (
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// ReportWithin is how long a worker has to say what came of a grant.
const ReportWithin = 10 * time.Minute

// busyFor is how long a second worker is told to leave the call to the first.
const busyFor = 30 * time.Second

// Claim is a worker's first request to run a custom call. From then on the call is Holdpoint's to
// decide, whether or not the platform asked.
type Claim struct {
	Stamp
	Worker string `json:"worker"`

	// Refused is why the worker was turned away before the call was judged. The call is then not
	// Holdpoint's to decide, and the claim only shows that its worker asked.
	Refused string `json:"refused,omitzero"`
}

func (l *Ledger) claimed(c *Call, claim Claim) {
	claim.Stamp = l.now
	if claim.Refused != "" {
		c.TurnedAway = &claim
	} else {
		c.Claim = &claim
	}
}

// Declined reports whether a worker that heeds Holdpoint left the call unrun: it has only error
// results, and its worker claimed it in vain or says that it had no grant.
func (c *Call) Declined() bool {
	if !c.Custom() || c.Grant != nil || len(c.Results) == 0 || c.success() != nil {
		return false
	}
	return c.Claim != nil || c.TurnedAway != nil || c.Results[0].NotRun
}

// Grant lets one worker run a custom call, once. It is written before the worker is told.
type Grant struct {
	Stamp
	Worker string `json:"worker"`
	Key    string `json:"idempotency_key"`
}

// Report is a worker's word on what came of its grant. The entry's body is the tool's result.
type Report struct {
	Stamp
	Failed bool `json:"failed,omitzero"`
}

// Decidable reports whether a decision made now would govern the call: by answering the platform,
// or by granting or refusing a worker's claim.
func (c *Call) Decidable() bool {
	if c.Claim == nil || c.Answerable() {
		return c.Answerable()
	}
	first := c.Effective()
	return c.Open() && c.Grant == nil && (!c.Asked() || first != nil && first.Result == wire.Allow)
}

// ClaimHasAnswer reports whether a claim that had to wait would now be granted or refused.
func (c *Call) ClaimHasAnswer() bool {
	if c.Claim == nil {
		return c.Awaited
	}
	return c.Grant == nil && c.Decision != nil && (c.Decision.Result != wire.Allow || c.Withheld != "" || !c.Answerable() && c.Failures == 0)
}

// Busy reports whether the call has just been granted, so that its worker's result should be on
// its way and another worker should leave the call alone.
func (c *Call) Busy(now time.Time) bool {
	return c.Grant != nil && c.Open() && now.Sub(c.Grant.Time) < busyFor
}

// Unreported reports whether the call was granted, and nothing says yet what came of that. An
// error result says nothing: a worker that lost the race for the call sends one too.
func (c *Call) Unreported() bool {
	return c.Grant != nil && c.Report == nil && c.success() == nil && !c.Overdue
}

// claimedClass is the class of a custom call that did not ask and that a worker claimed.
func (c *Call) claimedClass() Class {
	switch {
	case c.Decision != nil && (c.Decision.Result == wire.Deny || c.Grant != nil || c.Open() || c.success() != nil):
		return c.Decision.class()
	case c.Open():
		return Pending
	case c.success() != nil:
		return Ungated
	}
	return ClosedUnanswered
}

func (l *Ledger) grant(c *Call, g Grant) {
	if c.Grant != nil || !c.Allowed() || c.Withheld != "" {
		l.fail(fmt.Errorf("call %s cannot be granted", c.ID))
		return
	}
	l.admit(c, "a grant", c.grantable())
	g.Stamp = l.now
	c.Grant = &g
}

func (l *Ledger) unreported(c *Call) {
	if c.Grant == nil {
		l.fail(fmt.Errorf("call %s has no grant to report on", c.ID))
		return
	}
	c.Overdue = true
	l.raise(finding{CauseOutcomeUnknown, c.ID, fmt.Sprintf(
		"The worker %s was granted %s and has not said what came of it. It may have run. It will not be granted again.", c.Grant.Worker, c.Tool,
	), []int64{c.Seq, c.Grant.Seq}}, c)
}
