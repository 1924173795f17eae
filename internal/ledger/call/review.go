package call

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Review is what the policy and people have made of a call.
type Review struct {
	Verdict         *Verdict             `json:"verdict,omitzero"`
	Queued          time.Time            `json:"queued,omitzero"`       // when it was put to its present approvers; deadlines run from here
	FirstQueued     time.Time            `json:"first_queued,omitzero"` // when people could first decide it
	ReviewRequested Stamp                `json:"summoned,omitzero"`     // when it last came to need signatures that it had not needed
	Escalated       Stamp                `json:"escalated,omitzero"`
	Owner           string               `json:"owner,omitzero"`
	Stale           bool                 `json:"stale,omitzero"` // a doubt arose after the verdict
	Signatures      []evidence.Signature `json:"signatures,omitzero"`
	Lapsed          []evidence.Signature `json:"lapsed,omitzero"` // given for a requirement or a decision that no longer stands
	Decision        *Decision            `json:"decision,omitzero"`
	Voided          []Decision           `json:"voided,omitzero"`
	Debits          []verdict.Debit      `json:"debits,omitzero"`  // of all its verdicts, one for each counter
	Counted         Stamp                `json:"counted,omitzero"` // the first verdict that counted limits, with its CountedAt
}

// Allowed reports whether Holdpoint's decision on the call is to allow it.
func (r *Review) Allowed() bool { return r.Decision != nil && r.Decision.Result == wire.Allow }

// Denied reports whether it is to deny it.
func (r *Review) Denied() bool { return r.Decision != nil && r.Decision.Result == wire.Deny }

func (r *Review) requirements() []verdict.Requirement {
	if r.Verdict == nil {
		return nil
	}
	return r.Verdict.Reviews
}

// OverdueAt is when the review becomes overdue. It is zero if that never happens.
func (r *Review) OverdueAt() time.Time {
	return r.earliest(func(q verdict.Requirement) time.Duration { return q.Overdue })
}

// ExpiresAt is when the call is denied for want of a decision. It is zero if that never happens.
func (r *Review) ExpiresAt() time.Time {
	if r.Verdict == nil || r.Verdict.Held != "" || r.Verdict.Observing {
		return time.Time{}
	}
	return r.earliest(func(q verdict.Requirement) time.Duration { return q.Expire })
}

// Timer is when time next does something to the call. It is zero for never.
func (c *Call) Timer() time.Time {
	if c.Unreported() {
		return c.Grant.Time.Add(ReportWithin)
	}
	if !c.Waiting() {
		return time.Time{}
	}
	overdue, expires := c.EscalatesAt(), c.ExpiresAt()
	if overdue.IsZero() || (!expires.IsZero() && expires.Before(overdue)) {
		return expires
	}
	return overdue
}

// EscalatesAt is when the next of the requirements becomes overdue. It is zero if none will.
func (r *Review) EscalatesAt() time.Time {
	return r.earliest(func(q verdict.Requirement) time.Duration {
		if r.Queued.Add(q.Overdue).After(r.Escalated.Time) {
			return q.Overdue
		}
		return 0
	})
}

// Expired reports whether the time for deciding the call is up.
func (r *Review) Expired(now time.Time) bool {
	at := r.ExpiresAt()
	return !at.IsZero() && !now.Before(at)
}

// earliest returns the first of the deadlines that the requirements set. A wait of 0 sets none.
func (r *Review) earliest(wait func(verdict.Requirement) time.Duration) (first time.Time) {
	for _, q := range r.requirements() {
		deadline := r.Queued.Add(wait(q))
		if wait(q) > 0 && (first.IsZero() || deadline.Before(first)) {
			first = deadline
		}
	}
	return first
}

// SameApprovers reports whether two verdicts ask for the same signatures.
func SameApprovers(a, b *Verdict) bool {
	return a.Then == b.Then && slices.EqualFunc(a.Reviews, b.Reviews, func(x, y verdict.Requirement) bool {
		return x.Rule == y.Rule && x.EscalateTo == y.EscalateTo && slices.EqualFunc(x.Approvers, y.Approvers, verdict.Approver.Equal)
	})
}
