package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy/shell"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// matcher tests the parsed input of built-in tools against a rule's commands, read_only, paths or hosts.
type matcher struct {
	matcherKind
	match callTest

	commands []shell.Prefix // what it lists, if it is for bash
	paths    []pathPattern  // what it lists, if it is for files
}

type callTest func(*parsedCall) finding

type matcherKind struct {
	key   string
	tools []string // the built-in tools whose input it understands
	// load reads the key's value, and keeps in m what other code needs of it. The test of a rule that allows
	// must hold for all parts of a call, and that of a stricter rule for any one.
	load func(l *loader, m *matcher, n node, allows bool) callTest
}

var matcherKinds = []matcherKind{
	{"commands", []string{"bash"}, (*loader).commands},
	{"read_only", []string{"bash"}, (*loader).readOnly},
	{"paths", []string{"read", "write", "edit", "glob", "grep"}, (*loader).paths},
	{"hosts", []string{"web_fetch"}, (*loader).hosts},
}

func (k matcherKind) reads(t agentconfig.Tool) bool {
	return t.Kind == agentconfig.Builtin && slices.Contains(k.tools, t.Name)
}

func (m *matcher) test(c *parsedCall) finding {
	if m.reads(c.tool) {
		return m.match(c)
	}
	// The other built-in tools each do one known thing. Bash, and tools we do not know, can do any.
	f := finding{answer: unsure, phrase: withQuote(m.key+" cannot see into the tool", c.tool.String())}
	known := c.tool.Kind == agentconfig.Builtin && builtinTextFields[c.tool.Name] != nil
	if known && c.tool.Name != "bash" {
		f.answer = no
	}
	return f
}

// matcher gives r the matcher among its fields, if there is one.
func (l *loader) matcher(r *rule, fields map[string]node) {
	for _, kind := range matcherKinds {
		n := fields[kind.key]
		if !n.Present() {
			continue
		}
		m := cmp.Or(r.matcher, &matcher{}) // read_only adds to commands
		if r.matcher != nil && !slices.Equal(m.tools, kind.tools) {
			l.Failf(n, "no call has both %s and %s; write a rule for each", m.key, kind.key)
		}
		readable := strings.Join(kind.tools, ", ")
		if !slices.ContainsFunc(kind.tools, func(name string) bool { return r.names(builtin(name)) }) {
			l.Failf(n, "%s works on %s, which this rule does not name; use when for other tools", kind.key, readable)
		}
		if slices.ContainsFunc(r.tools, func(p Pattern) bool { return !kind.reads(agentconfig.Tool(p)) }) {
			l.warnf(n, "%s works only on %s; for its other tools the rule %q does not match or cannot tell", kind.key, readable, r.name)
		}
		m.matcherKind, m.match = kind, kind.load(l, m, n, r.then == verdict.Allow)
		r.matcher = m
	}
	if r.then == verdict.Allow && r.matcher == nil && r.names(builtin("bash")) {
		l.warnf(fields["tools"], "the rule %q allows bash without a list of commands, and bash can do what any other tool can", r.name)
	}
}

// parseAll parses each entry of a matcher.
func parseAll[T any](l *loader, entries []node, what string, parse func(string) (T, error)) []T {
	parsed := make([]T, len(entries))
	for i, n := range entries {
		entry, err := parse(l.Text(n))
		if err != nil {
			l.Failf(n, "the %s %q cannot be used: %v", what, n.Text, err)
		}
		parsed[i] = entry
	}
	return parsed
}
