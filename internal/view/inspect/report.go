package inspect

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// Report is the inspection of some agents and of all that their rosters reach, each agent once.
// It holds no credential from a URL.
type Report struct {
	Agents   []*Inspection `json:"agents"`
	Findings int           `json:"finding_count"`
	Policy   string        `json:"policy,omitzero"`  // its version; empty if there is none
	Skipped  []string      `json:"skipped,omitzero"` // the files in folders that are not agents, each with the reason
	Unread   []Finding     `json:"unread,omitzero"`  // about what was asked for, and has no Inspection
}

// AddUnread adds a finding for an agent that could not be read.
func (r *Report) AddUnread(cause error) {
	r.Unread = append(r.Unread, Finding{Kind: UnreadAgent, Text: cause.Error(), Fix: "Until it can be read, its tools are not known."})
	r.Findings++
}

// Inspection is what one agent may do.
type Inspection struct {
	Name      string   `json:"name"`
	ID        string   `json:"id,omitzero"`
	Version   int      `json:"version,omitzero"`
	Model     string   `json:"model,omitzero"`
	Source    string   `json:"source,omitzero"`    // a file or an id
	RosterOf  string   `json:"roster_of,omitzero"` // the agent on whose roster it was found
	Workflows []string `json:"workflows,omitzero"` // those that it is known to be in

	Tools       []Row                `json:"tools"`
	Servers     []agentconfig.Server `json:"servers,omitzero"`
	Vaults      []string             `json:"vaults,omitzero"`
	Roster      []string             `json:"roster,omitzero"`
	CustomTools []policy.CustomTool  `json:"custom_tools,omitzero"`

	Findings  []Finding          `json:"findings"`
	Notes     []string           `json:"notes,omitzero"`     // worth knowing, and no fault
	Corrected *agentconfig.Block `json:"corrected,omitzero"` // nil unless a finding is Fixable
	Baseline  string             `json:"baseline,omitzero"`  // empty on a roster, and where a roster or a prompt is unread
}

// Row is the effective permission of one tool.
type Row struct {
	Tool       string   `json:"tool"`
	Enabled    bool     `json:"enabled"`
	Permission string   `json:"permission"`
	Domains    string   `json:"domains,omitzero"`
	Rules      []string `json:"rules,omitzero"`   // that can match its calls
	Gateway    bool     `json:"gateway,omitzero"` // its calls reach their system only through the gateway

	// These are set only for a tool in its system's own list.
	Description  string `json:"description,omitzero"`
	ReadOnlyHint bool   `json:"read_only_hint,omitzero"` // only the system's word
	Unclassified bool   `json:"unclassified,omitzero"`   // no rule says what kind of tool it is
}

// Unasked reports whether a call can run with no answer from Holdpoint.
func (r Row) Unasked() bool { return r.Enabled && r.Permission != agentconfig.AlwaysAsk && !r.Gateway }

// Effect says in a few words what happens to a call.
func (r Row) Effect() string {
	switch {
	case !r.Enabled:
		return "disabled"
	case r.Permission == agentconfig.AlwaysAsk:
		return "asks"
	case r.Gateway:
		return "gateway decides"
	case r.Permission == agentconfig.AlwaysAllow:
		return "runs unasked"
	}
	return "may run unasked"
}

// Unasked lists the tools that can run with no answer from Holdpoint.
func (in *Inspection) Unasked() (tools []string) {
	for _, row := range in.Tools {
		if row.Unasked() {
			tools = append(tools, row.Tool)
		}
	}
	return tools
}

// Unasked lists the tools that any of the agents can run with no answer from Holdpoint, each once.
func (r *Report) Unasked() (tools []string) {
	for _, in := range r.Agents {
		tools = append(tools, in.Unasked()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(tools)))
}
