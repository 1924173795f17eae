package agentconfig

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// manifest rewrites what only deployment tools understand as the platform would get it. It knows
// the forms of ant apply, and of the manifests that Anthropic publishes.
type manifest struct {
	*checker
	path      string
	included  []string // the files that hold some of its tools or servers
	promptErr error
}

func (m *manifest) expand(agent node) node {
	for _, item := range agent.Items {
		switch {
		case item.Key == "system" && item.Kind == yamltree.Map:
			agent = withKey(agent, m.prompt(item))
		case item.Key == "skills":
			agent = withKey(agent, mapItems(item, m.skill))
		case item.Key == "tools", item.Key == "mcp_servers":
			agent = withKey(agent, m.splice(item))
		}
	}
	return m.callableAgents(agent)
}

func mapItems(list node, f func(node) node) node {
	if list.Kind != yamltree.List {
		return list
	}
	list.Items = slices.Clone(list.Items)
	for i, item := range list.Items {
		list.Items[i] = f(item)
	}
	return list
}

// prompt puts a system prompt together from its parts. One whose file cannot be read stays as it is written.
func (m *manifest) prompt(system node) node {
	f := m.fields(system, nil, "file", "text", "append")
	for _, key := range []string{"text", "append"} {
		if len(f[key].Items) > 0 {
			m.Failf(f[key], "%s must hold text, not %s", key, f[key].Kind)
		}
	}
	text := f["text"].Text
	if file := m.Text(f["file"]); file != "" {
		content, err := readPart(resolveRef(m.path, file))
		if err != nil {
			m.promptErr = maskedError{err}
			return system
		}
		text = strings.TrimRight(content, "\n")
	}
	if more := f["append"].Text; more != "" {
		text += "\n\n" + more
	}
	return node{Kind: yamltree.Text, Key: system.Key, Line: system.Line, Text: text}
}

// readPart reads a file that an agent's file names.
func readPart(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a plain file", path)
	}
	src, err := yamltree.ReadFile(path)
	if err != nil {
		return "", err
	}
	if len(src) > yamltree.MaxBytes {
		return "", fmt.Errorf("%s is larger than %d bytes", path, yamltree.MaxBytes)
	}
	return yamltree.Decode(src)
}

// skill gives an id to a skill that is named by a bare id, a path, a URL or a plugin.
func (m *manifest) skill(item node) node {
	item.Key = "an item of skills"
	ref := item
	switch {
	case field(item, "path").Present():
		ref = m.fields(item, []string{"path"}, "type", "version")["path"]
	case field(item, "from_plugin").Present():
		ref = m.fields(item, []string{"from_plugin"})["from_plugin"]
	case item.Kind != yamltree.Text:
		return item
	}
	id := m.Text(ref)
	isID := strings.HasPrefix(id, uploadedSkill) && !strings.ContainsAny(id, `./\`)
	if !isID {
		id = skillByPath + secret.MaskServers(id)
	}
	return withKey(node{Line: item.Line}, textNode("skill_id", id))
}

// callableAgents moves that list to where the platform has a roster.
func (m *manifest) callableAgents(agent node) node {
	list := field(agent, "callable_agents")
	if len(m.list(list, maxRoster)) == 0 {
		return agent
	}
	if field(agent, "multiagent").Present() {
		m.Failf(list, "the roster is both here and under multiagent; keep one")
	}
	roster := withKey(node{Key: "multiagent", Line: list.Line}, textNode("type", coordinator))
	return withKey(agent, withKey(roster, underKey("agents", list)))
}
