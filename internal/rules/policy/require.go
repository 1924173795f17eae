package policy

import (
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Requirement is something that a workflow asks of each of its sessions.
type Requirement string

// The requirements.
const (
	NeedsProxy     Requirement = "proxy"     // it is started through the proxy
	NeedsRequester Requirement = "requester" // the application says who asked for it

	NeedsCriticality Requirement = "criticality" // it only reads, until the workflow's criticality is stated and signed
)

// Requiring returns the first of the workflows in name, as Workflow returned it, that has a
// requirement. It is empty if none has.
func (p *Policy) Requiring(name string, r Requirement) string {
	names := verdict.ParseWorkflows(name)
	for _, w := range p.workflows {
		if slices.Contains(w.require, r) && names.Has(w.name) {
			return w.name
		}
	}
	return ""
}

// RequiresProxy reports whether any workflow does.
func (p *Policy) RequiresProxy() bool {
	return slices.ContainsFunc(p.workflows, func(w workflow) bool { return slices.Contains(w.require, NeedsProxy) })
}

// HasSecretsRule reports whether any rule is about secrets.
func (p *Policy) HasSecretsRule() bool {
	return slices.ContainsFunc(p.rules, func(r *rule) bool { return r.secrets })
}

// PinsVault reports whether any baseline has the vault, at whichever revision.
func (p *Policy) PinsVault(id string) bool {
	isIt := func(pinned string) bool { return pinned == id || strings.HasPrefix(pinned, id+"@") }
	for _, w := range p.workflows {
		for _, profile := range w.baseline {
			if slices.ContainsFunc(profile.Vaults, isIt) {
				return true
			}
		}
	}
	return false
}

// PinsToolList reports whether any baseline has a system's list of tools.
func (p *Policy) PinsToolList(system string) bool {
	return slices.ContainsFunc(p.workflows, func(w workflow) bool {
		return slices.ContainsFunc(w.baseline, func(profile agentconfig.Profile) bool { return profile.ToolLists[system] != nil })
	})
}

func (l *loader) require(n node) (all []Requirement) {
	for _, item := range l.List(n) {
		all = append(all, yamltree.OneOf(&l.Reader, item, "requirement", []Requirement{NeedsProxy, NeedsRequester, NeedsCriticality}))
	}
	if slices.Contains(all, NeedsRequester) && !slices.Contains(all, NeedsProxy) {
		l.warnf(n, "only the proxy asks for a requester, so a session that comes another way needs none; write [proxy, requester]")
	}
	return all
}
