package agentconfig

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// Disabled stands in a Profile for the permission of a tool that the agent cannot call.
const Disabled = "disabled"

// Profile is what a baseline pins: all of a configuration that changes what the agent can do,
// with defaults resolved and no secret in it. The agent's name, description and version are not part of it.
type Profile struct {
	Model  string   `json:"model,omitzero"`
	Prompt string   `json:"prompt,omitzero"` // a digest of the system prompt
	Vaults []string `json:"vaults,omitzero"`
	Skills []string `json:"skills,omitzero"`
	// Servers has each URL by name. One with credentials is masked, and followed by a digest of all of it.
	Servers map[string]string `json:"servers,omitzero"`
	// Tools has the permissions, by the policy's spelling of a tool. A toolset's default is mcp:server/*.
	Tools map[string]string `json:"tools,omitzero"`
	// Details has a web tool's limits, and a digest of a custom tool's description and schema.
	Details map[string]string `json:"details,omitzero"`
	// ToolLists is compared only for the systems that both profiles have.
	ToolLists ToolLists `json:"tool_lists,omitzero"`
	// Settings has the others that are not at their default, such as execution_identity and advisor.
	Settings map[string]string `json:"settings,omitzero"`
	// Roster has the agents that it can delegate to, by name.
	Roster map[string]Profile `json:"roster,omitzero"`
}

// ToolLists has, by system and then by tool, a digest of each tool's description and schemas.
type ToolLists map[string]map[string]string

// Profile returns the agent's profile in a session that has these vaults. Definitions that mean
// the same have equal profiles, however they are written.
func (a *Agent) Profile(vaults []string) Profile {
	p := a.ownProfile()
	p.Vaults = sortedSet(vaults)
	if len(a.settings) > 0 {
		p.Settings = maps.Clone(a.settings)
	}
	for _, m := range a.Roster {
		name, member := m.String(), Profile{Settings: map[string]string{"definition": "unread"}}
		if m.Agent != nil {
			name, member = cmp.Or(m.Agent.Name, name), m.Agent.ownProfile()
		}
		key := name
		for n := 2; has(p.Roster, key); n++ {
			key = fmt.Sprintf("%s (%d)", name, n)
		}
		put(&p.Roster, key, member)
	}
	return p
}

// ownProfile is the agent as it is on a roster, where it has no roster of its own.
func (a *Agent) ownProfile() Profile {
	p := Profile{Model: a.Model}
	if prompt := normalizeText(textOf(a.raw.System)); prompt != "" {
		p.Prompt = digest(prompt)
	}
	for _, skill := range decodeAs[[]object](a.raw.Skills) {
		version := cmp.Or(textOf(skill["version"]), "latest")
		p.Skills = append(p.Skills, strings.TrimSuffix(textOf(skill["skill_id"])+"@"+version, "@latest"))
	}
	p.Skills = sortedSet(p.Skills)
	for _, server := range decodeAs[[]object](a.raw.Servers) {
		url := textOf(server["url"])
		shown := secret.ServerURL(url)
		if shown != url {
			shown += " " + digest(url)
		}
		put(&p.Servers, textOf(server["name"]), shown)
	}
	for _, name := range []string{"speed", "inference_geo", "execution_identity"} {
		if value := a.settings[name]; value != "" {
			put(&p.Settings, name, value)
		}
	}
	// From the end, so that a server's default is there before its tools are compared with it.
	for _, row := range slices.Backward(a.Table()) {
		key, permission := toolKey(row.Tool), Disabled
		if row.Enabled {
			permission = row.Permission
			if detail := a.detail(row); detail != "" {
				put(&p.Details, key, detail)
			}
		}
		if permission != p.permission(key) {
			put(&p.Tools, key, permission)
		}
	}
	if len(a.UnknownTools()) > 0 {
		put(&p.Details, "unknown tools", digest(textOf(a.raw.Tools)))
	}
	return p
}

// detail returns a tool's value in Profile.Details, or "" if it has none.
func (a *Agent) detail(row Row) string {
	if row.Tool.Kind == MCP {
		return ""
	}
	set := a.toolsets[a.toolsetOf(row.Tool)]
	if row.Tool.Kind == Custom {
		return digest(fmt.Sprintf("%q %s", normalizeText(textOf(set.Description)), textOf(set.Schema)))
	}
	var limits []string
	for source, filter := range decodeAs[object](set.entry(row.Tool).Sources) {
		// A filter is a word, or an object with that word as its type.
		f := decodeAs[object](filter)
		if kind := cmp.Or(textOf(f["type"]), textOf(filter)); kind != "" && kind != "all" {
			var tools []string
			for _, tool := range decodeAs[[]object](f["tools"]) {
				tools = append(tools, textOf(tool["name"]))
			}
			limit := fmt.Sprintf("URLs from %s: %s %s", source, kind, strings.Join(sortedSet(tools), ", "))
			limits = append(limits, strings.TrimSpace(limit))
		}
	}
	return strings.Trim(row.Domains+"; "+strings.Join(sortedSet(limits), "; "), "; ")
}

// toolKey is t.String(), except that the last slash always ends the server's name.
func toolKey(t Tool) string {
	if t.Kind == MCP {
		t.Name = slashes.Replace(t.Name)
	}
	return t.String()
}

var slashes = strings.NewReplacer("%", "%25", "/", "%2F")

// permission resolves a key of Tools, which need not be there.
func (p Profile) permission(key string) string {
	var others string
	if strings.HasPrefix(key, "mcp:") {
		others = p.Tools[key[:strings.LastIndex(key, "/")+1]+Others]
	}
	return cmp.Or(p.Tools[key], others, Disabled)
}

// normalizeText drops what an editor or a file format adds to a text.
func normalizeText(s string) string { return strings.TrimSpace(strings.ReplaceAll(s, "\r\n", "\n")) }

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return fmt.Sprintf("sha256:%x", sum[:16])
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func has[V any](m map[string]V, key string) bool {
	_, ok := m[key]
	return ok
}

// put sets a key, and makes the map if need be. An empty map stays nil, as it is when a baseline is read back.
func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
