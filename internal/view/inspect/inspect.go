// Package inspect shows what agents' tools may do, and finds the ways in which their
// configuration lets a call go around a policy. It is described in docs/reference/inspect.md.
package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// Of inspects agents under p, which may be policy.None(). workflows are those that the agents are
// known to be in, beside any that their ids and sessions put them in.
func Of(p *policy.Policy, lists Lists, workflows []string, agents ...*agentconfig.Agent) (*Report, error) {
	var drafts []*draft
	byAgent := map[*agentconfig.Agent]*draft{}
	for _, lead := range Leads(agents) {
		t := newTeam(p, lists, workflows, lead)
		t.findUnread()
		if !p.IsNone() {
			t.findPolicyGaps()
		}
		for _, m := range t.members {
			if byAgent[m.Agent] == nil {
				byAgent[m.Agent] = &draft{t.describe(m), m.Agent, corrections{}}
				drafts = append(drafts, byAgent[m.Agent])
			}
			byAgent[m.Agent].merge(m)
		}
		if CheckBaseline(lead) == nil && !t.isSubagent() {
			baseline, err := agentconfig.Baseline(Profile(p, lists, lead))
			if err != nil {
				return nil, err
			}
			byAgent[lead].Baseline = baseline
		}
	}

	report := new(Report)
	if !p.IsNone() {
		report.Policy = p.Version()
	}
	for _, d := range drafts {
		if len(d.corrections) > 0 {
			block, err := d.agent.Corrected(d.corrections)
			if err != nil {
				return nil, fmt.Errorf("correct the tools of %s: %w", d.Name, err)
			}
			d.Corrected = &block
		}
		report.Agents = append(report.Agents, d.Inspection)
		report.Findings += len(d.Findings)
	}
	return report, nil
}

// CheckBaseline says why a baseline cannot be taken from lead: some of what it would pin was not read.
func CheckBaseline(lead *agentconfig.Agent) error {
	promptErr := lead.PromptErr
	for _, m := range lead.Roster {
		if m.Agent == nil {
			return fmt.Errorf("a baseline pins the whole roster, and %s cannot be read: %w", m, m.Err)
		}
		promptErr = cmp.Or(promptErr, m.Agent.PromptErr)
	}
	if promptErr != nil {
		return fmt.Errorf("a baseline pins each system prompt, and one cannot be read: %w", promptErr)
	}
	return nil
}

type corrections = map[agentconfig.Tool]agentconfig.Correction

// draft is an agent's inspection while the teams that it is in are gone through.
type draft struct {
	*Inspection
	agent       *agentconfig.Agent
	corrections corrections
}

// merge adds what was found in one team. An agent on two rosters has the findings of both.
func (d *draft) merge(m *member) {
	for _, f := range m.findings {
		if !slices.ContainsFunc(d.Findings, func(g Finding) bool { return g.Text == f.Text }) {
			d.Findings = append(d.Findings, f)
		}
	}
	for tool, c := range m.corrections {
		d.corrections[tool] = max(d.corrections[tool], c)
	}
}

// Leads returns those of agents that no other one has on its roster, directly or not. Of agents
// that form a cycle, it keeps the first.
func Leads(agents []*agentconfig.Agent) (leads []*agentconfig.Agent) {
	reached := map[*agentconfig.Agent]bool{}
	for _, a := range agents {
		if reached[a] {
			continue
		}
		for _, m := range membersOf(a) {
			reached[m.Agent] = true
			leads = slices.DeleteFunc(leads, func(lead *agentconfig.Agent) bool { return lead == m.Agent })
		}
		leads = append(leads, a)
	}
	return leads
}

func nameOf(a *agentconfig.Agent) string {
	return secret.MaskServers(cmp.Or(a.Name, a.ID, a.Source, "An unnamed agent"))
}

func (t *team) describe(m *member) *Inspection {
	in := &Inspection{
		Name: nameOf(m.Agent), ID: m.ID, Version: m.Version, Model: m.Model, Source: m.Source, RosterOf: m.rosterOf,
		Workflows: t.known, Servers: m.Servers(), Vaults: m.Vaults(), Notes: slices.Concat(m.Notes, m.notes),
	}
	declared := t.policy.CustomTools()
	for _, r := range m.rows {
		in.Tools = append(in.Tools, r.describe())
		if r.Tool.Kind == agentconfig.Custom {
			tool := policy.CustomTool{Name: r.Tool.Name}
			if i := slices.IndexFunc(declared, func(d policy.CustomTool) bool { return d.Name == tool.Name }); i >= 0 {
				tool = declared[i]
			}
			tool.Destination = secret.MaskServers(tool.Destination)
			in.CustomTools = append(in.CustomTools, tool)
		}
	}
	for _, other := range m.Roster {
		if other.Agent == nil {
			in.Roster = append(in.Roster, other.String()+" (unread)")
		} else {
			in.Roster = append(in.Roster, nameOf(other.Agent))
		}
	}
	if m.StartsCopies() {
		in.Roster = append(in.Roster, "agents with its own tools")
	}
	return in
}
