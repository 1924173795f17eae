package console

import (
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

// grantNames are the roles and workflows that the policy in force knows.
type grantNames struct{ policy *policy.Policy }

func (c *console) grantNames(v *visit) (grantNames, error) {
	p, err := policies.Present(v.Context(), c.Store.Reader)
	return grantNames{p}, err
}

// KnownRoles lists those that a person can hold.
func (n grantNames) KnownRoles() []string {
	return append(n.policy.Roles(), service.Auditor, service.Admin)
}

// KnownWorkflows lists the policy's.
func (n grantNames) KnownWorkflows() []string { return n.policy.WorkflowsFor("") }

// Unknown is a sentence on what a grant names that the policy does not. It is empty if there is nothing.
func (n grantNames) Unknown(g service.RoleGrant) string {
	if unknown := authority.Unknown(n.policy, g); unknown != "" {
		return sentence(unknown)
	}
	return ""
}

// readGrant refuses a name that the policy lacks, unless the form says that it is meant.
func (c *console) readGrant(v *visit) (g service.RoleGrant, err error) {
	g = service.RoleGrant{Role: v.typed("role"), Workflow: v.typed("workflow"), Training: v.typed("training")}
	names, err := c.grantNames(v)
	if err != nil {
		return g, err
	}
	if unknown := authority.Unknown(names.policy, g); unknown != "" && !v.PostForm.Has("unnamed") {
		return g, identity.Refusal(unknown + ". If you mean it, tick the box that says so")
	}
	g.Until, err = identity.ParseMoment(v.moment("until"))
	return g, err
}
