package inspect

import (
	"errors"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// List is a system's own list of its tools.
type List struct {
	Tools []mcpwire.Tool // by name
	Err   error          // why they are not known; nil if they are
}

// Lists has a List for each system behind the gateway, by name. A system that it lacks is inspected without.
type Lists map[string]List

// Systems returns the systems behind the gateway whose names the agents, or their rosters, give to an MCP server.
func Systems(p *policy.Policy, agents ...*agentconfig.Agent) []policy.System {
	named := map[string]bool{}
	for _, lead := range agents {
		for _, m := range membersOf(lead) {
			for _, server := range m.Servers() {
				named[server.Name] = true
			}
		}
	}
	return slices.DeleteFunc(p.Gatewayed(), func(s policy.System) bool { return !named[s.Name] })
}

// Profile is the agent's own, with the known lists of the systems that it and its roster use.
func Profile(p *policy.Policy, lists Lists, lead *agentconfig.Agent) agentconfig.Profile {
	profile := lead.Profile(lead.Vaults())
	for _, s := range Systems(p, lead) {
		if !lists.know(s.Name) {
			continue
		}
		if profile.ToolLists == nil {
			profile.ToolLists = agentconfig.ToolLists{}
		}
		profile.ToolLists[s.Name] = mcpwire.Digests(lists[s.Name].Tools)
	}
	return profile
}

// Unclassified names those of a system's tools that no rule classifies, in any workflow.
func Unclassified(p *policy.Policy, system string, tools []mcpwire.Tool) (names []string) {
	t := team{rules: p.Rules()}
	for _, tool := range tools {
		r := row{rules: t.rulesFor(agentconfig.Tool{Kind: agentconfig.MCP, Server: system, Name: tool.Name})}
		if !r.classified() {
			names = append(names, tool.Name)
		}
	}
	return names
}

func (l Lists) know(system string) bool {
	list, found := l[system]
	return found && list.Err == nil
}

// find returns a tool as its system lists it, or nil.
func (l Lists) find(tool agentconfig.Tool) *mcpwire.Tool {
	tools := l[tool.Server].Tools
	i := slices.IndexFunc(tools, func(listed mcpwire.Tool) bool { return listed.Name == tool.Name })
	if i < 0 || tool.Kind != agentconfig.MCP || tool.Name == agentconfig.Others {
		return nil
	}
	return &tools[i]
}

// findUnreadLists reports each list that is not known. That is a finding only if it hides drift.
func (t *team) findUnreadLists() {
	lead := t.members[0]
	for _, s := range Systems(t.policy, lead.Agent) {
		err := t.lists[s.Name].Err
		if err == nil {
			continue
		}
		text := fmt.Sprintf("The tools of the system %s are not known: %v.", s.Name, err)
		hidesDrift := t.pinsList(s.Name) && !errors.Is(err, errNotShown) // the gateway compares a list before any agent sees it
		if hidesDrift {
			fix := "A baseline pins them, so a change would go unseen here. Check the system with holdpoint doctor."
			lead.findings = append(lead.findings, Finding{Kind: UnreadList, Text: text, Fix: fix})
		} else {
			lead.addNote("%s Only those that the agent or the policy names are shown.", text)
		}
	}
}

// pinsList reports whether a baseline of any of the team's possible workflows has a system's list.
func (t *team) pinsList(system string) bool {
	pins := func(p agentconfig.Profile) bool { return p.ToolLists[system] != nil }
	for _, workflow := range t.possible {
		for _, baseline := range t.policy.Baselines(workflow) {
			if slices.ContainsFunc(baseline.Profiles, pins) {
				return true
			}
		}
	}
	return false
}

// noteLists remarks on m's enabled tools that only a system names, and on those that only others do.
func (t *team) noteLists(m *member) {
	var unclassified, unlisted []string
	for _, r := range m.rows {
		switch {
		case !r.Enabled || r.Tool.Name == agentconfig.Others:
			continue
		case r.listed != nil && !r.classified():
			unclassified = append(unclassified, r.Tool.String())
		case r.listed == nil && t.lists.know(r.Tool.Server):
			unlisted = append(unlisted, r.Tool.String())
		}
	}
	if len(unclassified) > 0 {
		m.addNote("No rule classifies these, so their calls need the unmatched review: %s.", prose.Some(unclassified))
	}
	if len(unlisted) > 0 {
		m.addNote("The agent or the policy names these, and their system does not list them: %s.", prose.Some(unlisted))
	}
}
