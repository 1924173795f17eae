// Package agentconfig reads an agent's configuration and says what each of its tools may do.
package agentconfig

// Kind is the family that a tool belongs to.
type Kind string

// The families of tools.
const (
	Builtin Kind = "builtin"
	MCP     Kind = "mcp"
	Custom  Kind = "custom"
)

// Tool identifies a tool. Compare Tools, never their strings: an agent can put ":" or "/" in a name.
type Tool struct {
	Kind   Kind   `json:"kind"`
	Server string `json:"server,omitzero"` // empty unless Kind is MCP
	Name   string `json:"name"`
}

// String spells the tool as a policy does: bash, mcp:server/tool or custom:name.
func (t Tool) String() string {
	switch t.Kind {
	case MCP:
		return "mcp:" + t.Server + "/" + t.Name
	case Custom:
		return "custom:" + t.Name
	default:
		return t.Name
	}
}
