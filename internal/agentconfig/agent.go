package agentconfig

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The permissions that a configuration can give a tool.
const (
	AlwaysAllow = "always_allow"
	AlwaysAsk   = "always_ask"
	Auto        = "auto"
)

// Builtins are the tools of the built-in toolset.
var Builtins = []string{"bash", "edit", "glob", "grep", "read", "web_fetch", "web_search", "write"}

const (
	builtinToolset = "agent_toolset_20260401"
	mcpToolset     = "mcp_toolset"
	customTool     = "custom"
)

// Agent is the part of an agent's definition that decides what its tools may do.
type Agent struct {
	Tools []toolset `json:"tools"`
}

// toolset is an item of an agent's tools: the built-in set, an MCP server's, or one custom tool.
type toolset struct {
	Type    string    `json:"type"`
	Server  string    `json:"mcp_server_name"`
	Default setting   `json:"default_config"`
	Configs []setting `json:"configs"`
	setting           // of a custom tool
}

type setting struct {
	Name    string `json:"name"`
	Enabled *bool  `json:"enabled"`
	Policy  struct {
		Type string `json:"type"`
	} `json:"permission_policy"`
}

// Parse reads an agent from the platform's JSON.
func Parse(raw []byte) (*Agent, error) {
	var a Agent
	return &a, json.Unmarshal(raw, &a, jsontext.AllowInvalidUTF8(true))
}

// Permission returns what the platform does with a call of t, with defaults resolved.
func (a *Agent) Permission(t Tool) (enabled bool, permission string) {
	for _, set := range a.Tools {
		switch {
		case t.Kind == Custom && set.Type == customTool && set.Name == t.Name:
			return true, cmp.Or(set.Policy.Type, AlwaysAllow)
		case t.Kind == Builtin && set.Type == builtinToolset && slices.Contains(Builtins, t.Name):
			return set.resolve(t.Name, AlwaysAllow)
		case t.Kind == MCP && set.Type == mcpToolset && set.Server == t.Server:
			return set.resolve(t.Name, AlwaysAsk)
		}
	}
	return false, ""
}

func (set toolset) resolve(name, fallback string) (enabled bool, permission string) {
	var own setting
	if i := slices.IndexFunc(set.Configs, func(s setting) bool { return s.Name == name }); i >= 0 {
		own = set.Configs[i]
	}
	return *cmp.Or(own.Enabled, set.Default.Enabled, new(true)), cmp.Or(own.Policy.Type, set.Default.Policy.Type, fallback)
}
