package service

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// Policy puts a policy in force, or proposes one. An empty body means that there is none.
type Policy struct {
	Version  string `json:"version"`
	File     string `json:"file,omitzero"`
	By       string `json:"by,omitzero"`       // who uploaded it; empty if it was read from the host
	Proposal int64  `json:"proposal,omitzero"` // the signed proposal that it carries out; 0 if it is unsigned

	Terms Terms `json:"terms,omitzero"` // of a policy that comes into force
}

// Terms are the parts of a policy on which the authority of people depends.
type Terms struct {
	Roles          []string `json:"roles,omitempty"`
	Workflows      []string `json:"workflows,omitempty"`
	ChangeApprover string   `json:"change_approver,omitzero"`
}

// Proposal is a policy that waits for two signatures. A later one replaces it.
type Proposal struct {
	Policy
	Entry   int64               `json:"entry"` // its body is the file
	Time    time.Time           `json:"time"`
	Adopted *evidence.Signature `json:"adopted,omitzero"`
}

// Adoption returns the signature that adopts the proposal. It is nil if there is none, or if its signer can no longer sign.
func (s *State) Adoption(now time.Time) *evidence.Signature {
	if s.Proposal == nil || s.Proposal.Adopted == nil || !s.Accounts[s.Proposal.Adopted.User].Signs(now) {
		return nil
	}
	return s.Proposal.Adopted
}

func (s *State) policyChanged(at call.Stamp, p Policy) {
	s.Policy, s.PolicyEntry, s.PolicySince = p.Version, at.Seq, at.Time
	s.Terms, s.Proposal = p.Terms, nil
	s.Controlled = s.Controlled && p.Terms.ChangeApprover != ""
	s.countSigners(at.Time)
	if p.Proposal == 0 {
		s.HostPolicy = p.Version
	}
}

func (s *State) policyProposed(at call.Stamp, p Policy) {
	if p.By == "" {
		s.HostPolicy = p.Version
	}
	if p.Version == s.Policy { // a file that goes back to the policy in force withdraws the proposal
		s.Proposal = nil
	} else {
		s.Proposal = &Proposal{Policy: p, Entry: at.Seq, Time: at.Time}
	}
}

func (s *State) proposalSigned(signature evidence.Signature) error {
	switch {
	case s.Proposal == nil:
		return errNoSubject(signature)
	case signature.Decision == evidence.Adopt:
		s.Proposal.Adopted = &signature
	default: // an approval is followed by the policy's own entry
		s.Proposal = nil
	}
	return nil
}

// countSigners begins change control once one person could adopt a change and another approve it.
// Losing them later does not end it, or disabling an account would be a way around it.
func (s *State) countSigners(now time.Time) {
	for _, approver := range s.Accounts {
		if s.Controlled || !approver.Signs(now) || !slices.Contains(approver.ApproverRoles("", now), s.Terms.ChangeApprover) {
			continue
		}
		for _, adopter := range s.Accounts {
			s.Controlled = s.Controlled || (adopter.Signs(now) && !adopter.sharesAddress(approver))
		}
	}
}

// ApproverRoles lists the roles that an account holds in a workflow and that the policy in force
// gives a say. A role that no policy names, mistyped or not, only reads.
func (s *State) ApproverRoles(a *Account, workflow string, now time.Time) []string {
	return slices.DeleteFunc(a.ApproverRoles(workflow, now), func(role string) bool { return !slices.Contains(s.Terms.Roles, role) })
}
