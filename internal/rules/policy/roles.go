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

// Need is a group of different people that some review in a workflow takes. An empty Workflow
// takes a grant for every workflow.
type Need struct {
	Approvers []verdict.Approver
	Workflow  string
}

// Who names the roles. It gives their counts too if there are several entries.
func (n Need) Who() string {
	if len(n.Approvers) == 1 {
		return n.Approvers[0].Who()
	}
	return verdict.Describe(n.Approvers)
}

// Needs lists, by Who and workflow, the most people that the policy can ask for at once. It has each
// entry of a review by itself, and the entries together, since nobody signs twice.
func (p *Policy) Needs() []Need {
	needs := p.needsOf(p.unmatched, nil)
	for _, r := range p.rules {
		if r.then == verdict.Review {
			needs = append(needs, p.needsOf(r.review, r.workflows)...)
		}
	}
	if p.changeApprover != "" {
		needs = append(needs, Need{Approvers: []verdict.Approver{verdict.AnyOf(1, p.changeApprover)}})
	}
	// The largest count for a role and a workflow comes first, and is the one that stays.
	slices.SortFunc(needs, func(a, b Need) int {
		larger := verdict.Places(b.Approvers) - verdict.Places(a.Approvers)
		return cmp.Or(cmp.Compare(a.Who(), b.Who()), cmp.Compare(a.Workflow, b.Workflow), larger)
	})
	return slices.CompactFunc(needs, func(a, b Need) bool { return a.Who() == b.Who() && a.Workflow == b.Workflow })
}

// needsOf lists what one review needs in the given workflows, or in all of them if none is given.
func (p *Policy) needsOf(r verdict.Requirement, workflows []string) (needs []Need) {
	groups := append(slices.Collect(slices.Chunk(r.Approvers, 1)), r.Approvers)
	if r.EscalateTo != "" {
		groups = append(groups, []verdict.Approver{verdict.AnyOf(1, r.EscalateTo)})
	}
	if len(workflows) == 0 {
		workflows = p.workflowNames()
	}
	if len(workflows) == 0 {
		workflows = []string{""}
	}
	for _, group := range groups {
		for _, w := range workflows {
			needs = append(needs, Need{group, w})
		}
	}
	return needs
}
