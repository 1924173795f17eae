package gate

import (
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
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
		d := call.Drift{Policy: o.policy.Version(), Config: configs[hash]}
		profile := l.Profile(d.Config)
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
		earlier, recorded := l.Drifts[hash]
		drifts := len(d.Differences) > 0
		if recorded != drifts || (drifts && !slices.Equal(earlier.Vaults, d.Vaults)) {
			o.Append(store.Record{Kind: call.KindDrift, Session: l.ID, Data: d})
		}
	}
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
