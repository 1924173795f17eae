package call

import (
	"cmp"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Needed lists the approvals that the call still lacks. One signature serves every review that
// asks for its role, and no person signs twice.
func (c *Call) Needed() []verdict.Approver {
	var needed []verdict.Approver
	for _, review := range c.reviews() {
		for _, a := range review.Approvers {
			a.Count -= c.approvals(a.Role)
			switch i := slices.IndexFunc(needed, func(n verdict.Approver) bool { return n.Role == a.Role }); {
			case a.Count <= 0:
			case i < 0:
				needed = append(needed, a)
			default:
				needed[i].Count = max(needed[i].Count, a.Count)
			}
		}
	}
	return needed
}

func (c *Call) reviews() []verdict.Requirement {
	if c.Verdict == nil {
		return nil
	}
	return c.Verdict.Reviews
}

func (c *Call) approvals(role string) (n int) {
	for _, s := range c.Signatures {
		if cmp.Or(s.For, s.Role) == role {
			n++
		}
	}
	return n
}

// Place returns the needed role that a holder of role would sign for at the given time: their
// own, or one that every review lacking it has escalated to them.
func (c *Call) Place(role string, now time.Time) (string, bool) {
	needed := c.Needed()
	if slices.ContainsFunc(needed, func(a verdict.Approver) bool { return a.Role == role }) {
		return role, true
	}
	for _, need := range needed {
		withheld := slices.ContainsFunc(c.reviews(), func(r verdict.Requirement) bool {
			lacks := slices.ContainsFunc(r.Approvers, func(a verdict.Approver) bool {
				return a.Role == need.Role && a.Count > c.approvals(a.Role)
			})
			return lacks && (r.EscalateTo != role || now.Before(c.Queued.Add(r.Overdue)))
		})
		if !withheld {
			return need.Role, true
		}
	}
	return "", false
}

// Concerns reports whether one of the call's reviews asks for role, or has escalated to it.
func (c *Call) Concerns(role string, now time.Time) bool {
	return slices.ContainsFunc(c.reviews(), func(r verdict.Requirement) bool {
		return r.EscalateTo == role && !now.Before(c.Queued.Add(r.Overdue)) ||
			slices.ContainsFunc(r.Approvers, func(a verdict.Approver) bool { return a.Role == role })
	})
}

// OverdueAt is when the call's review becomes overdue. It is zero if that never happens.
func (c *Call) OverdueAt() time.Time {
	return c.earliest(func(r verdict.Requirement) time.Duration { return r.Overdue })
}

// ExpiresAt is when the call is denied for want of a decision. It is zero if that never happens.
func (c *Call) ExpiresAt() time.Time {
	if c.Verdict == nil || c.Verdict.Held != "" || c.Verdict.Observing {
		return time.Time{}
	}
	return c.earliest(func(r verdict.Requirement) time.Duration { return r.Expire })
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
	if overdue.IsZero() || !expires.IsZero() && expires.Before(overdue) {
		return expires
	}
	return overdue
}

// EscalatesAt is when the next of the call's reviews becomes overdue. It is zero if none will.
func (c *Call) EscalatesAt() time.Time {
	return c.earliest(func(r verdict.Requirement) time.Duration {
		if c.Queued.Add(r.Overdue).After(c.Escalated.Time) {
			return r.Overdue
		}
		return 0
	})
}

// Expired reports whether the time for deciding the call is up.
func (c *Call) Expired(now time.Time) bool {
	at := c.ExpiresAt()
	return !at.IsZero() && !now.Before(at)
}

func (c *Call) earliest(after func(verdict.Requirement) time.Duration) (at time.Time) {
	for _, r := range c.reviews() {
		if t := c.Queued.Add(after(r)); after(r) > 0 && (at.IsZero() || t.Before(at)) {
			at = t
		}
	}
	return at
}

// SameApprovers reports whether two verdicts ask for the same signatures.
func SameApprovers(a, b *Verdict) bool {
	return a.Then == b.Then && slices.EqualFunc(a.Reviews, b.Reviews, func(x, y verdict.Requirement) bool {
		return x.Rule == y.Rule && x.EscalateTo == y.EscalateTo && slices.Equal(x.Approvers, y.Approvers)
	})
}
