package policy

import (
	"fmt"
	"strings"
	"time"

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
	Now        time.Time       // zero if unknown, and then a condition on the time cannot tell
	Fetched    Fetched
	Counting   Counting
	Opinions   []Opinion // of the rules written in Go
	Doubts     []string  // the caller's reasons why no rule may allow, as sentences; a deny rule still denies

	// LacksCriticality names a workflow of the session that requires a signed statement of its criticality, and has none.
	LacksCriticality string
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

// ParseTime reads the time that a trial gives for Call.Now. It must say its offset, since a rule's zone need not be this machine's.
func ParseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if err != nil {
		return t, fmt.Errorf("must be a time with its offset, such as 2027-07-01T09:30:00+01:00, not %q", shorten(text))
	}
	return t, nil
}
