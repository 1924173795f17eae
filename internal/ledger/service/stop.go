package service

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// System stands in for a user name on a stop that a bypass has set off.
const System = "(system)"

// Stop is an emergency stop. With neither a session nor a workflow, it covers everything.
type Stop struct {
	Session         string `json:"session_id,omitzero"`
	Workflow        string `json:"workflow,omitzero"`
	SessionWorkflow string `json:"session_workflow,omitzero"` // where a stopped session is; a role there can release it
	By              string `json:"by"`
	Reason          string `json:"reason"`
	Call            string `json:"call_id,omitzero"` // the bypass behind a stop by System, if that was one call

	Entry int64     `json:"entry,omitzero"` // set by the fold, as is Time
	Time  time.Time `json:"time,omitzero"`
}

// NoReason stands in the log for the reason of a stop that was given none. It is ours, so nothing quotes it as theirs.
const NoReason = "No reason was given."

// HasReason reports whether whoever made the stop said why.
func (s Stop) HasReason() bool { return s.Reason != NoReason }

// Scope says in words what the stop covers.
func (s Stop) Scope() string {
	switch {
	case s.Session != "":
		return "the session " + s.Session
	case s.Workflow != "":
		return "the workflow " + s.Workflow
	}
	return "everything"
}

// StopOf returns the earliest stop that covers a session, or nil. A stop on a workflow that has left
// the policy covers every session, since nothing says any more which ones it meant.
func (s *State) StopOf(session, workflow string) *Stop {
	for i, stop := range s.Stops {
		inWorkflow := verdict.ParseWorkflows(workflow).Has(stop.Workflow) || !slices.Contains(s.Terms.Workflows, stop.Workflow)
		if (stop.Session == "" || stop.Session == session) && inWorkflow {
			return &s.Stops[i]
		}
	}
	return nil
}

func (s *State) stopped(at call.Stamp, stop Stop) {
	stop.Entry, stop.Time = at.Seq, at.Time
	s.Stops = append(s.Stops, stop)
}

func (s *State) stopReleased(release evidence.Signature) {
	s.Stops = slices.DeleteFunc(s.Stops, func(stop Stop) bool { return stop.Entry == release.Subject.Entry })
}
