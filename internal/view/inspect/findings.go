package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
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

// correct adds a finding that a correction of the tool settles.
func (m *member) correct(tool agentconfig.Tool, c agentconfig.Correction, f Finding) {
	switch {
	case c == agentconfig.Ask:
		f.Fix = fmt.Sprintf("Set %s to always_ask.", m.Setting(tool))
	case tool.Kind == agentconfig.Custom:
		f.Fix = "Take it out of tools."
	default:
		f.Fix = fmt.Sprintf("Set enabled to false%s.", strings.TrimPrefix(m.Setting(tool), "permission_policy"))
	}
	f.Tool, f.Fixable = tool.String(), true
	m.findings, m.corrections[tool] = append(m.findings, f), max(m.corrections[tool], c)
}

// findUnread needs no policy for a file, which is either there or not. An id may only lack a key.
func (t *team) findUnread() {
	for _, m := range t.members {
		for _, other := range m.Roster {
			f := Finding{
				Kind: UnreadRoster, Fix: "Correct the reference, or take it off the roster. Until then that agent's tools are not known.",
				Text: fmt.Sprintf("The roster names %s, which cannot be read: %v.", other, other.Err),
			}
			switch {
			case other.Agent != nil:
				continue
			case errors.Is(other.Err, fs.ErrNotExist):
				f.Text = fmt.Sprintf("The roster file %s is missing.", other)
			case agentconfig.IsID(other.Ref) && len(t.policy.Source()) == 0:
				m.notes = append(m.notes, f.Text)
				continue
			case agentconfig.IsID(other.Ref):
				f.Fix = "Check the id, and that ANTHROPIC_API_KEY is a key of its workspace. Until then that agent's tools are not known."
			}
			m.findings = append(m.findings, f)
		}
	}
}

func (t *team) find() {
	for _, m := range t.members {
		var unruled []string
		for _, r := range m.rows {
			if r.Enabled {
				m.findInRow(r)
			}
			if r.Unasked() && len(r.rules) == 0 && r.Tool.Kind != agentconfig.Custom {
				unruled = append(unruled, r.Tool.String())
			}
		}
		if len(unruled) > 0 {
			m.notes = append(m.notes, fmt.Sprintf("These can run unasked, and no rule says whether they should: %s.", strings.Join(unruled, ", ")))
		}
		for _, name := range m.Unknown() {
			m.findings = append(m.findings, Finding{
				Kind: UnknownTool, Text: fmt.Sprintf("The configuration has %q, which this release does not know.", name),
				Fix: "Check by hand that its calls ask, or remove it.",
			})
		}
	}
	for _, operation := range t.policy.Operations() {
		t.findRoutes(operation)
	}
	t.findShell() // after all else that can make write ask
	if !t.subagent() {
		t.findDrift()
	}
}

// runs says how a tool gets by without asking, as in "bash runs unasked (always_allow)".
func (r row) runs() string {
	return fmt.Sprintf("%s %s (%s)", r.Tool, Row{Enabled: true, Permission: r.Permission}.Effect(), r.Permission)
}

func (m *member) findInRow(r row) {
	rule, strict := r.strictest()
	var reason string
	calls := "its calls"
	if rule.Conditional {
		calls = "some of its calls"
	}
	switch {
	case reserves(rule):
		m.correct(r.Tool, agentconfig.Disable, Finding{
			Kind: ReservedEnabled, Rule: rule.Name, Text: fmt.Sprintf("%s is enabled, but the rule %q reserves it.", r.Tool, rule.Name),
		})
		return
	case rule.Then == verdict.Review:
		reason = fmt.Sprintf("the rule %q sends %s to review", rule.Name, calls)
	case strict:
		reason = fmt.Sprintf("the rule %q denies %s", rule.Name, calls)
	case r.limited():
		rule = r.rules[0]
		reason = fmt.Sprintf("the rule %q allows only some of its calls", rule.Name)
	}

	switch {
	case !r.Unasked() || r.allowed():
	case r.Tool.Kind == agentconfig.Custom:
		reason = cmp.Or(reason, "no rule allows it")
		m.correct(r.Tool, agentconfig.Ask, Finding{
			Kind: UngatedCustom, Rule: rule.Name, Text: fmt.Sprintf("%s, but %s. It is gated only if every worker claims each call from Holdpoint first, which the configuration cannot show.", r.runs(), reason),
		})
	case reason != "":
		m.correct(r.Tool, agentconfig.Ask, Finding{Kind: RunsUnasked, Rule: rule.Name, Text: fmt.Sprintf("%s, but %s.", r.runs(), reason)})
	}
	if r.Tool.Kind == agentconfig.Builtin && strings.HasPrefix(r.Tool.Name, "web_") && r.Domains == "" {
		m.findings = append(m.findings, Finding{
			Kind: NoDomainLimits, Tool: r.Tool.Name,
			Text: fmt.Sprintf("%s has no domain limits, and an environment's network rules do not apply to it.", r.Tool),
			Fix:  fmt.Sprintf("Give the configs entry %q a list of allowed_domains, or set its enabled to false.", r.Tool),
		})
	}
}
