package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Misroutes returns a finding for each MCP server of an agent or its roster that goes around the gateway
// for certain, and a remark for each that may.
func Misroutes(p *policy.Policy, lead *agentconfig.Agent) (certain []Finding, doubts []string) {
	for _, m := range membersOf(lead) {
		found, doubted := ownMisroutes(p, m.Agent)
		certain, doubts = append(certain, found...), append(doubts, doubted...)
	}
	return certain, doubts
}

func ownMisroutes(p *policy.Policy, a *agentconfig.Agent) (certain []Finding, doubts []string) {
	for _, server := range a.Servers() {
		m := p.Misroute(server)
		if m == nil {
			continue
		}
		which := secret.MaskServers(fmt.Sprintf("The MCP server %.100q of %s", server.Name, nameOf(a)))
		if m.Certain {
			certain = append(certain, Finding{Kind: AroundGateway, Text: which + " " + m.Why + ".", Fix: m.Fix})
		} else {
			doubts = append(doubts, fmt.Sprintf("%s may not lead to the gateway, whose path for it is /mcp/%s. "+
				"Give the gateway's URL under the policy's key gateway, and Holdpoint can tell.", which, m.System))
		}
	}
	return certain, doubts
}

// throughGateway reports whether a's calls of a tool reach their system only by way of the gateway.
func (t *team) throughGateway(a *agentconfig.Agent, tool agentconfig.Tool) bool {
	if tool.Kind != agentconfig.MCP || t.policy.System(tool.Server).MCP == "" {
		return false
	}
	servers := slices.DeleteFunc(a.Servers(), func(s agentconfig.Server) bool { return s.Name != tool.Server })
	isAmiss := func(s agentconfig.Server) bool { return t.policy.Misroute(s) != nil }
	return len(servers) > 0 && !slices.ContainsFunc(servers, isAmiss)
}

func (t *team) findMisroutes(m *member) {
	certain, doubts := ownMisroutes(t.policy, m.Agent)
	m.findings, m.notes = append(m.findings, certain...), append(m.notes, doubts...)
}

// findRefused reports a tool that does not ask, though some of its calls need a person. The gateway applies
// the rules to it all the same, so one that they only allow or deny need not ask.
func (m *member) findRefused(r row) {
	isDenied := slices.ContainsFunc(r.rules, func(rule policy.Rule) bool { return rule.Then == verdict.Deny && !rule.Conditional })
	if isDenied || r.standsForNone {
		return
	}
	reviews := row{rules: slices.DeleteFunc(slices.Clone(r.rules), func(rule policy.Rule) bool { return rule.Then == verdict.Deny })}
	if reviews.allowed() {
		return
	}
	rule, reason := reviews.limitingRule()
	text := fmt.Sprintf("%s does not ask (%s), but %s. The gateway refuses a call that needs a person, unless the platform has paused it.",
		r.Tool, r.Permission, cmp.Or(reason, "no rule allows its calls"))
	m.addFixable(r.Tool, agentconfig.Ask, Finding{Kind: RunsUnasked, Rule: rule, Text: text})
}
