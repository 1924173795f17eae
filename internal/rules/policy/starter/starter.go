// Package starter writes a first policy, with its cases and its schema.
package starter

import (
	"bytes"
	"cmp"
	"embed"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// The names of the files, by which they refer to each other.
const (
	PolicyFile = "policy.yaml"
	CasesFile  = "policy.test.yaml"
	SchemaFile = "policy.schema.json"
)

// File is a file to write.
type File struct {
	Name    string
	Content []byte
}

//go:embed *.tmpl
var templates embed.FS

// Text from an agent or a system reaches a template only through quote or bare, which leave it on one line
// and in printable ASCII. Go's escapes are also YAML's.
var functions = template.FuncMap{
	"quote": strconv.QuoteToASCII,
	"bare":  bare,
	"permission": func(r agentconfig.Row) string {
		if !r.Enabled {
			return agentconfig.Disabled
		}
		return bare(r.Permission)
	},
}

// bare is for comments, where text needs no quotes.
func bare(s string) string {
	quoted := strconv.QuoteToASCII(s)
	return quoted[1 : len(quoted)-1]
}

// Files returns the policy, its cases and its schema. The policy lists the tools of the systems, and of
// the agent and its roster, and allows no more than it would without. The agent may be nil.
func Files(agent *agentconfig.Agent, systems ...System) ([]File, error) {
	found := inventory{ID: "agent_01Example", ReadOnly: map[agentconfig.Tool]bool{}, seen: map[*agentconfig.Agent]bool{}}
	if agent != nil {
		found.ID = cmp.Or(agent.ID, found.ID)
	}
	for _, s := range systems {
		found.addSystem(s)
	}
	found.add(agent)
	p, err := found.policy()
	if err != nil {
		return nil, err
	}
	type expected struct {
		Tool agentconfig.Tool
		Then verdict.Then
	}
	var verdicts []expected
	for _, tool := range found.Tools {
		verdicts = append(verdicts, expected{tool, p.Judge(policy.Call{Tool: tool, Input: []byte("{}")}).Then})
	}
	cases, err := render(CasesFile, verdicts)
	return []File{{PolicyFile, p.Source()}, {CasesFile, cases}, {SchemaFile, []byte(policy.Schema)}}, err
}

func render(name string, data any) ([]byte, error) {
	t, err := template.New(name+".tmpl").Funcs(functions).ParseFS(templates, name+".tmpl")
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = t.Execute(&b, data)
	return b.Bytes(), err
}

// inventory is what the policy's template is told.
type inventory struct {
	ID     string
	Agents []table
	Tools  []agentconfig.Tool // the enabled MCP and custom tools that a rule can name
	Custom []string           // the names of the custom ones

	Systems  []System
	ReadOnly map[agentconfig.Tool]bool // by the word of its system

	seen map[*agentconfig.Agent]bool
}

type table struct {
	Name string
	Rows []agentconfig.Row
}

func (v *inventory) policy() (*policy.Policy, error) {
	source, err := render(PolicyFile, v)
	if err != nil {
		return nil, err
	}
	return policy.Parse(PolicyFile, source)
}

func (v *inventory) addSystem(s System) {
	v.Systems = append(v.Systems, s)
	for _, listed := range s.Tools {
		t := agentconfig.Tool{Kind: agentconfig.MCP, Server: s.Name, Name: listed.Name}
		if nameable(t) && !slices.Contains(v.Tools, t) {
			v.Tools, v.ReadOnly[t] = append(v.Tools, t), listed.Annotations.ReadOnly
		}
	}
}

func (v *inventory) add(agent *agentconfig.Agent) {
	if agent == nil || v.seen[agent] {
		return
	}
	v.seen[agent] = true
	rows := agent.Table()
	v.Agents = append(v.Agents, table{cmp.Or(agent.Name, agent.Source), rows})
	for _, row := range rows {
		if t := row.Tool; row.Enabled && nameable(t) && !slices.Contains(v.Tools, t) {
			v.Tools = append(v.Tools, t)
			if t.Kind == agentconfig.Custom {
				v.Custom = append(v.Custom, t.Name)
			}
		}
	}
	for _, member := range agent.Roster {
		v.add(member.Agent)
	}
}

// nameable reports whether t's spelling is a pattern for that one MCP or custom tool. Any other
// tool, a server's default among them, is left to the unmatched review.
func nameable(t agentconfig.Tool) bool {
	pattern, err := policy.ParsePattern(t.String())
	readsBack := err == nil && pattern == policy.Pattern(t)
	literal := !strings.Contains(t.Server, "*") && !strings.ContainsAny(t.Name, "*:")
	return readsBack && literal && t.Kind != agentconfig.Builtin
}
