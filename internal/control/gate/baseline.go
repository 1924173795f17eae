package gate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// drifting is the doubt that a session's drift casts on each of its asks.
const drifting = "The session has differed from its workflow's baseline, and that is not settled."

// checkBaseline records a drift of the session's present configuration, and clears the drifts that
// the policy has come to approve. Going back to the baseline clears nothing: what the agent did
// meanwhile is still in the session.
func (o op) checkBaseline(l *call.Ledger) {
	baselines := o.policy.Baselines(l.Workflow)
	if len(baselines)+len(l.Drifts) == 0 {
		return
	}
	// A session that was over before this policy came into force is not held to it.
	overBefore := l.Ended() != "" && l.Created.Before(o.Service().PolicySince)
	if !l.Live || overBefore {
		return
	}
	configs := map[string]call.Config{l.Config().Hash: l.Config()}
	for hash, d := range l.Drifts {
		configs[hash] = d.Config
	}
	for _, hash := range slices.Sorted(maps.Keys(configs)) {
		earlier, recorded := l.Drifts[hash]
		d := o.drift(l, baselines, configs[hash], o.listsMet(l, baselines))
		if len(d.Differences) == 0 && earlier.ToolLists != nil { // a list that has changed back was still shown
			d = o.drift(l, baselines, configs[hash], earlier.ToolLists)
		}
		drifts := len(d.Differences) > 0
		driftsFurther := !slices.Equal(earlier.Vaults, d.Vaults) || !maps.Equal(earlier.ToolLists, d.ToolLists)
		if recorded != drifts || (drifts && driftsFurther) {
			o.Append(store.Record{Kind: call.KindDrift, Session: l.ID, Data: d})
		}
	}
}

// drift compares one of a session's configurations, under the lists of tools in the given entries, with its baselines.
func (o op) drift(l *call.Ledger, baselines []policy.Baseline, config call.Config, lists map[string]int64) call.Drift {
	d := call.Drift{Policy: o.policy.Version(), Config: config, ToolLists: lists}
	profile := l.Profile(config)
	profile.ToolLists = o.listsIn(lists)
	d.Vaults = o.revisedVaults(l, profile.Vaults)
	if d.Vaults != nil {
		profile.Vaults = d.Vaults
	}
	d.Workflow, d.Differences = departure(baselines, profile)
	if len(d.Differences) > 0 {
		if asked, overridden := l.WithoutOverride(profile); overridden {
			d.Workflow, d.Differences = departure(baselines, profile, asked)
		}
	}
	return d
}

// meetsChange reports whether a change to a vault or a system counts for a session. It does for one that
// was in use in the day before it, or has been since. The others never meet it.
func meetsChange(l *call.Ledger, at time.Time) bool {
	lastUsed := clock.Later(l.Created, l.Latest)
	return lastUsed.After(at) || (l.Ended() == "" && lastUsed.After(at.Add(-stalePause))) || len(l.Drifts) > 0
}

// checkSessionsThat holds some of the sessions in use to their baselines.
func (g *Gate) checkSessionsThat(ctx context.Context, concerned func(*call.Session) bool) error {
	recent, err := g.store.SessionsHeardSince(ctx, g.store.Now().Add(-stalePause))
	if err != nil {
		return err
	}
	recent = slices.DeleteFunc(recent, func(s *call.Session) bool { return !concerned(s) })
	for part := range slices.Chunk(recent, perTransaction) {
		err := g.update(func(o op) error {
			for _, s := range part {
				o.checkBaseline(o.Ledger(s.ID))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// departure returns the first workflow that approves none of the profiles, and how the nearest of
// them differs from the nearest one that it does approve.
func departure(baselines []policy.Baseline, profiles ...agentconfig.Profile) (workflow string, nearest []agentconfig.Difference) {
	for _, baseline := range baselines {
		var all [][]agentconfig.Difference
		for _, approved := range baseline.Profiles {
			for _, profile := range profiles {
				all = append(all, agentconfig.Diff(approved, profile))
			}
		}
		nearest = slices.MinFunc(all, func(a, b []agentconfig.Difference) int { return len(a) - len(b) })
		if len(nearest) > 0 {
			return baseline.Workflow, nearest
		}
	}
	return "", nil
}
