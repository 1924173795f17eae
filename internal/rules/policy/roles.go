package policy

import "slices"

// Roles lists every role that the policy gives a say, the default reviewer included.
func (p *Policy) Roles() []string {
	roles := []string{oneReviewer[0].Role, p.changeApprover}
	reviews := []Requirement{p.unmatched}
	for _, r := range p.rules {
		reviews = append(reviews, r.review)
	}
	for _, review := range reviews {
		roles = append(roles, review.Roles()...)
	}
	slices.Sort(roles)
	return slices.DeleteFunc(slices.Compact(roles), func(role string) bool { return role == "" })
}

// Roles lists the roles that the review asks for, and the one that it escalates to.
func (r Requirement) Roles() (roles []string) {
	for _, a := range r.Approvers {
		roles = append(roles, a.Role)
	}
	if r.EscalateTo != "" {
		roles = append(roles, r.EscalateTo)
	}
	return roles
}
