package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Each call is filed under its session's workflow. A long session's new workflow holds at once for the session
// and for the calls that await a result. Further entries, each a part of the assignment, take it to the others.

// A session is long from so many calls, and a part lists so many.
const longSession, callsPerPart = 300, 100

// unfinishedAssignments holds, by session, the last call that a part has listed.
const unfinishedAssignments store.Notes[string] = "assignment"

// appendAssignment starts over one that is under way.
func (o op) appendAssignment(l *call.Ledger, a call.Assignment) {
	a.Part = len(o.CallsAfter(l.ID, "", longSession)) == longSession
	o.Append(store.Record{Kind: call.KindAssignment, Session: l.ID, Data: a})
	if a.Part {
		unfinishedAssignments.Put(o.Tx, l.ID, "")
	}
}

// assignPart appends the next part of a session's assignment, if there is one, and reports whether more will follow.
func (o op) assignPart(l *call.Ledger) (more bool) {
	after := unfinishedAssignments.In(o.Tx, l.ID)
	if after == nil || l.Dormant() {
		unfinishedAssignments.Delete(o.Tx, l.ID)
		return false
	}
	calls := o.CallsAfter(l.ID, *after, callsPerPart+1)
	a := call.Assignment{Policy: o.policy.Version(), Workflow: l.Workflow, StartedBy: l.StartedBy, Calls: calls}
	if len(calls) > callsPerPart {
		a.Part, a.Calls = true, calls[:callsPerPart]
		unfinishedAssignments.Put(o.Tx, l.ID, calls[callsPerPart-1])
	} else {
		unfinishedAssignments.Delete(o.Tx, l.ID)
	}
	o.Append(store.Record{Kind: call.KindAssignment, Session: l.ID, Data: a})
	return a.Part
}

// assignInSteps takes steps of the unfinished assignments for as long as again says so.
func (g *Gate) assignInSteps(ctx context.Context, again func() bool) error {
	unfinished, err := unfinishedAssignments.All(ctx, g.store.Reader)
	if err != nil || len(unfinished) == 0 {
		return err
	}
	sessions := slices.Sorted(maps.Keys(unfinished))
	return g.inSteps(ctx, func(o op) (more bool, _ error) {
		for len(sessions) > 0 && !o.Spent() {
			if more := o.assignPart(o.Ledger(sessions[0])); !more {
				sessions = sessions[1:]
			}
		}
		return len(sessions) > 0 && again(), nil
	})
}

// FinishAssignments is for a process that ends before Tick would have brought each call into its session's workflow.
func (g *Gate) FinishAssignments(ctx context.Context) error {
	return g.assignInSteps(ctx, func() bool { return true })
}
