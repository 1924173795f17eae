package inspect

import (
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// row is a tool with the rules that can match its calls. One that cannot match them all is Conditional.
type row struct {
	agentconfig.Row
	rules []policy.Rule

	gateway       bool          // its calls reach their system only through the gateway
	listed        *mcpwire.Tool // as its system lists it; nil if none does
	standsForNone bool          // it is for a server's other tools, and the system's list has no others
}

// runsUnchecked reports whether a call can run with no answer from Holdpoint.
func (r row) runsUnchecked() bool { return r.Unasked() && !r.gateway }

// classified reports whether a rule says what kind of tool this is. One that only denies some calls, such
// as those with a secret, does not.
func (r row) classified() bool {
	return slices.ContainsFunc(r.rules, func(rule policy.Rule) bool { return rule.Then != verdict.Deny || !rule.Conditional })
}

// maxDescription is how much of a tool's description a report has, in characters.
const maxDescription = 2000

func (r row) describe() Row {
	shown := Row{Tool: r.Tool.String(), Enabled: r.Enabled, Permission: r.Permission, Domains: r.Domains, Gateway: r.gateway}
	for _, rule := range r.rules {
		shown.Rules = append(shown.Rules, rule.Name)
	}
	if r.listed == nil {
		return shown
	}
	description := prose.Brief(r.listed.Description, maxDescription)
	shown.Description, shown.ReadOnlyHint, shown.Unclassified = description, r.listed.Annotations.ReadOnly, !r.classified()
	return shown
}

// strictest returns the rule that asks most of the tool's configuration. It is false if no rule reviews or denies.
func (r row) strictest() (rule policy.Rule, ok bool) {
	for _, test := range []func(policy.Rule) bool{
		reserves,
		func(rule policy.Rule) bool { return rule.Then != verdict.Allow && !rule.Conditional },
		func(rule policy.Rule) bool { return rule.Then != verdict.Allow },
	} {
		if i := slices.IndexFunc(r.rules, test); i >= 0 {
			return r.rules[i], true
		}
	}
	return rule, false
}

func reserves(rule policy.Rule) bool { return rule.Tier == verdict.Reserved && !rule.Conditional }

// allowed reports whether the policy allows every call of the tool.
func (r row) allowed() bool {
	_, strict := r.strictest()
	return !strict && slices.ContainsFunc(r.rules, unconditional)
}

func unconditional(rule policy.Rule) bool { return !rule.Conditional }

// limited reports whether a rule keeps some calls of the tool from being allowed.
func (r row) limited() bool { return len(r.rules) > 0 && !r.allowed() }

// howItRuns says how a tool gets by without asking, as in "bash runs unasked (always_allow)".
func (r row) howItRuns() string {
	return fmt.Sprintf("%s %s (%s)", r.Tool, Row{Enabled: true, Permission: r.Permission}.Effect(), r.Permission)
}

// limitingRule names a rule that keeps some of the tool's calls from being allowed, and says how.
// Both are empty if there is none.
func (r row) limitingRule() (name, reason string) {
	rule, strict := r.strictest()
	calls := "its calls"
	if rule.Conditional {
		calls = "some of its calls"
	}
	switch {
	case rule.Then == verdict.Review:
		return rule.Name, fmt.Sprintf("the rule %q sends %s to review", rule.Name, calls)
	case strict:
		return rule.Name, fmt.Sprintf("the rule %q denies %s", rule.Name, calls)
	case r.limited():
		name = r.rules[0].Name
		return name, fmt.Sprintf("the rule %q allows only some of its calls", name)
	}
	return "", ""
}
