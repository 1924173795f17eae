package agentconfig

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// Agent is an agent's configuration.
type Agent struct {
	ID      string // empty if the platform has not saved it
	Version int
	Name    string
	Model   string
	Source  string   // the file or the id that a Loader read it from
	Session *Session // nil unless it is known to be a session's agent
	Roster  []Member // the other agents that it can delegate to
	Notes   []string // about keys that a Loader ignored, each as "file:line: remark"

	PromptErr error // why the file that has its system prompt cannot be read

	raw      definition
	toolsets []toolset
	settings map[string]string // as in Profile
	fromJSON bool              // its file is JSON
}

// Session is what a session adds to its agent's configuration.
type Session struct {
	ID       string            `json:"id"`
	Vaults   []string          `json:"vault_ids"`
	Metadata map[string]string `json:"metadata"`
	Thread   bool              `json:"-"` // the agent is a subagent there, and not the session's own
}

// definition is an agent as the platform spells it. Values stay raw, so that a new form of one
// does not hide what the tools may do.
type definition struct {
	Type     jsontext.Value `json:"type"`
	ID       jsontext.Value `json:"id"`
	Version  jsontext.Value `json:"version"`
	Name     jsontext.Value `json:"name"`
	Model    jsontext.Value `json:"model"`
	System   jsontext.Value `json:"system"`
	Tools    jsontext.Value `json:"tools"`
	Servers  jsontext.Value `json:"mcp_servers"`
	Skills   jsontext.Value `json:"skills"`
	Identity jsontext.Value `json:"execution_identity"`
	Roster   jsontext.Value `json:"multiagent"`
}

var allowInvalidUTF8 = jsontext.AllowInvalidUTF8(true)

// Parse reads an agent from the platform's JSON, and ignores fields that it does not know. Members
// of its roster that the JSON only refers to stay unread.
func Parse(raw []byte) (*Agent, error) {
	var d definition
	if err := json.Unmarshal(raw, &d, allowInvalidUTF8); err != nil {
		return nil, err
	}
	a, err := d.agent()
	if err != nil {
		return nil, err
	}
	a.readRoster()
	return a, nil
}

// agent resolves all of d but its roster.
func (d definition) agent() (*Agent, error) {
	a := &Agent{ID: textOf(d.ID), Version: decodeAs[int](d.Version), Name: textOf(d.Name), raw: d, settings: map[string]string{}}
	if !absent(d.Tools) {
		if err := json.Unmarshal(d.Tools, &a.toolsets, allowInvalidUTF8); err != nil {
			return nil, err
		}
	}
	model, identity := decodeAs[object](d.Model), decodeAs[object](d.Identity)
	a.Model = textOf(d.Model)
	if model != nil {
		a.Model = textOf(model["id"])
	}
	a.set("speed", textOf(model["speed"]), "standard")
	a.set("inference_geo", textOf(model["inference_geo"]), "")
	a.set("execution_identity", cmp.Or(textOf(identity["role_arn"]), textOf(identity["type"])), "service_account")
	return a, nil
}

// set records a setting unless it has its usual value.
func (a *Agent) set(name, value, usual string) {
	if value != "" && value != usual {
		a.settings[name] = value
	}
}

// Server is an MCP server that an agent connects to.
type Server struct {
	Name string `json:"name"`
	URL  string `json:"url"` // with credentials masked

	unmasked string
}

// Address is the URL with nothing masked. It is to be compared, and never shown.
func (s Server) Address() string { return cmp.Or(s.unmasked, s.URL) }

// Servers lists the agent's MCP servers.
func (a *Agent) Servers() (servers []Server) {
	for _, s := range decodeAs[[]object](a.raw.Servers) {
		url := textOf(s["url"])
		servers = append(servers, Server{textOf(s["name"]), secret.ServerURL(url), url})
	}
	return servers
}

// RawServers returns the JSON of the agent's MCP servers, with nothing masked.
func (a *Agent) RawServers() jsontext.Value { return a.raw.Servers }

// Vaults lists the vaults of the agent's session, if it has one.
func (a *Agent) Vaults() []string {
	if a.Session == nil {
		return nil
	}
	return slices.Clone(a.Session.Vaults)
}

type object = map[string]jsontext.Value

// decodeAs decodes v. It returns the zero value where v is absent or has another type.
func decodeAs[T any](v jsontext.Value) T {
	var out, zero T
	if absent(v) || json.Unmarshal(v, &out, allowInvalidUTF8) != nil {
		return zero
	}
	return out
}

// textOf returns a string's content, and the JSON of any other value, so that no change goes unseen.
func textOf(v jsontext.Value) string {
	if absent(v) || v.Kind() == '"' {
		return decodeAs[string](v)
	}
	v = v.Clone()
	_ = v.Canonicalize(allowInvalidUTF8, jsontext.CanonicalizeRawInts(false)) // v came from a decoder
	return string(v)
}

func absent(v jsontext.Value) bool { return len(v) == 0 || v.Kind() == 'n' }
