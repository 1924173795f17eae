// Package replay judges the stored calls under two policies, and finds where they differ.
package replay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/facts"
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
	Erased       int `json:"erased,omitzero"` // not among Calls, since nothing is left to judge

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

// Run judges every stored call under was and under now, and hands each change to take, a session
// at a time. It holds a few pages of calls in memory, and one session's past if a rule looks back.
// Rules that look back see the past as it was, not as the other policy would have made it.
func Run(ctx context.Context, r store.Reader, was, now *policy.Policy, take func(Change) error) (Totals, error) {
	var totals Totals
	var session *call.Session
	var past *call.Past
	err := r.EachCall(ctx, func(s *call.Session, c *call.Call, event wire.Event) error {
		if c.Erased != nil {
			totals.Erased++
			return nil
		}
		if session == nil || session.ID != s.ID {
			session, past = s, nil
		}
		subject := facts.Of(s, c, event)
		if c.Custom() && c.Enabled == nil {
			subject.Doubts = c.Unknown // an import rarely has its configuration
		}
		if was.LooksBack(c.Tool) || now.LooksBack(c.Tool) {
			if past == nil {
				loaded, err := r.Past(ctx, s)
				if err != nil {
					return err
				}
				past = loaded
			}
			subject.Earlier = past.Before(c)
		}

		totals.Calls++
		before, after := judge(was, s, subject), judge(now, s, subject)
		if before.Then == after.Then && before.SameQuorum(after) {
			return nil
		}
		totals.Changed++
		if after.Then == verdict.Allow {
			totals.NewlyAllowed++
		}
		if after.Then == verdict.Ungoverned {
			totals.addUngoverned(s)
		}
		return take(Change{s.ID, c.ID, c.At, c.Tool.String(), c.Class, c.Asked(), verdictOf(before), verdictOf(after)})
	})
	return totals, err
}

// judge takes the session's workflow from the policy itself, as it would for a new session.
func judge(p *policy.Policy, s *call.Session, subject policy.Call) verdict.Verdict {
	workflow := p.Place(s.TokenWorkflow, s.Config().Agent.ID, s.Placing(s.Metadata))
	if workflow == "" && !p.GovernsAll() && s.Snapshot != 0 {
		return verdict.ForUngoverned()
	}
	subject.Session.Workflow = workflow // empty for an import without its session: then rules for one workflow cannot tell
	return p.Judge(subject)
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
