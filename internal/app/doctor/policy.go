package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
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
	if ending := file.ControlWarning(current); ending != "" {
		found = append(found, warn("%s", ending).then("Put change_control back in the file, unless that is meant."))
	}
	return append(found, compareWithInForce(file, c))
}

func inForce(c store.Condition) (*policy.Policy, error) {
	if len(c.Policy) == 0 {
		return policy.None(), nil
	}
	return policy.ParseLogged("the policy in force", c.Policy)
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
	c, p, skipped := e.afterStart()
	if skipped != nil {
		return skipped
	}
	for _, shortage := range authority.Shortages(p, c.Service, time.Now()) {
		found = append(found, warn("%s", shortage).
			then("Add them with holdpoint user add or grant. A person counts once they have signed in or set a password."))
	}
	for _, typo := range authority.Typos(p, c.Service, time.Now()) {
		found = append(found, warn("%s", typo).then("Mend the grant with holdpoint user grant and revoke."))
	}
	for _, missing := range authority.MissingStatements(p, c.Service) {
		found = append(found, warn("%s", missing).then("State it in the console, under Evidence."))
	}
	if found != nil {
		return found
	}
	var roles []string
	for _, need := range p.Needs() {
		if len(need.Approvers) == 1 {
			roles = append(roles, need.Who())
		}
	}
	return []Finding{ok("enough people can sign as %s", strings.Join(slices.Compact(roles), ", "))}
}

// afterStart returns the store's condition, and the policy that would be in force after a start. If
// either is not known, skipped has the finding that says so.
func (e *examination) afterStart() (c store.Condition, p *policy.Policy, skipped []Finding) {
	c, err := e.condition()
	if err != nil {
		return c, nil, unchecked("database")
	}
	p, err = e.policyAfterStart(c)
	if err != nil {
		return c, nil, unchecked("policy")
	}
	return c, p, nil
}
