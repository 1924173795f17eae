package policy

import (
	"cmp"
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Need is the number of people in a role that some review in a workflow takes. An empty Workflow
// takes a grant for every workflow.
type Need struct {
	verdict.Approver
	Workflow string
}

// Needs lists, by role and workflow, the most people that the policy can ask for at once.
func (p *Policy) Needs() (needs []Need) {
	add := func(r verdict.Requirement, workflows []string) {
		approvers := r.Approvers
		if r.EscalateTo != "" {
			approvers = append(slices.Clip(approvers), verdict.Approver{Role: r.EscalateTo, Count: 1})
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
	}
	add(p.unmatched, nil)
	for _, r := range p.rules {
		if r.then == verdict.Review {
			add(r.review, r.workflows)
		}
	}
	if p.changeApprover != "" {
		needs = append(needs, Need{Approver: verdict.Approver{Role: p.changeApprover, Count: 1}})
	}
	slices.SortFunc(needs, func(a, b Need) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Workflow, b.Workflow), b.Count-a.Count)
	})
	return slices.CompactFunc(needs, func(a, b Need) bool { return a.Role == b.Role && a.Workflow == b.Workflow })
}
