package agentconfig

// Disabled stands in a Profile for the permission of a tool that the agent cannot call.
const Disabled = "disabled"

// Profile is what a baseline pins: all of a configuration that changes what the agent can do,
// with defaults resolved and no secret in it. Names, descriptions and versions are not part of it.
type Profile struct {
	Model   string             `json:"model,omitzero"`
	Prompt  string             `json:"prompt,omitzero"` // a digest of the system prompt
	Vaults  []string           `json:"vaults,omitzero"`
	Skills  []string           `json:"skills,omitzero"`
	Servers map[string]string  `json:"servers,omitzero"` // by name, the URL with credentials masked
	Tools   map[string]string  `json:"tools,omitzero"`   // by the policy's spelling, a toolset's default as mcp:server/*
	Roster  map[string]Profile `json:"roster,omitzero"`  // by name, the agents that it can delegate to
}

// Difference is one way in which a configuration departs from a baseline.
type Difference struct {
	What   string `json:"what"`         // such as "the permission of mcp:qms/update"
	Was    string `json:"was,omitzero"` // empty if the baseline lacks it
	Now    string `json:"now,omitzero"` // empty if the configuration lacks it
	Retest string `json:"retest"`       // the paths to test again, in a sentence
}
