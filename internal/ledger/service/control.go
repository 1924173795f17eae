package service

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
)

// Proposal is a policy that waits for two signatures. A later one replaces it.
type Proposal struct {
	Policy
	Entry   int64               `json:"entry"` // its body is the file
	Time    time.Time           `json:"time"`
	Adopted *evidence.Signature `json:"adopted,omitzero"`
}

func (s *State) propose(e evidence.Entry, p Policy) {
	if p.By == "" {
		s.HostPolicy = p.Version
	}
	// A file that goes back to the policy in force withdraws the proposal.
	if s.Proposal = nil; p.Version != s.Policy {
		s.Proposal = &Proposal{Policy: p, Entry: e.Seq, Time: e.Time}
	}
}

// countSigners begins change control once one person could adopt a change and another approve it.
// Losing them later does not end it, or disabling an account would be a way around it.
func (s *State) countSigners(now time.Time) {
	for _, approver := range s.Accounts {
		if s.Controlled || !approver.Signs(now) || !slices.Contains(approver.ApproverRoles("", now), s.Terms.ChangeApprover) {
			continue
		}
		for _, adopter := range s.Accounts {
			s.Controlled = s.Controlled || adopter.Signs(now) && !adopter.sharesAddress(approver)
		}
	}
}

// ApproverRoles lists the roles that an account holds in a workflow and that the policy in force
// gives a say. A role that no policy names, mistyped or not, only reads.
func (s *State) ApproverRoles(a *Account, workflow string, now time.Time) []string {
	return slices.DeleteFunc(a.ApproverRoles(workflow, now), func(role string) bool { return !slices.Contains(s.Terms.Roles, role) })
}

// System stands in for a user name on a stop that a bypass has set off.
const System = "(system)"

// Stop is an emergency stop. With neither a session nor a workflow, it covers everything.
type Stop struct {
	Session         string `json:"session_id,omitzero"`
	Workflow        string `json:"workflow,omitzero"`
	SessionWorkflow string `json:"session_workflow,omitzero"` // where a stopped session is; a role there can release it
	By              string `json:"by"`
	Reason          string `json:"reason"`
	Call            string `json:"call_id,omitzero"` // the bypass behind a stop by System

	Entry int64     `json:"entry,omitzero"` // set by the fold, as is Time
	Time  time.Time `json:"time,omitzero"`
}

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
		inWorkflow := slices.Contains(strings.Split(workflow, "+"), stop.Workflow) || !slices.Contains(s.Terms.Workflows, stop.Workflow)
		if (stop.Session == "" || stop.Session == session) && inWorkflow {
			return &s.Stops[i]
		}
	}
	return nil
}

// signed carries out a signed act that is about no one session.
func (s *State) signed(e evidence.Entry) error {
	signature, _, err := evidence.ParseSignature(e)
	if err != nil {
		return err
	}
	switch subject := signature.Subject; {
	case signature.Act == evidence.ActRetention, signature.Act == evidence.ActReleaseHold:
		s.Retention.signed(signature)
	case signature.Act.OnDocument():
	case signature.Act == evidence.ActRelease:
		s.Stops = slices.DeleteFunc(s.Stops, func(stop Stop) bool { return stop.Entry == subject.Entry })
	case signature.Act == evidence.ActConfirm && s.Accounts[subject.Account] != nil:
		s.Accounts[subject.Account].Confirmed = &signature
		s.countSigners(e.Time)
	case signature.Act != evidence.ActPolicy || s.Proposal == nil:
		return fmt.Errorf("the act %s has nothing to apply to", signature.Act)
	case signature.Decision == evidence.Adopt:
		s.Proposal.Adopted = &signature
	default: // an approval is followed by the policy's own entry
		s.Proposal = nil
	}
	return nil
}
