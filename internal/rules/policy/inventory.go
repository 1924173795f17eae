package policy

import (
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Rule describes a rule to those who compare a policy with an agent. Its lists are not to be changed.
type Rule struct {
	Name        string
	Tier        verdict.Tier
	Then        verdict.Then
	Why         string
	Tools       []Pattern
	Workflows   []string // empty for all
	Conditional bool     // it has a condition, a matcher, secrets or a limit, so it may not match every call to its tools

	GuardsReads   bool // it keeps a tool that reads from listed paths
	HasMatcher    bool
	OpaqueCommand string // a command that it lists, of which Holdpoint cannot tell what it reads; empty for none
}

// Operation is one business operation, and the tools that are routes to it. It changes no verdict.
type Operation struct {
	Name  string
	Tools []Pattern // not to be changed
}

// CustomTool is what a policy declares about a custom tool. It changes no verdict.
// A field other than Name is empty if it is not declared.
type CustomTool struct {
	Name        string `json:"name"` // without "custom:"
	Destination string `json:"destination,omitzero"`
	RecordType  string `json:"record_type,omitzero"`
	Credential  string `json:"credential,omitzero"` // the name of a credential, never its value
}

// Rules lists the rules by name.
func (p *Policy) Rules() []Rule {
	rules := make([]Rule, len(p.rules))
	for i, r := range p.rules {
		rules[i] = Rule{
			Name: r.name, Tier: r.tier, Then: r.then, Why: r.why, Tools: r.tools, Workflows: r.workflows,
			Conditional: r.isConditional() || p.dependsOnCriticality(r),
			GuardsReads: r.guardsReads(), HasMatcher: r.matcher != nil, OpaqueCommand: r.opaqueCommand(),
		}
	}
	return rules
}

// Operations lists the declared operations in the file's order.
func (p *Policy) Operations() []Operation { return slices.Clone(p.operations) }

// CustomTools lists the declared custom tools in the file's order.
func (p *Policy) CustomTools() []CustomTool { return slices.Clone(p.customTools) }

func (l *loader) operations(n node) (operations []Operation) {
	names := map[string]int{}
	for _, item := range l.List(n) {
		f := l.Fields(item, []string{"name", "tools"})
		operations = append(operations, Operation{l.name(f["name"], names), l.patterns(f["tools"])})
	}
	return operations
}

func (l *loader) customTools(n node) (tools []CustomTool) {
	names := map[string]int{}
	for _, item := range l.List(n) {
		f := l.Fields(item, []string{"name"}, "destination", "record_type", "credential")
		t := CustomTool{l.name(f["name"], names), l.Text(f["destination"]), l.Text(f["record_type"]), l.Text(f["credential"])}
		if strings.ContainsAny(t.Name, ":* ") {
			l.Failf(f["name"], `write one tool's own name, with no "custom:", space or wildcard`)
		}
		for _, key := range []string{"destination", "credential"} {
			if kind := secret.Find(f[key].Text); kind != "" {
				l.Failf(f[key], "%s holds %s, and the policy is kept in the log; write only a name for it", key, kind)
			}
		}
		tools = append(tools, t)
	}
	return tools
}
