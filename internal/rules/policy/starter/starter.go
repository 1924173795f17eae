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

// Text from an agent reaches a template only through quote or bare, which leave it on one line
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

// Files returns the policy, its cases and its schema. With an agent, which may be nil, the policy
// lists the tools of that agent and its roster, and allows no more than it would without.
func Files(agent *agentconfig.Agent) ([]File, error) {
	found := inventory{ID: "agent_01Example", seen: map[*agentconfig.Agent]bool{}}
	if agent != nil {
		found.ID = cmp.Or(agent.ID, found.ID)
	}
	found.add(agent)
	source, err := render(PolicyFile, found)
	if err != nil {
		return nil, err
	}
	p, err := policy.Parse(PolicyFile, source)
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
	return []File{{PolicyFile, source}, {CasesFile, cases}, {SchemaFile, []byte(policy.Schema)}}, err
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

	seen map[*agentconfig.Agent]bool
}

type table struct {
	Name string
	Rows []agentconfig.Row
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
