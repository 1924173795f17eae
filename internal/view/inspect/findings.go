package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// Kind is what a finding is about.
type Kind string

// The kinds of finding.
const (
	RunsUnasked     Kind = "runs_unasked"
	ReservedEnabled Kind = "reserved_enabled"
	UngatedCustom   Kind = "ungated_custom_tool"
	OpenRoute       Kind = "open_route"
	NoDomainLimits  Kind = "no_domain_limits"
	UnknownTool     Kind = "unknown_tool"
	UnreadRoster    Kind = "unread_roster"
	UnreadAgent     Kind = "unread_agent"
	AroundGateway   Kind = "around_gateway"
	UnreadList      Kind = "unread_tool_list"
	Drift           Kind = "drift"
)

// Finding is one way in which a configuration falls short of a policy.
type Finding struct {
	Kind    Kind   `json:"kind"`
	Tool    string `json:"tool,omitzero"`
	Rule    string `json:"rule,omitzero"`
	Text    string `json:"text"`
	Fix     string `json:"fix"`
	Fixable bool   `json:"fixable"` // the corrected block settles it
}

// addFixable adds a finding that a correction of the tool settles.
func (m *member) addFixable(tool agentconfig.Tool, c agentconfig.Correction, f Finding) {
	switch {
	case c == agentconfig.Ask:
		f.Fix = fmt.Sprintf("Set %s to always_ask.", m.WherePermissionIsSet(tool))
	case tool.Kind == agentconfig.Custom:
		f.Fix = "Take it out of tools."
	default:
		f.Fix = fmt.Sprintf("Set enabled to false%s.", strings.TrimPrefix(m.WherePermissionIsSet(tool), "permission_policy"))
	}
	f.Tool, f.Fixable = tool.String(), true
	m.findings = append(m.findings, f)
	m.corrections[tool] = max(m.corrections[tool], c)
}

func (m *member) addNote(format string, args ...any) {
	m.notes = append(m.notes, fmt.Sprintf(format, args...))
}

// findUnread reports the prompts, and the agents on rosters, that could not be read. Without a policy, an unread id is
// only a note, since it may be that no API key was given.
func (t *team) findUnread() {
	const meanwhile = " Until then that agent's tools are not known."
	for _, m := range t.members {
		if m.PromptErr != nil {
			m.findings = append(m.findings, Finding{
				Kind: UnreadAgent, Text: fmt.Sprintf("The file of the system prompt cannot be read: %v.", m.PromptErr),
				Fix: "Correct the path under system, which starts at the folder of the agent's file.",
			})
		}
		for _, other := range m.Roster {
			f := Finding{
				Kind: UnreadRoster,
				Text: fmt.Sprintf("The roster names %s, which cannot be read: %v.", other, other.Err),
				Fix:  "Correct the reference, or take it off the roster." + meanwhile,
			}
			switch {
			case other.Agent != nil:
				continue
			case errors.Is(other.Err, fs.ErrNotExist):
				f.Text = fmt.Sprintf("The roster file %s is missing.", other)
			case agentconfig.IsID(other.Ref) && t.policy.IsNone():
				m.notes = append(m.notes, f.Text)
				continue
			case agentconfig.IsID(other.Ref):
				f.Fix = "Check the id, and that ANTHROPIC_API_KEY is a key of its workspace." + meanwhile
			}
			m.findings = append(m.findings, f)
		}
	}
}

// findPolicyGaps reports the ways in which the team's configuration falls short of the policy.
func (t *team) findPolicyGaps() {
	for _, m := range t.members {
		t.findMisroutes(m)
		m.findInTools()
		t.noteLists(m)
	}
	t.findUnreadLists()
	for _, operation := range t.policy.Operations() {
		t.findRoutes(operation)
	}
	t.findShell() // after all else that can make write ask
	t.findShellReads()
	if !t.isSubagent() {
		t.findDrift()
	}
}

func (m *member) findInTools() {
	var withoutRule []string
	for _, r := range m.rows {
		if r.Enabled {
			m.findInRow(r)
		}
		if r.runsUnchecked() && len(r.rules) == 0 && r.Tool.Kind != agentconfig.Custom {
			withoutRule = append(withoutRule, r.Tool.String())
		}
	}
	if len(withoutRule) > 0 {
		m.addNote("These can run unasked, and no rule says whether they should: %s.", strings.Join(withoutRule, ", "))
	}
	for _, name := range m.UnknownTools() {
		m.findings = append(m.findings, Finding{
			Kind: UnknownTool, Text: fmt.Sprintf("The configuration has %q, which this release does not know.", name),
			Fix: "Check by hand that its calls ask, or remove it.",
		})
	}
}

func (m *member) findInRow(r row) {
	if rule, _ := r.strictest(); reserves(rule) {
		text := fmt.Sprintf("%s is enabled, but the rule %q reserves it.", r.Tool, rule.Name)
		if r.gateway {
			text += " The gateway refuses its calls."
		}
		m.addFixable(r.Tool, agentconfig.Disable, Finding{Kind: ReservedEnabled, Rule: rule.Name, Text: text})
		return
	}
	if r.Unasked() && r.gateway {
		m.findRefused(r)
	}
	if r.runsUnchecked() && !r.allowed() {
		m.findUnasked(r)
	}
	isWebTool := r.Tool.Kind == agentconfig.Builtin && strings.HasPrefix(r.Tool.Name, "web_")
	if isWebTool && r.Domains == "" {
		m.findings = append(m.findings, Finding{
			Kind: NoDomainLimits, Tool: r.Tool.Name,
			Text: fmt.Sprintf("%s has no domain limits of its own. Its environment may limit it, which the agent does not show.", r.Tool),
			Fix:  fmt.Sprintf("Give the configs entry %q a list of allowed_domains, or set its enabled to false.", r.Tool),
		})
	}
}

// findUnasked reports a tool that runs without asking, though the policy does not allow all of its calls.
func (m *member) findUnasked(r row) {
	rule, reason := r.limitingRule()
	switch {
	case r.Tool.Kind == agentconfig.Custom:
		text := fmt.Sprintf("%s, but %s. It is gated only if every worker claims each call from Holdpoint first, "+
			"which the configuration cannot show.", r.howItRuns(), cmp.Or(reason, "no rule allows it"))
		m.addFixable(r.Tool, agentconfig.Ask, Finding{Kind: UngatedCustom, Rule: rule, Text: text})
	case reason != "":
		text := fmt.Sprintf("%s, but %s.", r.howItRuns(), reason)
		m.addFixable(r.Tool, agentconfig.Ask, Finding{Kind: RunsUnasked, Rule: rule, Text: text})
	}
}
