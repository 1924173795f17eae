// Package inspect shows what agents' tools may do, and finds the ways in which their
// configuration lets a call go around a policy. It is described in docs/reference/inspect.md.
package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// Report is the inspection of some agents and of all that their rosters reach, each agent once.
// It holds no credential from a URL.
type Report struct {
	Agents   []*Inspection `json:"agents"`
	Findings int           `json:"finding_count"`
	Policy   string        `json:"policy,omitzero"`  // its version; empty if there is none
	Skipped  []string      `json:"skipped,omitzero"` // the files in folders that are not agents, each with the reason
}

// Inspection is what one agent may do.
type Inspection struct {
	Name      string   `json:"name"`
	ID        string   `json:"id,omitzero"`
	Version   int      `json:"version,omitzero"`
	Model     string   `json:"model,omitzero"`
	Source    string   `json:"source,omitzero"`    // a file or an id
	RosterOf  string   `json:"roster_of,omitzero"` // the agent on whose roster it was found
	Workflows []string `json:"workflows,omitzero"` // those that it is known to be in

	Tools       []Row                `json:"tools"`
	Servers     []agentconfig.Server `json:"servers,omitzero"`
	Vaults      []string             `json:"vaults,omitzero"`
	Roster      []string             `json:"roster,omitzero"`
	CustomTools []CustomTool         `json:"custom_tools,omitzero"`

	Findings  []Finding          `json:"findings"`
	Notes     []string           `json:"notes,omitzero"`     // worth knowing, and no fault
	Corrected *agentconfig.Block `json:"corrected,omitzero"` // nil unless a finding is Fixable
	Baseline  string             `json:"baseline,omitzero"`  // empty on a roster, and where a roster is unread
}

// Row is the effective permission of one tool.
type Row struct {
	Tool       string   `json:"tool"`
	Enabled    bool     `json:"enabled"`
	Permission string   `json:"permission"`
	Domains    string   `json:"domains,omitzero"`
	Rules      []string `json:"rules,omitzero"` // that can match its calls
}

// Unasked reports whether a call can run with no answer from Holdpoint.
func (r Row) Unasked() bool { return r.Enabled && r.Permission != agentconfig.AlwaysAsk }

// Effect says in a few words what the platform does with a call.
func (r Row) Effect() string {
	switch {
	case !r.Enabled:
		return "disabled"
	case r.Permission == agentconfig.AlwaysAsk:
		return "asks"
	case r.Permission == agentconfig.AlwaysAllow:
		return "runs unasked"
	}
	return "may run unasked"
}

// Unasked lists the tools that can run with no answer from Holdpoint.
func (in *Inspection) Unasked() (tools []string) {
	for _, row := range in.Tools {
		if row.Unasked() {
			tools = append(tools, row.Tool)
		}
	}
	return tools
}

// Unasked lists the tools that any of the agents can run with no answer from Holdpoint, each once.
func (r *Report) Unasked() (tools []string) {
	for _, in := range r.Agents {
		tools = append(tools, in.Unasked()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(tools)))
}

// CustomTool is one of an agent's custom tools, with what the policy declares about it.
type CustomTool struct {
	Name        string `json:"name"`
	Destination string `json:"destination,omitzero"`
	RecordType  string `json:"record_type,omitzero"`
	Credential  string `json:"credential,omitzero"` // its name
}

// Of inspects agents under p, which may be policy.None(). workflows are those that the agents are
// known to be in, beside any that their ids and sessions put them in.
func Of(p *policy.Policy, workflows []string, agents ...*agentconfig.Agent) (*Report, error) {
	report := new(Report)
	if len(p.Source()) > 0 {
		report.Policy = p.Version()
	}
	inspections := map[*agentconfig.Agent]*Inspection{}
	corrections := map[*agentconfig.Agent]map[agentconfig.Tool]agentconfig.Correction{}
	var order []*agentconfig.Agent
	for _, lead := range Leads(agents) {
		t := newTeam(p, workflows, lead)
		t.findUnread()
		if report.Policy != "" {
			t.find()
		}
		for _, m := range t.members {
			if inspections[m.Agent] == nil {
				inspections[m.Agent], corrections[m.Agent] = t.describe(m), map[agentconfig.Tool]agentconfig.Correction{}
				order = append(order, m.Agent)
			}
			// An agent on two rosters has the findings of both.
			in := inspections[m.Agent]
			for _, f := range m.findings {
				if !slices.ContainsFunc(in.Findings, func(g Finding) bool { return g.Text == f.Text }) {
					in.Findings = append(in.Findings, f)
				}
			}
			for tool, c := range m.corrections {
				corrections[m.Agent][tool] = max(corrections[m.Agent][tool], c)
			}
		}
		if t.whole() && !t.subagent() {
			var err error
			if inspections[lead].Baseline, err = agentconfig.Baseline(lead.Profile(lead.Vaults())); err != nil {
				return nil, err
			}
		}
	}
	for _, a := range order {
		in := inspections[a]
		if len(corrections[a]) > 0 {
			block, err := a.Corrected(corrections[a])
			if err != nil {
				return nil, fmt.Errorf("correct the tools of %s: %w", in.Name, err)
			}
			in.Corrected = &block
		}
		report.Agents, report.Findings = append(report.Agents, in), report.Findings+len(in.Findings)
	}
	return report, nil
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
	return agentconfig.Mask(cmp.Or(a.Name, a.ID, a.Source, "An unnamed agent"))
}

func (t *team) describe(m *member) *Inspection {
	in := &Inspection{
		Name: nameOf(m.Agent), ID: m.ID, Version: m.Version, Model: m.Model, Source: m.Source, RosterOf: m.rosterOf,
		Workflows: t.known, Servers: m.Servers(), Vaults: m.Vaults(), Notes: slices.Concat(m.Notes, m.notes),
	}
	declared := t.policy.CustomTools()
	for _, r := range m.rows {
		row := Row{Tool: r.Tool.String(), Enabled: r.Enabled, Permission: r.Permission, Domains: r.Domains}
		for _, rule := range r.rules {
			row.Rules = append(row.Rules, rule.Name)
		}
		in.Tools = append(in.Tools, row)
		if r.Tool.Kind == agentconfig.Custom {
			tool := CustomTool{Name: r.Tool.Name}
			if i := slices.IndexFunc(declared, func(d policy.CustomTool) bool { return d.Name == tool.Name }); i >= 0 {
				tool = CustomTool(declared[i])
			}
			tool.Destination = agentconfig.Mask(tool.Destination)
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
	if m.Copies() {
		in.Roster = append(in.Roster, "agents with its own tools")
	}
	return in
}
