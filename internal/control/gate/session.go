package gate

import (
	"cmp"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Sessions records what is new in session objects from the platform.
func (g *Gate) Sessions(snapshots ...wire.Snapshot) error {
	return g.update(func(o op) error {
		for _, s := range snapshots {
			o.snapshot(call.History, s)
		}
		return nil
	})
}

func (o op) snapshot(source call.Source, s wire.Snapshot) {
	l := o.Ledger(s.ID)
	if l.Dormant() {
		return
	}
	firstSeen := l.Snapshot == 0 || !l.Live
	o.recordObject(l, source, s)
	if firstSeen && source != call.Import {
		o.creditDeployment(l)
	}
	o.assign(l)
}

func (o op) recordObject(l *call.Ledger, source call.Source, s wire.Snapshot) {
	needsPlatformsWord := !l.Live || l.Outdated || l.Deleted()
	if l.ContentDigest != s.ContentDigest() || (source != call.Import && needsPlatformsWord) {
		o.Append(store.Record{Kind: call.KindSession, Session: s.ID, Data: call.Receipt{Source: source, Parser: wire.Version}, Body: s.Raw})
	}
}

// assign fixes the session's workflow and who started it, as soon as the policy can tell, and holds
// the session to that workflow's baseline.
func (o op) assign(l *call.Ledger) { o.assignBy(l, l.Metadata) }

func (o op) assignBy(l *call.Ledger, metadata map[string]string) {
	a := call.Assignment{
		Policy:    o.policy.Version(),
		Workflow:  l.Workflow,
		StartedBy: cmp.Or(l.StartedBy, o.policy.StartedBy(metadata)),
	}
	// Until the session object has been seen, nothing says that the session fits no other workflow.
	placed := o.policy.Place(withWorkflow(l.Workflow, l.TokenWorkflow), l.Config().Agent.ID, l.Placing(metadata))
	if l.Snapshot != 0 || placed != o.policy.Fallback() {
		a.Workflow = placed
	}
	if a.Workflow != l.Workflow || a.StartedBy != l.StartedBy {
		o.appendAssignment(l, a)
	}
	o.checkBaseline(l)
	o.checkProxied(l)
}

// withWorkflow adds one workflow, which may be empty, to those that placed names.
func withWorkflow(placed, workflow string) string {
	names := verdict.ParseWorkflows(placed)
	if workflow != "" && !names.Has(workflow) {
		names = append(names, workflow)
	}
	return names.String()
}

// governs reports whether the policy governs a session that has been assigned.
func (o op) governs(l *call.Ledger) bool {
	return l.Workflow != "" || len(o.policy.WorkflowsFor("")) == 0
}

// Lost records that the platform no longer lets us read or stream a session.
func (g *Gate) Lost(session string, lost call.Lost) error {
	defer g.signal()
	return g.update(func(o op) error {
		l := o.Ledger(session)
		threadsKnown := lost.Threads && l.ThreadsLost
		sessionKnown := !lost.StreamOnly && l.Lost != "" && lost.Deleted == l.Deleted()
		if !l.Live || threadsKnown || sessionKnown || l.Dormant() {
			return nil
		}
		onlyStreamed := slices.DeleteFunc(l.NeedingRecheck(), func(c *call.Call) bool { return !c.HasUnlisted() })
		o.Append(store.Record{Kind: call.KindLost, Session: session, Data: lost})
		if l.Lost != "" {
			for _, c := range onlyStreamed {
				o.judgeAfterwards(l, c)
			}
		}
		return nil
	})
}
