package policy

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// The bounds on the reasons that a review offers for one decision.
const (
	maxReasons      = 8
	maxReasonLength = 200
)

// Reasons is what a signer can pick in place of typing a reason.
type Reasons struct {
	Approve []string `json:"approve,omitzero"`
	Deny    []string `json:"deny,omitzero"`
}

// For returns the reasons for a decision on a call.
func (r Reasons) For(decision string) []string {
	return map[string][]string{evidence.Allow: r.Approve, evidence.Deny: r.Deny}[decision]
}

// offerReasons reads the reasons of a rule's review. The unmatched review has the empty name.
func (l *loader) offerReasons(rule string, n node) {
	f := l.Fields(n, nil, "approve", "deny")
	l.policy.reasons[rule] = Reasons{Approve: l.reasons(f["approve"]), Deny: l.reasons(f["deny"])}
}

func (l *loader) reasons(n node) (all []string) {
	items := l.List(n)
	if len(items) > maxReasons {
		l.Failf(n, "%s can offer at most %d reasons", n.Key, maxReasons)
	}
	for _, item := range items {
		reason := strings.TrimSpace(l.Text(item))
		switch {
		case reason == "" || !printable(reason) || utf8.RuneCountInString(reason) > maxReasonLength:
			l.Failf(item, "a reason must be one line of 1 to %d visible characters", maxReasonLength)
		case slices.Contains(all, reason):
			l.Failf(item, "the reason %q is listed twice", reason)
		}
		all = append(all, reason)
	}
	return all
}

// Reasons returns what the reviews in v offer, each reason once.
func (p *Policy) Reasons(v verdict.Verdict) (all Reasons) {
	for _, review := range v.Reviews {
		offered := p.reasons[review.Rule]
		all.Approve, all.Deny = withNew(all.Approve, offered.Approve), withNew(all.Deny, offered.Deny)
	}
	return all
}

func withNew(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
