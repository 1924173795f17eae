package agentconfig

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// Correction is a change that restricts a tool. A greater one restricts it more.
type Correction int

// The corrections. The zero value changes nothing.
const (
	Ask Correction = iota + 1
	Disable
)

// Block is the tools key of an agent's definition, with its value, ready to paste.
type Block struct {
	Text   string `json:"text"`            // JSON if the agent's file is, and otherwise YAML
	Masked bool   `json:"masked,omitzero"` // a URL in it has a masked part, which must be put back
}

// Corrected returns the agent's tools with these corrections. Every other value stays, and every
// other row of Table means what it did. Comments are lost, and anchors are written out.
func (a *Agent) Corrected(corrections map[Tool]Correction) (Block, error) {
	tools, err := a.correctedTools(corrections)
	if err != nil {
		return Block{}, err
	}
	var b Block
	b.Masked = maskTree(&tools)
	if !a.fromJSON {
		b.Text = yamlText(withKey(node{}, tools))
		return b, nil
	}
	indented, err := visible.JSON(jsontext.Value(tools.AppendJSON(nil)))
	b.Text = `"tools": ` + string(indented)
	return b, err
}

// WithCorrections returns the agent that has the tools of Corrected, with nothing masked.
func (a *Agent) WithCorrections(corrections map[Tool]Correction) (*Agent, error) {
	tools, err := a.correctedTools(corrections)
	if err != nil {
		return nil, err
	}
	definition := a.raw
	definition.Tools = tools.AppendJSON(nil)
	return definition.agent()
}

// Tools returns the JSON of the agent's tools.
func (a *Agent) Tools() jsontext.Value { return a.raw.Tools }

func (a *Agent) correctedTools(corrections map[Tool]Correction) (node, error) {
	written, err := yamltree.ParseJSON(a.raw.Tools)
	if err != nil {
		return node{}, err
	}
	tools := node{Kind: yamltree.List, Key: "tools"}
	for i, item := range written.Items {
		switch set := a.toolsets[i]; set.Type {
		case customTool:
			c := corrections[Tool{Kind: Custom, Name: set.Name}]
			if c == Disable {
				continue // a custom tool has no enabled
			}
			item = c.apply(item)
		case builtinToolset:
			item = set.correct(item, Tool{Kind: Builtin}, corrections)
		case mcpToolset:
			item = set.correct(item, Tool{Kind: MCP, Server: set.Server}, corrections)
		}
		tools.Items = append(tools.Items, namesFirst(item))
	}
	return tools, nil
}

// correct applies the corrections to item, which is the toolset as its author wrote it.
// family has the Kind and the Server of its tools.
func (set toolset) correct(item node, family Tool, corrections map[Tool]Correction) node {
	named := func(name string) Tool { return Tool{family.Kind, family.Server, name} }
	others := corrections[named(Others)]
	if others != 0 {
		item = withKey(item, underKey("default_config", others.apply(field(item, "default_config"))))
	}

	configs := node{Kind: yamltree.List, Key: "configs", Items: slices.Clone(field(item, "configs").Items)}
	for i, own := range set.Configs {
		// An entry that relied on the default must keep its meaning when the default changes.
		was := set.row(named(own.Name), own)
		if others == Ask && own.Policy.Type == "" && was.Enabled {
			configs.Items[i] = withPermission(configs.Items[i], was.Permission)
		} else if others == Disable && own.Enabled == nil {
			configs.Items[i] = withEnabled(configs.Items[i], was.Enabled)
		}
		configs.Items[i] = corrections[was.Tool].apply(configs.Items[i])
	}
	var added []string
	for t, c := range corrections {
		inToolset := t == named(t.Name) && t.Name != Others
		if inToolset && c > others && !set.hasEntry(t) {
			added = append(added, t.Name)
		}
	}
	for _, name := range sortedSet(added) {
		entry := withKey(node{}, textNode("name", name))
		configs.Items = append(configs.Items, corrections[named(name)].apply(entry))
	}
	if len(configs.Items) == 0 {
		return item
	}
	return withKey(item, configs)
}

func (c Correction) apply(setting node) node {
	switch c {
	case Ask:
		return withPermission(setting, AlwaysAsk)
	case Disable:
		return withEnabled(setting, false)
	}
	return setting
}

func withPermission(setting node, permission string) node {
	return withKey(setting, underKey("permission_policy", withKey(node{}, textNode("type", permission))))
}

func withEnabled(setting node, on bool) node {
	return withKey(setting, node{Kind: yamltree.Text, Key: "enabled", Text: strconv.FormatBool(on), Plain: true})
}

// namesFirst moves up the keys that say what an item is. The platform sends keys in alphabetical order.
func namesFirst(item node) node {
	names := []string{"default_config", "mcp_server_name", "name", "type"}
	slices.SortStableFunc(item.Items, func(a, b node) int { return slices.Index(names, b.Key) - slices.Index(names, a.Key) })
	return item
}

// maskTree masks the credentials in all text in n, and reports whether that changed any.
func maskTree(n *node) (changed bool) {
	masked := secret.MaskServers(n.Text)
	changed = masked != n.Text
	n.Text = masked
	for i := range n.Items {
		if maskTree(&n.Items[i]) {
			changed = true
		}
	}
	return changed
}
