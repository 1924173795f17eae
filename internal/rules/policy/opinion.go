package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Opinion is what a rule written in Go made of a call. It counts as a matching rule of the file does.
type Opinion struct {
	Rule  string
	Then  verdict.Then
	Why   string
	Roles []string // for a review, one for each signature; without any it is the unmatched review
}

// opinionAsHit turns an opinion into a rule that matches. One that asks for a role which the file could
// not have named denies.
func (p *Policy) opinionAsHit(o Opinion) hit {
	name := "go:" + o.Rule
	r := &rule{name: name, then: o.Then, review: p.unmatched}
	why := cmp.Or(o.Why, fmt.Sprintf("The rule %q says %s.", name, o.Then))
	r.review.Rule = name
	if len(o.Roles) > 0 {
		r.review.Approvers, r.review.EscalateTo = nil, ""
	}
	for _, role := range o.Roles {
		if !roleName.MatchString(role) || slices.Contains(neverApprove, role) {
			r.then = verdict.Deny
			why = fmt.Sprintf("The rule %q asks for the role %q, which cannot approve calls.", name, shorten(role))
		}
		r.review.Approvers = verdict.Tally(append(r.review.Approvers, verdict.AnyOf(1, role)))
	}
	return hit{rule: r, Match: verdict.Match{Name: name, Then: r.then, Why: why, Because: "a rule written in Go says so"}}
}
