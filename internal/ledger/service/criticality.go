package service

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// Level says how critical a workflow is.
type Level string

// The levels. A critical use bears directly on patient safety, product quality or data integrity.
const (
	Critical    Level = "critical"
	NotCritical Level = "not_critical"
)

// CriticalityStatement is the body of an entry of evidence.KindCriticality. Its workflow is empty
// under a policy that has none.
type CriticalityStatement struct {
	Heading
	IntendedUse string `json:"intended_use"`
	Rationale   string `json:"rationale"`
}

// Criticality is what has been stated of one workflow.
type Criticality struct {
	InForce  StatedLevel `json:"in_force,omitzero"` // the last to be approved
	Proposed StatedLevel `json:"proposed,omitzero"` // the latest, while it waits for its signature
}

// StatedLevel is a statement's level and entry. It is zero for none.
type StatedLevel struct {
	Level Level `json:"level"`
	Entry int64 `json:"entry"`
}

// HasCriticality reports whether a signed statement of a workflow's criticality is in force.
func (s *State) HasCriticality(workflow string) bool {
	return s.Criticality[workflow].InForce.Entry != 0
}

// Workflows names those of the policy in force. A policy that has none has one, with the empty name.
func (s *State) Workflows() []string {
	if len(s.Terms.Workflows) == 0 {
		return []string{""}
	}
	return s.Terms.Workflows
}

func (s *State) criticalityProposed(at call.Stamp, h Heading) {
	if s.Criticality == nil {
		s.Criticality = map[string]Criticality{}
	}
	s.Criticality[h.Workflow] = Criticality{s.Criticality[h.Workflow].InForce, StatedLevel{h.Level, at.Seq}}
}

func (s *State) criticalitySigned(signature evidence.Signature) {
	for workflow, c := range s.Criticality {
		if c.Proposed.Entry != signature.Subject.Entry {
			continue
		}
		if signature.Decision == evidence.Approve {
			c.InForce = c.Proposed
		}
		s.Criticality[workflow] = Criticality{InForce: c.InForce}
	}
}

func tellCriticality(e evidence.Entry) timeline.Item {
	h := fold.Read[Heading](e.Body)
	return item(e, h.By, visible.Line("Proposed a statement of criticality: "+h.Title+".")+"\nDigest: "+e.Key)
}
