package replay

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Verdict is what one policy makes of a call.
type Verdict struct {
	Then      verdict.Then `json:"verdict"`
	Rules     []string     `json:"rules"`
	Approvers string       `json:"approvers,omitzero"`
}

// Change is a call on which the policies differ, in the verdict or in who must approve.
type Change struct {
	Session   string     `json:"session_id"`
	ID        string     `json:"id"`
	Attempted time.Time  `json:"attempted_at,omitzero"`
	Tool      string     `json:"tool"`
	Class     call.Class `json:"class"` // what really became of the call
	Asked     bool       `json:"asked"` // if not, no verdict would have stopped it
	Was       Verdict    `json:"was"`
	Now       Verdict    `json:"now"`
}

// Totals sums up a replay.
type Totals struct {
	Calls        int `json:"calls"`
	Changed      int `json:"changed"`
	NewlyAllowed int `json:"newly_allowed"`
	Erased       int `json:"erased,omitzero"`    // not among Calls, since nothing is left to judge
	Unfetched    int `json:"unfetched,omitzero"` // of Calls, those whose record the second policy reads, and the log does not hold

	NewlyUngoverned  int      `json:"newly_ungoverned,omitzero"`
	UngovernedAgents []string `json:"newly_ungoverned_agents,omitempty"` // the names of those calls' agents; the first 20
}

const maxAgents = 20

func (t *Totals) addUngoverned(s *call.Session) {
	t.NewlyUngoverned++
	agent := s.Config().Agent
	name := cmp.Or(agent.Name, agent.ID, "an unnamed agent")
	if len(t.UngovernedAgents) < maxAgents && !slices.Contains(t.UngovernedAgents, name) {
		t.UngovernedAgents = append(t.UngovernedAgents, name)
	}
}

func verdictOf(v verdict.Verdict) Verdict {
	return Verdict{v.Then, v.RuleNames(), verdict.Describe(v.Approvers())}
}

// String gives the verdict with its rules and approvers.
func (v Verdict) String() string {
	text := string(v.Then)
	if v.Approvers != "" {
		text += " by " + v.Approvers
	}
	if len(v.Rules) > 0 {
		text += " (" + strings.Join(v.Rules, ", ") + ")"
	}
	return text
}
