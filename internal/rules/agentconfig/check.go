package agentconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// The platform takes 256 tools, and 20 agents in a list. These leave it room to grow.
const (
	maxTools  = 1024
	maxRoster = 100
)

var (
	agentKeys = []string{
		"name", "description", "model", "system", "tools", "mcp_servers", "skills", "multiagent",
		"execution_identity", "metadata", "type", "id", "version", "created_at", "updated_at", "archived_at", "callable_agents",
	}
	webKeys = map[string][]string{
		"web_fetch":  {"allowed_domains", "blocked_domains", "max_content_tokens", "url_sources"},
		"web_search": {"allowed_domains", "blocked_domains", "user_location"},
	}
)

// checker finds the mistakes in a file that Parse would ignore, and so read as a default.
type checker struct {
	yamltree.Reader
	notes []string // each as "line: remark"
}

// fields is Fields, but null and {} stand for nothing, as they do to the platform.
func (c *checker) fields(n node, required []string, optional ...string) map[string]node {
	if n.Kind == yamltree.Map && len(n.Items) == 0 && len(required) == 0 {
		return nil
	}
	f := c.Fields(n, required, optional...)
	for _, key := range optional {
		f[key] = field(n, key)
	}
	return f
}

// list is List, but the list may be empty, and may not be longer than most.
func (c *checker) list(n node, most int) []node {
	if n.Kind == yamltree.List && len(n.Items) > most {
		c.Failf(n, "%s has %d items, and Holdpoint reads at most %d", n.Key, len(n.Items), most)
		return nil
	}
	return c.ListOrEmpty(n)
}

// unique fails if name is in seen, and adds it.
func (c *checker) unique(seen map[string]int, n node, name string) {
	if first, ok := seen[name]; ok {
		c.Failf(n, "%s is already set on line %d", name, first)
	}
	seen[name] = n.Line
}

// kind reads the type that n must have.
func (c *checker) kind(n node, what string, choices ...string) string {
	if c.Pairs(n) != nil && !field(n, "type").Present() {
		c.Failf(n, "%s needs a type, one of: %s", n.Key, strings.Join(choices, ", "))
	}
	return yamltree.OneOf(&c.Reader, field(n, "type"), what, choices)
}

func (c *checker) agent(n node) {
	for _, item := range c.Pairs(n) {
		if !slices.Contains(agentKeys, item.Key) {
			c.unknownKey(item)
		}
	}
	if model := field(n, "model"); model.Kind == yamltree.Map {
		c.fields(model, []string{"id"}, "speed", "effort", "inference_geo")
	}
	seen := map[string]int{}
	for _, item := range c.list(field(n, "mcp_servers"), maxTools) {
		f := c.fields(item, []string{"name", "url"}, "type", "authorization_token", "headers")
		c.unique(seen, item, fmt.Sprintf("the MCP server %q", c.Text(f["name"])))
		c.Text(f["url"])
	}
	for _, item := range c.list(field(n, "skills"), maxTools) {
		c.fields(item, []string{"skill_id"}, "type", "version")
	}
	for _, item := range c.list(field(n, "tools"), maxTools) {
		c.toolset(item, seen)
	}
	c.roster(field(n, "multiagent"))
}

// unknownKey refuses a key that looks like a mistake. Any other may be new on the platform, and gets a note.
func (c *checker) unknownKey(item node) {
	hint := yamltree.Suggest(item.Key, agentKeys)
	switch key := strings.ToLower(item.Key); {
	case strings.Contains(hint, "did you mean"), strings.Contains(key, "tool"):
		c.Failf(item, "unknown key %q%s", item.Key, hint)
	case key == "permission_policy", key == "default_config", key == "configs":
		c.Failf(item, "%s belongs in an item of tools; check its indentation", item.Key)
	default:
		note := fmt.Sprintf("%d: the key %q is not one that Holdpoint knows, and is ignored", item.Line, item.Key)
		c.notes = append(c.notes, note)
	}
}

func (c *checker) toolset(n node, seen map[string]int) {
	var f map[string]node
	kind := c.kind(n, "type of tool", builtinToolset, mcpToolset, customTool)
	switch kind {
	case customTool:
		f = c.fields(n, []string{"name"}, "type", "description", "input_schema", "permission_policy")
		c.unique(seen, n, fmt.Sprintf("the custom tool %q", c.Text(f["name"])))
		c.setting(f)
	case builtinToolset:
		f = c.fields(n, nil, "type", "default_config", "configs")
		c.unique(seen, n, kind)
	case mcpToolset:
		f = c.fields(n, []string{"mcp_server_name"}, "type", "default_config", "configs")
		c.unique(seen, n, fmt.Sprintf("the %s for %q", kind, c.Text(f["mcp_server_name"])))
	}
	c.setting(c.fields(f["default_config"], nil, "enabled", "permission_policy"))
	c.configs(f["configs"], kind == builtinToolset)
}

// configs checks the entries that set a toolset's tools one by one.
func (c *checker) configs(list node, builtin bool) {
	entries := map[string]int{}
	for _, entry := range c.list(list, maxTools) {
		keys, name := []string{"enabled", "permission_policy"}, field(entry, "name")
		if builtin {
			tool := yamltree.OneOf(&c.Reader, name, "built-in tool", Builtins)
			keys = slices.Concat(keys, []string{"type"}, webKeys[tool])
		} else if strings.Contains(name.Text, Others) {
			c.Failf(name, "configs takes no wildcards; default_config sets every tool that has no entry")
		}
		f := c.fields(entry, []string{"name"}, keys...)
		if c.Text(f["name"]) != name.Text {
			c.Failf(name, "the name %q has space around it, so it names no tool", name.Text)
		}
		if kind := f["type"]; kind.Present() && kind.Text != name.Text {
			c.Failf(kind, "the type of this entry can only be %q; if %q is its permission, indent it under permission_policy",
				name.Text, kind.Text)
		}
		c.unique(entries, entry, fmt.Sprintf("the tool %q", name.Text))
		c.setting(f)
	}
}

func (c *checker) setting(f map[string]node) {
	n := f["enabled"]
	isBool := n.Plain && slices.Contains([]string{"true", "false"}, strings.ToLower(n.Text))
	if n.Present() && !isBool {
		c.Failf(n, "enabled must be true or false, with no quotes")
	}
	if policy := f["permission_policy"]; policy.Kind == yamltree.Text {
		c.Failf(policy, "permission_policy must read {type: %s}", policy.Text)
	} else {
		permission := c.fields(policy, []string{"type"})["type"]
		yamltree.OneOf(&c.Reader, permission, "permission", []string{AlwaysAllow, AlwaysAsk, Auto})
	}
	for _, host := range slices.Concat(c.List(f["allowed_domains"]), c.List(f["blocked_domains"])) {
		if strings.ContainsAny(c.Text(host), "* ,") {
			c.Failf(host, "%q must be one host name, which covers its subdomains", host.Text)
		}
	}
	if f["allowed_domains"].Present() && f["blocked_domains"].Present() {
		c.Failf(f["blocked_domains"], "a tool takes allowed_domains or blocked_domains, not both")
	}
}

func (c *checker) roster(n node) {
	switch c.kind(n, "type of multiagent", coordinator, multiagent) {
	case coordinator:
		c.members(c.fields(n, []string{"agents"}, "type")["agents"])
	case multiagent:
		f := c.fields(n, nil, "type", "subagents", "workflows", "advisor")
		c.kind(f["advisor"], "type of advisor", enabled, Disabled)
		for _, part := range []node{f["subagents"], f["workflows"]} {
			f := c.fields(part, nil, "type", "predefined_agents", "inline_agents")
			yamltree.OneOf(&c.Reader, f["type"], "type of "+part.Key, []string{enabled, Disabled})
			c.kind(f["inline_agents"], "type of inline_agents", enabled, Disabled)
			c.members(f["predefined_agents"])
		}
	}
}

func (c *checker) members(list node) {
	for _, entry := range c.list(list, maxRoster) {
		switch kind := field(entry, "type").Text; {
		case entry.Kind != yamltree.Map:
			c.Text(entry)
		case kind == "self", kind == "advisor":
			c.fields(entry, nil, "type", "model")
		case field(entry, "model").Present(), field(entry, "tools").Present():
			c.agent(entry)
			if callable := field(entry, "callable_agents"); len(callable.Items) > 0 {
				c.Failf(callable, "an agent on a roster has no roster of its own")
			}
		case field(entry, "path").Present():
			c.Text(c.fields(entry, []string{"path"}, "type", "version")["path"])
		case field(entry, "manifest").Present():
			c.Text(c.fields(entry, []string{"manifest"})["manifest"])
		default:
			c.Text(c.fields(entry, []string{"id"}, "type", "version", "name")["id"])
		}
	}
}
