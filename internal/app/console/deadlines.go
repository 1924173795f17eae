package console

import (
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// escalation says to whom a waiting call has been escalated. It is empty until it has been.
func escalation(c *call.Call) string {
	if c.Escalated.Seq == 0 || !c.Waiting() {
		return ""
	}
	var roles []string
	for _, r := range c.Verdict.Reviews {
		overdue := !c.Escalated.Time.Before(c.Queued.Add(r.Overdue))
		if overdue && r.EscalateTo != "" && !slices.Contains(roles, r.EscalateTo) {
			roles = append(roles, r.EscalateTo)
		}
	}
	if len(roles) == 0 {
		return "Escalated"
	}
	return "Escalated to " + strings.Join(roles, " and ")
}

// deadline is the next thing that time does to a waiting call.
type deadline struct {
	badge
	At time.Time
}

// deadlines returns a waiting call's deadlines, the most pressing first.
func deadlines(s dossier.Summary, now time.Time) []deadline {
	var all []deadline
	add := func(at time.Time, before, after string) {
		b := badge{Label: after, Tone: warn}
		if now.Before(at) {
			b = badge{Label: before + prose.Span(at.Sub(now)), Tone: wait}
		}
		all = append(all, deadline{b, at})
	}
	expires := !s.Expires.IsZero()
	expiryPrevails := expires && (!s.Overdue.Before(s.Expires) || !now.Before(s.Expires))
	if !s.Overdue.IsZero() && !expiryPrevails {
		add(s.Overdue, "Due in ", "Overdue by "+prose.Span(now.Sub(s.Overdue)))
	}
	if expires {
		add(s.Expires, "Expires in ", "Expired")
	}
	return all
}
