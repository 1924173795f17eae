package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// builtinTextFields maps each built-in tool to the fields of its input that hold text.
var builtinTextFields = map[string][]string{
	"bash":       {"command"},
	"edit":       {"file_path", "old_string", "new_string"},
	"glob":       {"pattern", "path"},
	"grep":       {"pattern", "path"},
	"read":       {"file_path"},
	"web_fetch":  {"url"},
	"web_search": {"query"},
	"write":      {"file_path", "content"},
}

func builtin(name string) agentconfig.Tool {
	return agentconfig.Tool{Kind: agentconfig.Builtin, Name: name}
}

// Pattern is a tool whose server and name may hold wildcards, or whose name is a verb in braces. Each field is
// matched on its own, so no name can pass for another kind or server.
// Kind is "*" only in the pattern for every tool.
type Pattern agentconfig.Tool

var everyTool = Pattern{Kind: "*", Server: "*", Name: "*"}

// ParsePattern reads a pattern as a policy spells it.
func ParsePattern(s string) (Pattern, error) {
	if s == "*" {
		return everyTool, nil
	}
	kind, rest, qualified := strings.Cut(s, ":")
	var p Pattern
	switch {
	case !qualified:
		p = Pattern(builtin(s))
		if !slices.ContainsFunc(agentconfig.Builtins, func(name string) bool { return wildcard(s, name) }) {
			return p, fmt.Errorf("unknown built-in tool %q%s; other tools are written mcp:server/tool or custom:name",
				s, yamltree.Suggest(s, agentconfig.Builtins))
		}
	case kind == "custom":
		p = Pattern{Kind: agentconfig.Custom, Name: rest}
	case s == "mcp:*":
		p = Pattern{Kind: agentconfig.MCP, Server: "*", Name: "*"}
	case kind == "mcp":
		server, name, ok := strings.Cut(rest, "/")
		if !ok {
			return p, fmt.Errorf("%q names no tool (did you mean %q?)", s, s+"/*")
		}
		if server == "" || server != strings.TrimSpace(server) || strings.Contains(name, "/") {
			return p, fmt.Errorf("%q must read mcp:server/tool, with one slash; * stands for a slash inside a name", s)
		}
		p = Pattern{Kind: agentconfig.MCP, Server: server, Name: name}
	default:
		return p, fmt.Errorf("unknown kind of tool %q%s", kind, yamltree.Suggest(kind, []string{"mcp", "custom"}))
	}
	// A pattern that can match nothing would switch a deny rule off in silence.
	if verbPattern.MatchString(p.Name) {
		rest = p.Server
	}
	oddCharacters := strings.Contains(p.Name, " ") || strings.ContainsAny(rest, ",?[]{}|") || !printable(rest)
	if p.Name == "" || oddCharacters {
		return p, fmt.Errorf("%q must name one tool, with * as the only wildcard, or a lower-case verb as in {delete}", s)
	}
	return p, nil
}

// String spells p as a policy does.
func (p Pattern) String() string { return agentconfig.Tool(p).String() }

// Matches reports whether p covers t.
func (p Pattern) Matches(t agentconfig.Tool) bool {
	if p == everyTool {
		return true
	}
	if p.Kind != t.Kind || !wildcard(p.Server, t.Server) {
		return false
	}
	if p.isVerb() {
		return hasVerb(t.Name, p.Name[1:len(p.Name)-1])
	}
	return wildcard(p.Name, t.Name)
}

// HasOpenName reports whether p's name stands for more than one.
func (p Pattern) HasOpenName() bool { return p.isVerb() || strings.Contains(p.Name, "*") }

func (l *loader) patterns(n node) (patterns []Pattern) {
	for _, item := range l.List(n) {
		pattern, err := ParsePattern(l.Text(item))
		if err != nil {
			l.Failf(item, "%v", err)
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

// wildcard matches s against a pattern in which * is any text, slashes included.
func wildcard(pattern, s string) bool {
	head, pattern, hasStar := strings.Cut(pattern, "*")
	if !hasStar {
		return s == head
	}
	s, found := strings.CutPrefix(s, head)
	for found {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(s, part)
		}
		_, s, found = strings.Cut(s, part)
		pattern = rest
	}
	return false
}
