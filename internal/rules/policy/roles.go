package policy

import (
	"cmp"
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Roles lists every role that the policy gives a say, the default reviewer included.
func (p *Policy) Roles() []string {
	roles := []string{oneReviewer[0].Role, p.changeApprover}
	roles = append(roles, p.unmatched.Roles()...)
	for _, r := range p.rules {
		roles = append(roles, r.review.Roles()...)
	}
	slices.Sort(roles)
	return slices.DeleteFunc(slices.Compact(roles), func(role string) bool { return role == "" })
}

// Need is the number of people in a role that some review in a workflow takes. An empty Workflow
// takes a grant for every workflow.
type Need struct {
	verdict.Approver
	Workflow string
}

// Needs lists, by role and workflow, the most people that the policy can ask for at once.
func (p *Policy) Needs() []Need {
	needs := p.needsOf(p.unmatched, nil)
	for _, r := range p.rules {
		if r.then == verdict.Review {
			needs = append(needs, p.needsOf(r.review, r.workflows)...)
		}
	}
	if p.changeApprover != "" {
		needs = append(needs, Need{Approver: verdict.Approver{Role: p.changeApprover, Count: 1}})
	}
	// The largest count for a role and a workflow comes first, and is the one that stays.
	slices.SortFunc(needs, func(a, b Need) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Workflow, b.Workflow), b.Count-a.Count)
	})
	return slices.CompactFunc(needs, func(a, b Need) bool { return a.Role == b.Role && a.Workflow == b.Workflow })
}

// needsOf lists what one review needs in the given workflows, or in all of them if none is given.
func (p *Policy) needsOf(r verdict.Requirement, workflows []string) (needs []Need) {
	approvers := slices.Clone(r.Approvers)
	if r.EscalateTo != "" {
		approvers = append(approvers, verdict.Approver{Role: r.EscalateTo, Count: 1})
	}
	if len(workflows) == 0 {
		workflows = p.workflowNames()
	}
	if len(workflows) == 0 {
		workflows = []string{""}
	}
	for _, a := range approvers {
		for _, w := range workflows {
			needs = append(needs, Need{a, w})
		}
	}
	return needs
}
