package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

func (e *examination) policy(context.Context) (found []Finding) {
	file, err := e.policyFile()
	if err != nil {
		return []Finding{fail("%v", err).then("Correct the file, and try it with holdpoint policy check.")}
	}
	if e.Policy != "" {
		found = append(found, ok("%s loads, with %s", e.Policy, file.Summary()))
	}
	for _, remark := range file.Warnings() {
		found = append(found, warn("%s", remark).then("Change that line, unless it is meant."))
	}
	c, err := e.condition()
	if err != nil {
		return append(found, warn("the policy in force is not known, since the database could not be read").
			then("Fix that first."))
	}
	current, err := inForce(c)
	if err != nil {
		return append(found, fail("this build cannot read %v", err).
			then("Go back to the build that put it in force, and replace it there."))
	}
	if narrowing := file.NarrowingWarning(current); narrowing != "" && !current.IsNone() {
		found = append(found, warn("%s", narrowing).
			then("See with holdpoint policy replay which agents that concerns."))
	}
	return append(found, compareWithInForce(file, c))
}

func inForce(c store.Condition) (*policy.Policy, error) {
	if len(c.Policy) == 0 {
		return policy.None(), nil
	}
	return policy.Parse("the policy in force", c.Policy)
}

// takesEffect reports whether a start would put the file in force, as gate.Load decides it.
func takesEffect(file *policy.Policy, state *service.State) bool {
	if state == nil {
		return true
	}
	return !file.IsNone() && !state.Controlled && file.Version() != state.HostPolicy
}

// policyAfterStart returns the policy that would be in force after a start.
func (e *examination) policyAfterStart(c store.Condition) (*policy.Policy, error) {
	file, err := e.policyFile()
	if err != nil || takesEffect(file, c.Service) {
		return file, err
	}
	return inForce(c)
}

// compareWithInForce compares the file with the policy in force.
func compareWithInForce(file *policy.Policy, c store.Condition) Finding {
	const sign = "Two people sign it in the console."
	state, none := c.Service, file.IsNone()
	switch {
	case none && len(c.Policy) == 0:
		return warn("there is no policy, so every paused call waits for a person").
			then("Write one with holdpoint init, and give it with --policy.")
	case none:
		return ok("the policy in force, %.12s, stays without a file", state.Policy)
	case state == nil || state.Policy == "":
		return ok("it comes into force at the first start")
	case file.Version() == state.Policy:
		return ok("it is the policy in force, %.12s", state.Policy)
	}
	f := warn("it is not the policy in force, which is %.12s", state.Policy)
	switch {
	case takesEffect(file, state):
		return f.then("Restart serve, or send it SIGHUP.")
	case state.Proposal != nil && state.Proposal.Version == file.Version():
		return f.then("It is proposed. " + sign)
	case file.Version() == state.HostPolicy:
		return f.then("It was rejected, or an upload has overtaken it. Replace the file with the policy in force.")
	}
	return f.then("Restart serve, or send it SIGHUP, to propose it. " + sign)
}

// roles checks that enough people can sign under the policy that would be in force after a start.
func (e *examination) roles(context.Context) (found []Finding) {
	c, err := e.condition()
	if err != nil {
		return unchecked("database")
	}
	p, err := e.policyAfterStart(c)
	if err != nil {
		return unchecked("policy")
	}
	var roles []string
	lacking := map[string][]string{}
	for _, need := range p.Needs() {
		roles = append(roles, need.Role)
		have := countSigners(c.Service, need)
		if have >= need.Count {
			continue
		}
		words := fmt.Sprintf("%d of %d", have, need.Count)
		if need.Workflow != "" {
			words += " in " + need.Workflow
		} else if len(p.WorkflowsFor("")) > 0 {
			words += " for every workflow"
		}
		lacking[need.Role] = append(lacking[need.Role], words)
	}
	roles = slices.Compact(roles)
	for _, role := range roles {
		if where := lacking[role]; where != nil {
			found = append(found, warn("too few people can sign as %s: %s", role, strings.Join(where, ", ")).
				then("Add them with holdpoint user add or grant. A person counts once they have signed in or set a password."))
		}
	}
	if found == nil {
		return []Finding{ok("enough people can sign as %s", strings.Join(roles, ", "))}
	}
	return found
}

// countSigners counts the people, and not the accounts, who can fill a need.
func countSigners(state *service.State, need policy.Need) int {
	if state == nil {
		return 0
	}
	var people []*service.Account
	now := time.Now()
	for _, a := range state.Accounts {
		holdsRole := slices.Contains(a.ApproverRoles(need.Workflow, now), need.Role)
		if a.Signs(now) && holdsRole && !slices.ContainsFunc(people, a.SamePerson) {
			people = append(people, a)
		}
	}
	return len(people)
}
