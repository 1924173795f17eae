package call

import (
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// These fold the entries that lead from a verdict to a decision. They refuse what no release may
// have written; see also admit.

func (l *Ledger) judged(c *Call, v Verdict) {
	v.Stamp = l.now
	if v.Bypass != "" && len(v.Rules) > 0 {
		l.bypassed(c, Bypass{Route: Unasked, Policy: v.Policy, Rule: v.Rules[0], Setting: v.Bypass})
	}
	previous := c.Verdict
	otherApprovers := previous != nil && !SameApprovers(previous, &v)
	if previous != nil && c.Decision == nil && (c.Stale || otherApprovers) {
		c.lapseAll()
	}
	if len(v.Reviews) > 0 {
		if previous == nil || previous.Observing || c.Stale || otherApprovers {
			c.ReviewRequested = l.now
		}
		if c.Queued.IsZero() || otherApprovers {
			c.Queued = l.now.Time
		}
		if c.FirstQueued.IsZero() && !v.Observing {
			c.FirstQueued = l.now.Time
		}
	}
	c.Verdict, c.Stale = &v, false
	c.noteDebits(v)
}

func (r *Review) noteDebits(v Verdict) {
	if r.Counted.Seq == 0 && !v.CountedAt.IsZero() {
		r.Counted = Stamp{v.Seq, v.CountedAt}
	}
	for _, debit := range v.Debits {
		if !slices.ContainsFunc(r.Debits, func(made verdict.Debit) bool { return made.Counter == debit.Counter }) {
			r.Debits = append(r.Debits, debit)
		}
	}
}

func (l *Ledger) escalated(c *Call, _ noData) { c.Escalated = l.now }

func (l *Ledger) lapsed(c *Call, lapse Lapse) {
	c.lapse(func(s evidence.Signature) bool { return s.User == lapse.User })
	c.ReviewRequested = l.now
}

func (r *Review) lapse(which func(evidence.Signature) bool) {
	var remaining []evidence.Signature
	for _, s := range r.Signatures {
		if which(s) {
			r.Lapsed = append(r.Lapsed, s)
		} else {
			remaining = append(remaining, s)
		}
	}
	r.Signatures = remaining
}

func (r *Review) lapseAll() { r.Lapsed, r.Signatures = append(r.Lapsed, r.Signatures...), nil }

func (l *Ledger) decided(c *Call, d Decision) {
	if c.Decision != nil || c.Imported {
		l.fail(fmt.Errorf("call %s cannot take another decision", c.ID))
		return
	}
	d.Stamp = l.now
	c.Decision = &d
}

func (l *Ledger) voided(c *Call, v Void) {
	if !c.Allowed() || c.MayHaveBeenSent() || c.Grant != nil {
		l.fail(fmt.Errorf("call %s has no unsent allow to void", c.ID))
		return
	}
	l.admit(c, "a void", c.Voidable())
	c.Decision.Voided = v.Why
	c.Voided = append(c.Voided, *c.Decision)
	c.Decision, c.ReviewRequested = nil, l.now
	c.lapseAll()
}
