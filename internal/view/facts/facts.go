// Package facts gathers what the rules may know of a call, for the gate and for a replay alike.
package facts

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// Of returns what the policy may know of a call. e is the call's own event.
func Of(s *call.Session, c *call.Call, e wire.Event) policy.Call {
	agent := c.Config.Agent // the zero Agent, which conditions cannot tell about, in an unlisted thread
	if c.Config.Hash == "" && c.Thread == "" {
		agent = s.Config().Agent // an update changes the tools, not whose they are
	}
	subject := policy.Call{
		Tool: c.Tool, Doubts: c.Doubts(), Now: timeOf(c),
		Session: policy.Session{
			ID: s.ID, Title: s.Title, Workflow: s.Workflow, Environment: s.Environment, Metadata: s.Metadata,
			Application: s.Application, PlacedByToken: s.TokenWorkflow != "",
			StartedBy: s.StartedBy, StartedByBasis: string(s.StartedByBasis()),
		},
		Agent: policy.Agent{ID: agent.ID, Name: agent.Name, Model: agent.Model, Version: agent.Version},
	}
	if e.Call != nil {
		subject.Input, subject.Evaluation = e.Call.Input, e.Call.Evaluation
	}
	return subject
}

// timeOf is what conditions take for now. For a call that can wait for us, that is when we logged it,
// and for any other it is when it was made. So it is the same whenever the call is judged.
func timeOf(c *call.Call) time.Time {
	if (c.Asked() || c.Custom()) && !c.Imported {
		return c.Time
	}
	return c.At
}

// Fetched returns what lookups have shown of c's record. answer is the body of the entry c.Seen, if there is one.
func Fetched(c *call.Call, answer []byte) policy.Fetched {
	switch {
	case c.Seen != nil:
		return policy.Fetched{Record: c.Link.Record, Answer: answer}
	case c.Lookup != nil:
		return policy.Fetched{Record: c.Link.Record, Failure: c.Lookup.Error}
	}
	return policy.Fetched{}
}
