package policy

import (
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Call is an attempted tool call, with all that a rule may know about it.
type Call struct {
	Tool       agentconfig.Tool
	Input      []byte // raw JSON as received; may be empty or malformed
	Evaluation []byte // the platform's own judgement as raw JSON; empty if it gave none
	Session    Session
	Agent      Agent
	Earlier    verdict.Earlier // nil if unknown, and then a rule that looks back cannot tell
	Opinions   []Opinion       // of the rules written in Go
	Doubts     []string        // the caller's reasons why no rule may allow, as sentences; a deny rule still denies
}

// Session is the session that a call belongs to.
type Session struct {
	ID          string
	Title       string
	Workflow    string // what Policy.Workflow returned when the session was first governed
	Environment string
	Metadata    map[string]string

	Application    string // empty unless it was started through the proxy
	PlacedByToken  bool   // so its metadata has no say in its workflow
	StartedBy      string // empty leaves that to the metadata
	StartedByBasis string // verified, asserted or metadata
}

// Agent is the agent that a session runs.
type Agent struct {
	ID      string
	Name    string
	Model   string
	Version int
}
