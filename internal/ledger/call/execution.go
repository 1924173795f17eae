package call

import (
	"cmp"
	"fmt"
	"time"
)

// ReportWithin is how long a worker has to say what came of a grant.
const ReportWithin = 10 * time.Minute

// busyFor is how long a second worker is told to leave the call to the first.
const busyFor = 30 * time.Second

// Execution is how a decision is enforced on a call that RunsOnGrant. Its worker claims it, runs it
// only if it is granted, and reports what came of that.
type Execution struct {
	Awaited    bool    `json:"awaited,omitzero"` // an idle event has listed it; noted for custom calls only
	Claim      *Claim  `json:"claim,omitzero"`
	TurnedAway *Claim  `json:"turned_away,omitzero"` // the first claim that was refused before the call was judged
	Grant      *Grant  `json:"grant,omitzero"`
	Report     *Report `json:"report,omitzero"`
	Overdue    bool    `json:"unreported,omitzero"` // the time for a report ran out
}

// Claim is a worker's first request to run a call. From then on the call is Holdpoint's to
// decide, whether or not the platform asked.
type Claim struct {
	Stamp
	Worker  string `json:"worker"`
	Gateway bool   `json:"gateway,omitzero"` // the gateway claimed it, and Worker is the connector's token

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
	if !c.RunsOnGrant() || c.Grant != nil || len(c.Results) == 0 || c.success() != nil {
		return false
	}
	return c.Claim != nil || c.TurnedAway != nil || c.Results[0].NotRun
}

// Grant lets one worker run a call, once. It is written before the worker is told.
type Grant struct {
	Stamp
	Worker string `json:"worker"`
	Key    string `json:"idempotency_key"`

	Gateway    bool `json:"gateway,omitzero"`         // as in Claim
	Twins      int  `json:"identical_calls,omitzero"` // how many other calls the gateway's request could have been for
	LooksAfter bool `json:"looks_after,omitzero"`     // its record is to be looked up again afterwards
}

// Report is a worker's word on what came of its grant. The entry's body is the tool's result.
type Report struct {
	Stamp
	Failed  bool `json:"failed,omitzero"`
	NotSent bool `json:"not_sent,omitzero"` // the gateway failed before anything left for the system
	Gateway bool `json:"gateway,omitzero"`  // as in Claim
}

// Unreported says that nothing shows what came of a grant.
type Unreported struct {
	Why string `json:"why,omitzero"` // what the gateway met; empty if the time for a report ran out
}

// Decidable reports whether a decision made now would govern the call: by answering the platform,
// or by granting or refusing a worker's claim.
func (c *Call) Decidable() bool {
	return c.Answerable() || (c.Claim != nil && c.Grant == nil && c.Open() && c.Released())
}

// ClaimHasAnswer reports whether a claim that had to wait would now be granted or refused.
func (c *Call) ClaimHasAnswer() bool {
	if c.Claim == nil {
		return c.Awaited
	}
	if c.Grant != nil || c.Decision == nil {
		return false
	}
	refused := !c.Allowed() || c.Withheld != ""
	nothingInTheWay := !c.Answerable() && c.Failures == 0
	return refused || nothingInTheWay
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

// claimedClass is the class of a call that did not ask and that a worker claimed.
func (c *Call) claimedClass() Class {
	switch {
	case c.Decision != nil && (c.Denied() || c.Grant != nil || c.Open() || c.success() != nil):
		return c.Decision.class()
	case c.Open():
		return Pending
	case c.success() != nil:
		return Ungated
	}
	return ClosedUnanswered
}

func (l *Ledger) granted(c *Call, g Grant) {
	if c.Grant != nil || !c.Allowed() || c.Withheld != "" {
		l.fail(fmt.Errorf("call %s cannot be granted", c.ID))
		return
	}
	l.admit(c, "a grant", c.grantable())
	g.Stamp = l.now
	c.Grant = &g
}

func (l *Ledger) reported(c *Call, r Report) {
	r.Stamp = l.now
	c.Report = &r
}

func (l *Ledger) unreported(c *Call, u Unreported) {
	if c.Grant == nil {
		l.fail(fmt.Errorf("call %s has no grant to report on", c.ID))
		return
	}
	c.Overdue = true
	summary := fmt.Sprintf("The worker %s was granted %s and has not said what came of it.", c.Grant.Worker, c.Tool)
	if c.Grant.Gateway {
		summary = fmt.Sprintf("The gateway was granted %s, and has no result: %s.", c.Tool, cmp.Or(u.Why, "it made no report"))
	}
	summary += " It may have run. It will not be granted again."
	l.raise(finding{CauseOutcomeUnknown, c.ID, summary, []int64{c.Seq, c.Grant.Seq}}, c)
}
