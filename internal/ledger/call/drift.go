package call

import (
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// Drift says how one of a session's configurations departs from a workflow's baseline. With no
// differences, it says that the policy has come to approve a configuration that did.
type Drift struct {
	Policy      string                   `json:"policy"`
	Workflow    string                   `json:"workflow,omitzero"`
	Config      Config                   `json:"config"`
	Differences []agentconfig.Difference `json:"differences,omitzero"`
	Vaults      []string                 `json:"vaults,omitzero"`     // with their revisions; empty if none of them has one
	ToolLists   map[string]int64         `json:"tool_lists,omitzero"` // by system, the entry of each list that was compared
}

// Drifted is a configuration that has departed from a baseline.
type Drifted struct {
	Config    Config   `json:"config"`
	Exception string   `json:"exception"`
	Accepted  bool     `json:"accepted,omitzero"` // by a signed disposition, for this session
	Vaults    []string `json:"vaults,omitzero"`   // as in Drift, like ToolLists

	ToolLists map[string]int64 `json:"tool_lists,omitzero"`
}

// Drifting reports whether the session has a drift that nobody has settled.
func (s *Session) Drifting() bool {
	for _, d := range s.Drifts {
		if !d.Accepted {
			return true
		}
	}
	return false
}

func (l *Ledger) drifted(d Drift) {
	f := finding{CauseDrift, d.Config.Hash, d.summary(), []int64{l.now.Seq, d.Config.Entry}}
	if len(d.Differences) == 0 {
		delete(l.Drifts, d.Config.Hash)
		return
	}
	if l.Drifts == nil {
		l.Drifts = map[string]Drifted{}
	}
	l.Drifts[d.Config.Hash] = Drifted{Config: d.Config, Exception: f.id(l.ID), Vaults: d.Vaults, ToolLists: d.ToolLists}
	l.raise(f, nil)
	l.Exception(f.id(l.ID)).Differences = d.Differences

	// An allow that has yet to leave rested on the baseline.
	for _, c := range l.AwaitingResult() {
		if c.Voidable() && c.Decision.By == ByRule {
			c.Stale = true
			l.derive(c)
		}
	}
}

func (d Drift) summary() string {
	const shown = 3
	var what []string
	for _, difference := range d.Differences[:min(shown, len(d.Differences))] {
		what = append(what, difference.What)
	}
	if more := len(d.Differences) - shown; more > 0 {
		what = append(what, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("The session differs from the baseline of the workflow %s in %s.", d.Workflow, strings.Join(what, ", "))
}
