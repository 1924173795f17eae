package inspect

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// team is an agent and all that its roster reaches. They share a session, and so its workflows
// and its sandbox.
type team struct {
	policy   *policy.Policy
	lists    Lists
	known    []string // the workflows that its sessions are in
	possible []string // those that they could be in
	rules    []policy.Rule
	members  []*member // the lead first
}

type member struct {
	*agentconfig.Agent
	rosterOf    string
	rows        []row
	findings    []Finding
	notes       []string
	corrections corrections
}

func newTeam(p *policy.Policy, lists Lists, workflows []string, lead *agentconfig.Agent) *team {
	t := &team{policy: p, lists: lists, members: membersOf(lead)}
	t.setWorkflows(workflows)
	t.setRules()
	for _, m := range t.members {
		for _, r := range t.table(m.Agent) {
			m.rows = append(m.rows, row{
				Row: r, rules: t.rulesFor(r.Tool), gateway: t.throughGateway(m.Agent, r.Tool), listed: lists.find(r.Tool),
				standsForNone: r.Tool.Name == agentconfig.Others && lists.know(r.Tool.Server),
			})
		}
	}
	return t
}

// setWorkflows works out the known and the possible workflows, given those that the caller knows of.
func (t *team) setWorkflows(workflows []string) {
	p, lead := t.policy, t.members[0]
	var metadata map[string]string
	if lead.Session != nil {
		metadata = lead.Session.Metadata
	}
	var fitted string
	if !t.isSubagent() {
		fitted = p.Place(verdict.Workflows(workflows).String(), lead.ID, metadata)
	}
	if lead.Session == nil && fitted == p.Fallback() && len(p.WorkflowsFor(lead.ID)) > 1 {
		fitted = "" // a session's metadata may yet put it in another
	}
	t.known = verdict.ParseWorkflows(fitted)
	for _, joined := range workflows {
		t.known = append(t.known, verdict.ParseWorkflows(joined)...)
	}
	t.known = slices.Compact(slices.Sorted(slices.Values(t.known)))
	t.possible = t.known
	if lead.Session == nil && len(workflows) == 0 {
		t.possible = p.WorkflowsFor(lead.ID)
	}
}

// setRules keeps the rules that can apply in the team's workflows. One that need not apply is Conditional.
func (t *team) setRules() {
	for _, rule := range t.policy.Rules() {
		listed := func(name string) bool { return slices.Contains(rule.Workflows, name) }
		if len(rule.Workflows) > 0 {
			if !slices.ContainsFunc(t.possible, listed) {
				continue
			}
			// An allow rule must name all of a session's workflows, and a stricter rule any one.
			namesAll := !slices.ContainsFunc(t.possible, func(name string) bool { return !listed(name) })
			namesKnown := slices.ContainsFunc(t.known, listed)
			always := namesAll || (namesKnown && rule.Then != verdict.Allow)
			rule.Conditional = rule.Conditional || !always
		}
		t.rules = append(t.rules, rule)
	}
}

// membersOf lists lead and all that its roster reaches, nearest first.
func membersOf(lead *agentconfig.Agent) []*member {
	var members []*member
	seen := map[*agentconfig.Agent]bool{}
	add := func(a *agentconfig.Agent, rosterOf string) {
		if a != nil && !seen[a] {
			seen[a] = true
			members = append(members, &member{Agent: a, rosterOf: rosterOf, corrections: corrections{}})
		}
	}
	add(lead, "")
	for i := 0; i < len(members); i++ {
		for _, other := range members[i].Roster {
			add(other.Agent, nameOf(members[i].Agent))
		}
	}
	return members
}

// table is the agent's own, with a row too for each MCP tool that only its system or the policy names. A
// configuration does not list a server's tools.
func (t *team) table(a *agentconfig.Agent) (rows []agentconfig.Row) {
	var patterns []policy.Pattern
	for _, rule := range t.rules {
		patterns = append(patterns, rule.Tools...)
	}
	for _, operation := range t.policy.Operations() {
		patterns = append(patterns, operation.Tools...)
	}
	seen := map[agentconfig.Tool]bool{}
	for _, r := range a.Table() {
		seen[r.Tool] = true
		for _, name := range t.otherNames(r, patterns) {
			named := r
			named.Tool.Name = name
			if !seen[named.Tool] {
				seen[named.Tool] = true
				rows = append(rows, named)
			}
		}
		rows = append(rows, r)
	}
	return rows
}

// otherNames returns the known names of the tools that r stands for, if it is for a server's other tools.
func (t *team) otherNames(r agentconfig.Row, patterns []policy.Pattern) (names []string) {
	if r.Tool.Kind != agentconfig.MCP || r.Tool.Name != agentconfig.Others {
		return nil
	}
	for _, tool := range t.lists[r.Tool.Server].Tools {
		names = append(names, tool.Name)
	}
	for _, pattern := range patterns {
		if r.Enabled && aboutOtherTools(pattern, r.Tool) && !pattern.HasOpenName() {
			names = append(names, pattern.Name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }) // which no entry of configs can have
}

// aboutOtherTools reports whether tool stands for a server's other tools, and pattern is about that server.
func aboutOtherTools(pattern policy.Pattern, tool agentconfig.Tool) bool {
	pattern.Name = "*"
	return tool.Kind == agentconfig.MCP && tool.Name == agentconfig.Others && pattern.Matches(tool)
}

// covers says whether patterns match all the tools that a row stands for, or at least some. A tool
// that a pattern names in full has its own row.
func covers(patterns []policy.Pattern, tool agentconfig.Tool) (all, some bool) {
	for _, pattern := range patterns {
		if pattern.Matches(tool) {
			return true, true
		}
		if aboutOtherTools(pattern, tool) && pattern.HasOpenName() {
			some = true
		}
	}
	return false, some
}

func (t *team) rulesFor(tool agentconfig.Tool) (rules []policy.Rule) {
	for _, rule := range t.rules {
		if all, some := covers(rule.Tools, tool); some {
			rule.Conditional = rule.Conditional || !all
			rules = append(rules, rule)
		}
	}
	return rules
}

// isSubagent reports whether the lead is only a thread of a session, which has the workflows and the baseline.
func (t *team) isSubagent() bool { return t.members[0].Session != nil && t.members[0].Session.Thread }
