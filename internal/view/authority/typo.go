package authority

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

var builtInRoles = []string{service.Admin, service.Auditor, service.Executor, service.Application, service.Connector}

// Unknown says what a grant names that a policy does not, with the nearest name. It is empty if the policy names it all.
// With no policy, any name may be yet to come, so it tells only of a role that is nearly a built-in one or reviewer.
func Unknown(p *policy.Policy, g service.RoleGrant) string {
	roles := slices.Concat(p.Roles(), builtInRoles)
	switch {
	case p.IsNone() && !isTypo(g.Role, roles):
		return ""
	case !slices.Contains(roles, g.Role):
		return fmt.Sprintf("the policy names no role %q%s", g.Role, yamltree.Suggest(g.Role, roles))
	case p.CheckWorkflow(g.Workflow) != nil:
		return fmt.Sprintf("the policy names no workflow %q%s", g.Workflow, yamltree.Suggest(g.Workflow, p.WorkflowsFor("")))
	}
	return ""
}

func isTypo(word string, known []string) bool {
	return !slices.Contains(known, word) && slices.ContainsFunc(known, func(name string) bool { return yamltree.Resembles(word, name) })
}

// Typos lists the grants in force whose role or workflow is nearly one that a policy names. The state is nil if there is no store yet.
func Typos(p *policy.Policy, state *service.State, now time.Time) (typos []string) {
	if state == nil {
		return nil
	}
	roles := slices.Concat(p.Roles(), builtInRoles)
	for _, user := range slices.Sorted(maps.Keys(state.Accounts)) {
		for _, g := range state.Accounts[user].InForce(now) {
			if isTypo(g.Role, roles) || isTypo(g.Workflow, p.WorkflowsFor("")) {
				typos = append(typos, fmt.Sprintf("%s holds %s, and %s", user, g, Unknown(p, g)))
			}
		}
	}
	return typos
}
