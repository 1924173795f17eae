package agentconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// The permissions that a configuration can give a tool.
const (
	AlwaysAllow = "always_allow"
	AlwaysAsk   = "always_ask"
	Auto        = "auto"
)

// Builtins are the tools of the built-in toolset.
var Builtins = []string{"bash", "edit", "glob", "grep", "read", "web_fetch", "web_search", "write"}

// Others is the name in a Row that stands for every tool of an MCP server that has no row of its own.
const Others = "*"

const (
	builtinToolset = "agent_toolset_20260401"
	mcpToolset     = "mcp_toolset"
	customTool     = "custom"
)

// toolset is an item of an agent's tools: the built-in set, an MCP server's, or one custom tool.
type toolset struct {
	Type    string    `json:"type"`
	Server  string    `json:"mcp_server_name"`
	Default setting   `json:"default_config"`
	Configs []setting `json:"configs"`

	setting                    // of a custom tool
	Description jsontext.Value `json:"description"`
	Schema      jsontext.Value `json:"input_schema"`
}

type setting struct {
	Name    string `json:"name"`
	Enabled *bool  `json:"enabled"`
	Policy  struct {
		Type string `json:"type"`
	} `json:"permission_policy"`
	Allowed jsontext.Value `json:"allowed_domains"`
	Blocked jsontext.Value `json:"blocked_domains"`
	Sources jsontext.Value `json:"url_sources"`
}

// Row is what the platform does with the calls of one tool, with defaults resolved.
type Row struct {
	Tool       Tool
	Enabled    bool
	Permission string // of a disabled tool, the one it would have
	Domains    string // a web tool's limits, such as "only example.org"; empty for none
}

// Unasked reports whether a call can run with no answer from outside the platform. A permission
// that we do not know is taken to allow that.
func (r Row) Unasked() bool { return r.Enabled && r.Permission != AlwaysAsk }

// Permission returns what the platform does with a call of t, with defaults resolved.
func (a *Agent) Permission(t Tool) (enabled bool, permission string) {
	i := a.toolsetOf(t)
	if i < 0 {
		return false, ""
	}
	row := a.toolsets[i].row(t, a.toolsets[i].entry(t))
	return row.Enabled, row.Permission
}

// toolsetOf returns the position in tools of the item that gives the agent t, or -1.
func (a *Agent) toolsetOf(t Tool) int {
	return slices.IndexFunc(a.toolsets, func(set toolset) bool {
		switch t.Kind {
		case Custom:
			return set.Type == customTool && set.Name == t.Name
		case Builtin:
			return set.Type == builtinToolset && slices.Contains(Builtins, t.Name)
		case MCP:
			return set.Type == mcpToolset && set.Server == t.Server
		}
		return false
	})
}

// entry returns t's own entry in configs, which has no name if there is none.
func (set toolset) entry(t Tool) setting {
	if i := slices.IndexFunc(set.Configs, func(s setting) bool { return s.Name == t.Name }); i >= 0 {
		return set.Configs[i]
	}
	return setting{}
}

func (set toolset) hasEntry(t Tool) bool { return set.entry(t).Name != "" }

// row resolves t's own entry against the toolset's default, and then against the platform's.
func (set toolset) row(t Tool, own setting) Row {
	if t.Kind == Custom {
		return Row{Tool: t, Enabled: true, Permission: cmp.Or(set.Policy.Type, AlwaysAllow)}
	}
	usual := AlwaysAllow
	if t.Kind == MCP {
		usual = AlwaysAsk
	}
	return Row{
		Tool:       t,
		Enabled:    *cmp.Or(own.Enabled, set.Default.Enabled, new(true)),
		Permission: cmp.Or(own.Policy.Type, set.Default.Policy.Type, usual),
		Domains:    own.domains(),
	}
}

func (s setting) domains() string {
	var limits []string
	add := func(prefix string, list jsontext.Value) {
		var hosts []string
		for _, host := range decodeAs[[]string](list) {
			hosts = append(hosts, secret.MaskServers(strings.ToLower(host)))
		}
		if len(hosts) > 0 {
			limits = append(limits, prefix+strings.Join(sortedSet(hosts), ", "))
		}
	}
	add("only ", s.Allowed)
	add("all but ", s.Blocked)
	return strings.Join(limits, "; ")
}

// Table lists the agent's own tools, toolset by toolset: all the built-in ones if it has their
// toolset, an MCP server's named tools and then its Others, and each custom tool.
func (a *Agent) Table() []Row {
	var rows []Row
	seen := map[Tool]bool{}
	for _, set := range a.toolsets {
		add := func(t Tool, own setting) {
			if !seen[t] {
				seen[t] = true
				rows = append(rows, set.row(t, own))
			}
		}
		switch others := (Tool{MCP, set.Server, Others}); {
		case set.Type == builtinToolset:
			for _, name := range Builtins {
				t := Tool{Kind: Builtin, Name: name}
				add(t, set.entry(t))
			}
		case set.Type == mcpToolset && !seen[others]:
			for _, own := range set.Configs {
				// To the platform * is a name like any other, and no MCP tool can have it.
				if own.Name != Others {
					add(Tool{MCP, set.Server, own.Name}, own)
				}
			}
			add(others, setting{})
		case set.Type == customTool:
			add(Tool{Kind: Custom, Name: set.Name}, setting{})
		}
	}
	return rows
}

// UnknownTools lists the agent's toolsets and built-in tools that Table leaves out because we do not know them.
func (a *Agent) UnknownTools() (names []string) {
	for _, set := range a.toolsets {
		switch set.Type {
		case mcpToolset, customTool:
			continue // they can have any name
		case builtinToolset:
			for _, own := range set.Configs {
				if !slices.Contains(Builtins, own.Name) && set.row(Tool{Kind: Builtin}, own).Enabled {
					names = append(names, own.Name)
				}
			}
		default:
			names = append(names, set.Type)
		}
	}
	return names
}

// WherePermissionIsSet says where in the agent's definition t's permission is set, or would have to be set.
// The agent may be nil.
func (a *Agent) WherePermissionIsSet(t Tool) string {
	if t.Kind == Custom {
		return fmt.Sprintf("permission_policy of the custom tool %q", t.Name)
	}
	place := builtinToolset
	if t.Kind == MCP {
		place = fmt.Sprintf("the %s for %q", mcpToolset, t.Server)
	}
	if t.Name == Others {
		return "permission_policy in default_config of " + place
	}
	entry := "the"
	if a != nil {
		if i := a.toolsetOf(t); i < 0 || !a.toolsets[i].hasEntry(t) {
			entry = "a new"
		}
	}
	return fmt.Sprintf("permission_policy in %s configs entry %q of %s", entry, t.Name, place)
}
