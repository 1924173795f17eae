package inspect

import (
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// route is a tool of one member of a team.
type route struct {
	*member
	row
}

// routes lists the team's enabled tools that patterns cover.
func (t *team) routes(patterns []policy.Pattern) (routes []route) {
	for _, m := range t.members {
		for _, r := range m.rows {
			if _, some := covers(patterns, r.Tool); some && r.Enabled {
				routes = append(routes, route{m, r})
			}
		}
	}
	return routes
}

// nameBeside names r in a finding about another route. It adds r's agent if that is another one.
func (r route) nameBeside(other route) string {
	if r.member == other.member {
		return r.Tool.String()
	}
	return fmt.Sprintf("%s of %s", r.Tool, nameOf(r.Agent))
}

// limitedTool returns a tool among patterns, other than except, whose calls the policy limits.
// The team need not have that tool: it may have been disabled for that very reason.
func (t *team) limitedTool(patterns []policy.Pattern, except agentconfig.Tool) (name string) {
	for _, pattern := range patterns {
		r := row{rules: t.rulesFor(agentconfig.Tool(pattern))}
		if r.limited() && !pattern.Matches(except) {
			return pattern.String()
		}
	}
	return ""
}

// findRoutes finds the tools that can do an operation with no check, while another tool can do it too.
func (t *team) findRoutes(operation policy.Operation) {
	routes := t.routes(operation.Tools)
	for _, r := range routes {
		other := t.limitedTool(operation.Tools, r.Tool)
		if i := slices.IndexFunc(routes, func(o route) bool { return o.Tool != r.Tool }); other == "" && i >= 0 {
			other = routes[i].nameBeside(r)
		}
		if other != "" {
			r.reportOpen(fmt.Sprintf("is a route to the operation %q beside %s", operation.Name, other))
		}
	}
}

func builtin(name string) policy.Pattern {
	return policy.Pattern{Kind: agentconfig.Builtin, Name: name}
}

// findShellReads finds a shell that can read the paths which a rule keeps from the file tools.
func (t *team) findShellReads() {
	i := slices.IndexFunc(t.rules, func(rule policy.Rule) bool { return rule.GuardsReads })
	if i < 0 {
		return
	}
	harm := fmt.Sprintf("can read the paths of the rule %q", t.rules[i].Name)
	for _, shell := range t.routes([]policy.Pattern{builtin("bash")}) {
		shell.reportUnchecked(harm)
		if slices.ContainsFunc(shell.rules, holdsEveryCall) {
			continue
		}
		for _, rule := range shell.rules {
			switch {
			case rule.Then == verdict.Allow && !rule.HasMatcher:
				shell.reportRule(rule, "bash without commands or read_only", harm)
			case rule.Then == verdict.Allow && rule.OpaqueCommand != "":
				shell.reportRule(rule, fmt.Sprintf("the command %q", rule.OpaqueCommand), harm+" without naming them")
			}
		}
	}
}

// holdsEveryCall reports whether a rule keeps all of a tool's calls from being allowed.
// One with paths that names bash cannot tell about any of them.
func holdsEveryCall(rule policy.Rule) bool {
	return rule.GuardsReads || (rule.Then != verdict.Allow && !rule.Conditional)
}

// findShell finds a shell that can do what write or edit would have to ask for.
func (t *team) findShell() {
	writers := []policy.Pattern{builtin("write"), builtin("edit")}
	for _, shell := range t.routes([]policy.Pattern{builtin("bash")}) {
		gated := t.limitedTool(writers, shell.Tool)
		for _, w := range t.routes(writers) {
			asksOnceCorrected := !w.Unasked() || w.corrections[w.Tool] != 0
			if gated == "" && !w.allowed() && asksOnceCorrected {
				gated = w.nameBeside(shell)
			}
		}
		if gated != "" {
			shell.reportOpen(fmt.Sprintf("can write files around the gate on %s", gated))
		}
	}
}

// reportOpen adds a finding if the route is open. harm says why that matters.
func (r route) reportOpen(harm string) {
	r.reportUnchecked(harm)
	if r.allowed() {
		r.reportRule(r.rules[slices.IndexFunc(r.rules, unconditional)], "every call of "+r.Tool.String(), harm)
	}
}

func (r route) reportUnchecked(harm string) {
	if r.runsUnchecked() {
		r.addFixable(r.Tool, agentconfig.Ask, Finding{Kind: OpenRoute, Text: fmt.Sprintf("%s and %s.", r.howItRuns(), harm)})
	}
}

// reportRule adds a finding about a rule that allows too much.
func (r route) reportRule(rule policy.Rule, allowed, harm string) {
	r.findings = append(r.findings, Finding{
		Kind: OpenRoute, Tool: r.Tool.String(), Rule: rule.Name, Fix: "Narrow that rule, or disable the tool.",
		Text: fmt.Sprintf("The rule %q allows %s, which %s.", rule.Name, allowed, harm),
	})
}
