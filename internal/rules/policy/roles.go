package policy

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Roles lists every role that the policy gives a say, the default reviewer included.
func (p *Policy) Roles() []string {
	roles := []string{oneReviewer[0].Role, p.changeApprover}
	reviews := []verdict.Requirement{p.unmatched}
	for _, r := range p.rules {
		reviews = append(reviews, r.review)
	}
	for _, review := range reviews {
		roles = append(roles, review.Roles()...)
	}
	slices.Sort(roles)
	return slices.DeleteFunc(slices.Compact(roles), func(role string) bool { return role == "" })
}
