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

// countSigners notes when a change could first be adopted by one person and approved by another.
func (s *State) countSigners(now time.Time) {
	signers, approvers := 0, 0
	for _, a := range s.Accounts {
		if a.Signs(now) {
			signers++
			approvers += min(1, len(a.ApproverRoles("", now)))
		}
	}
	s.TwoSigners = s.TwoSigners || signers > 1 && approvers > 0
}

// Stop is an emergency stop. With neither a session nor a workflow, it covers everything.
type Stop struct {
	Session         string `json:"session_id,omitzero"`
	Workflow        string `json:"workflow,omitzero"`
	SessionWorkflow string `json:"session_workflow,omitzero"` // where a stopped session is; a role there can release it
	By              string `json:"by"`
	Reason          string `json:"reason"`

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
	return "every session"
}

// StopOf returns the earliest stop that covers a session, or nil.
func (s *State) StopOf(session, workflow string) *Stop {
	for i, stop := range s.Stops {
		if (stop.Session == "" || stop.Session == session) && (stop.Workflow == "" || slices.Contains(strings.Split(workflow, "+"), stop.Workflow)) {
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
