// Package holdpointtest has a gate for testing a wrapped tool, with no server and no platform.
// It judges nothing and keeps no evidence, so only a test can make one.
package holdpointtest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
)

// Gate is a [holdpoint.Gate] that answers every call alike. It is safe for concurrent use.
type Gate struct {
	t      testing.TB
	answer protocol.Answer

	mu       sync.Mutex
	granted  []string // the ids of calls
	outcomes []Outcome
}

// Outcome is what a tool reported of one run.
type Outcome struct {
	CallID string
	Failed bool
	Result string // the tool's result or its error, as text
}

func newGate(t testing.TB, answer protocol.Answer) *Gate {
	t.Helper()
	if !testing.Testing() {
		panic("holdpointtest: its gates are for tests only")
	}
	return &Gate{t: t, answer: answer}
}

// Allow returns a gate that grants each call once, as signed by the approvers, or else by a rule.
func Allow(t testing.TB, approvers ...holdpoint.Approver) *Gate {
	t.Helper()
	g := newGate(t, protocol.Answer{Status: protocol.Granted})
	for _, a := range approvers {
		g.answer.Approvals = append(g.answer.Approvals, protocol.Approval(a))
	}
	return g
}

// Deny returns a gate that refuses every call. The agent is told why.
func Deny(t testing.TB, why string) *Gate {
	t.Helper()
	return newGate(t, protocol.Answer{Status: protocol.Refused, Cause: why})
}

// Outcomes returns what the tools have reported, oldest first.
func (g *Gate) Outcomes() []Outcome {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.outcomes)
}

// Claim is for [holdpoint.Wrap] and [holdpoint.Guard] to call.
func (g *Gate) Claim(_ context.Context, c protocol.Claim) (protocol.Answer, error) {
	if g == nil || g.t == nil {
		return protocol.Answer{}, errors.New("make the gate with holdpointtest.Allow or holdpointtest.Deny")
	}
	if g.answer.Status != protocol.Granted {
		return g.answer, nil
	}
	if c.Call != "" && len(c.Input) == 0 {
		g.t.Errorf("holdpointtest: give the claim of %s an Input, since there is no platform to read it from", c.Call)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	id := cmp.Or(c.Call, "sevt_test"+strconv.Itoa(len(g.granted)+1))
	if slices.Contains(g.granted, id) {
		return protocol.Answer{Status: protocol.Taken, Call: id, Cause: "The call has been granted before."}, nil
	}
	g.granted = append(g.granted, id)
	answer := g.answer
	answer.Call, answer.Name = id, c.Name
	answer.InputText = cmp.Or(string(c.Input), "{}")
	answer.Key = c.Session + "/" + id
	return answer, nil
}

// Report is for [holdpoint.Wrap] and [holdpoint.Guard] to call.
func (g *Gate) Report(_ context.Context, o protocol.Outcome) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.outcomes = append(g.outcomes, Outcome{CallID: o.Call, Failed: o.Failed, Result: o.Result})
	return nil
}
