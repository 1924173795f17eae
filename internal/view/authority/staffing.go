package authority

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// PolicyWarnings lists a policy's own warnings, and then its Shortages, Typos and MissingStatements.
func PolicyWarnings(p *policy.Policy, state *service.State, now time.Time) []string {
	return slices.Concat(p.Warnings(), Shortages(p, state, now), Typos(p, state, now), MissingStatements(p, state))
}

// Shortages says where too few people can sign for what a policy asks, each as in "too few people can
// sign as qa: 1 of 2 in assay". The state is nil if there is no store yet.
func Shortages(p *policy.Policy, state *service.State, now time.Time) (shortages []string) {
	var roles []string
	lacking := map[string][]string{}
	people := map[string][][]string{} // by workflow
	for _, need := range p.Needs() {
		if _, known := people[need.Workflow]; !known {
			people[need.Workflow] = rolesOfPeople(state, need.Workflow, now)
		}
		vacancies := func(approvers ...verdict.Approver) int {
			return verdict.Places(verdict.Vacant(approvers, people[need.Workflow]))
		}
		missing, wanted := vacancies(need.Approvers...), verdict.Places(need.Approvers)
		isShortAlone := func(a verdict.Approver) bool { return vacancies(a) > 0 }
		saidOfAnEntry := len(need.Approvers) > 1 && slices.ContainsFunc(need.Approvers, isShortAlone)
		if missing == 0 || saidOfAnEntry {
			continue
		}
		words := fmt.Sprintf("%d of %d", wanted-missing, wanted)
		if need.Workflow != "" {
			words += " in " + need.Workflow
		} else if len(p.WorkflowsFor("")) > 0 {
			words += " for every workflow"
		}
		roles = append(roles, need.Who())
		lacking[need.Who()] = append(lacking[need.Who()], words)
	}
	for _, who := range slices.Compact(roles) {
		shortages = append(shortages, fmt.Sprintf("too few people can sign as %s: %s", who, strings.Join(lacking[who], ", ")))
	}
	return shortages
}

// rolesOfPeople lists the roles in which each person, and not each account, can sign in a workflow.
func rolesOfPeople(state *service.State, workflow string, now time.Time) (roles [][]string) {
	if state == nil {
		return nil
	}
	var people []*service.Account
	for _, user := range slices.Sorted(maps.Keys(state.Accounts)) {
		a := state.Accounts[user]
		held := a.ApproverRoles(workflow, now)
		if !a.Signs(now) || len(held) == 0 {
			continue
		}
		if i := slices.IndexFunc(people, a.SamePerson); i >= 0 {
			roles[i] = append(roles[i], held...)
		} else {
			people, roles = append(people, a), append(roles, held)
		}
	}
	return roles
}
