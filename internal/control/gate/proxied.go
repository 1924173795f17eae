package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// ForwardTime is how long the proxy waits for the answer to a write about a session or a deployment.
const ForwardTime = 20 * time.Second

// creation is a session that the proxy has asked for, and whose id it has yet to record.
type creation struct {
	Agent string    `json:"agent_id,omitzero"` // empty if it could be any
	Until time.Time `json:"until"`
}

// creations has those under way, by the entry of each request.
const creations store.Notes[creation] = "creation"

// creationTime is how long a creation can be under way. One that lasts longer has lost its process.
const creationTime = ForwardTime + time.Second

// mayHaveMade reports whether a session that is not on record could be the one that c asked for.
func (g *Gate) mayHaveMade(ctx context.Context, c creation, s wire.Snapshot) bool {
	if c.Agent != "" && s.Agent != nil && s.Agent.ID != c.Agent {
		return false
	}
	_, err := g.store.Session(ctx, s.ID)
	return err != nil
}

// SplitStarting sets apart the sessions for which AwaitCreations could have to wait.
func (g *Gate) SplitStarting(ctx context.Context, snapshots []wire.Snapshot) (starting, others []wire.Snapshot, err error) {
	all, err := creations.All(ctx, g.store.Reader)
	underWay := slices.Collect(maps.Values(all))
	for _, s := range snapshots {
		if slices.ContainsFunc(underWay, func(c creation) bool { return g.mayHaveMade(ctx, c, s) }) {
			starting = append(starting, s)
		} else {
			others = append(others, s)
		}
	}
	return starting, others, err
}

// AwaitCreations returns once no session among snapshots can be one that the proxy is still starting.
// Call it before Sessions. Otherwise such a session would be placed by its metadata, and taken
// for one that came another way.
func (g *Gate) AwaitCreations(ctx context.Context, snapshots []wire.Snapshot) error {
	began := time.Now()
	underWay, err := creations.All(ctx, g.store.Reader)
	if err != nil {
		return err
	}
	for id, c := range underWay {
		for slices.ContainsFunc(snapshots, func(s wire.Snapshot) bool { return g.mayHaveMade(ctx, c, s) }) {
			abandoned := g.store.Now().After(c.Until) || time.Since(began) > creationTime // the clock may have been put back
			over, err := g.creationIsOver(ctx, id, abandoned)
			if err != nil {
				return err
			}
			if over {
				break
			}
			clock.Sleep(ctx, 10*time.Millisecond)
		}
	}
	return nil
}

// creationIsOver also clears away a creation that has been abandoned.
func (g *Gate) creationIsOver(ctx context.Context, id string, abandoned bool) (bool, error) {
	if abandoned {
		return true, g.store.Update(func(tx *store.Tx) error {
			creations.Delete(tx, id)
			return nil
		})
	}
	underWay, err := creations.Has(ctx, g.store.Reader, id)
	return !underWay && err == nil, err
}

// deploymentEntries returns what the proxy has recorded of the deployment that started a session, latest first.
func (o op) deploymentEntries(l *call.Ledger) []evidence.Entry {
	if l.Deployment == "" {
		return nil
	}
	return o.ServiceEntriesAbout(service.KindDeployment, l.Deployment)
}

// authorsOf returns the names of all who made or changed a deployment, and so may have written its first message.
func authorsOf(entries []evidence.Entry) (names []string) {
	for _, e := range entries {
		names = append(names, fold.Read[service.Deployment](e.Data).Requester.Names()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// creditDeployment counts a new session as started through the proxy, if its deployment was given
// that agent there. The deployment may have changed again since the session began.
func (o op) creditDeployment(l *call.Ledger) {
	if l.Application != "" {
		return
	}
	entries, agent := o.deploymentEntries(l), l.Config().Agent
	var checked *service.Deployment
	for _, e := range entries {
		d := fold.Read[service.Deployment](e.Data)
		if d.Agent == "" || d.Agent != agent.ID || d.Version != agent.Version {
			continue
		}
		checked = &d
		if e.Time.Before(l.Created) {
			break
		}
	}
	if checked != nil {
		proxied := call.Proxied{Caller: checked.Caller, Request: checked.Request, Workflow: checked.Workflow, Authors: authorsOf(entries)}
		o.Append(store.Record{Kind: call.KindProxied, Session: l.ID, Data: proxied})
	}
}

// checkProxied raises a session that had to come through the proxy, and did not.
func (o op) checkProxied(l *call.Ledger) {
	if l.Application != "" || l.Detoured || !l.Live || l.Snapshot == 0 || l.Erased != nil {
		return
	}
	workflow := o.policy.Requiring(l.Workflow, policy.NeedsProxy)
	if workflow == "" || !o.Service().LiveAt(l.Created) {
		return
	}
	if o.policyAtTime(l.Created).Requiring(l.Workflow, policy.NeedsProxy) == "" { // it began before that was asked of it
		return
	}
	why := fmt.Sprintf("The workflow %s requires the proxy, which has no record of starting this session.", workflow)
	if o.restoreMayHaveLost(l.FirstEntry, l.Created) {
		why += " It began before Holdpoint came back from a backup, which may have lost that record."
		o.Append(store.Record{Kind: call.KindDetour, Session: l.ID, Data: call.Detour{Why: why}})
		return
	}
	o.raiseDetour(l, why)
}

// raiseDetour opens the exception, and stops the session as any other bypass would.
func (o op) raiseDetour(l *call.Ledger, why string) {
	d := call.Detour{Why: why, Stopped: l.Ended() == "" && o.policy.StopsOnBypass()}
	o.Append(store.Record{Kind: call.KindDetour, Session: l.ID, Data: d})
	if d.Stopped {
		o.stopForBypass(l, why, "")
	}
}
