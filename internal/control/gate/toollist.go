package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// ToolsListed records a system's whole list of tools if it is new, and holds the sessions in use to their baselines.
func (g *Gate) ToolsListed(ctx context.Context, system string, tools []mcpwire.Tool) error {
	list := service.ToolList{System: system, Digests: mcpwire.Digests(tools)}
	isNew := func(state *service.State) bool {
		last, listed := state.ToolLists[system]
		return !listed || !maps.Equal(last.Digests, list.Digests)
	}
	state, err := g.store.Service(ctx)
	if err != nil || !isNew(state) {
		return err
	}
	var pinned bool
	err = g.update(func(o op) error {
		if isNew(o.Service()) {
			o.Append(store.Record{Kind: service.KindToolList, Key: system, Data: list, Body: mcpwire.Encode(tools)})
			pinned = o.policy.PinsToolList(system)
		}
		return nil
	})
	if err != nil || !pinned {
		return err
	}
	return g.checkSessionsThat(context.WithoutCancel(ctx), func(s *call.Session) bool { return s.Workflow != "" })
}

// listsMet returns, by system, the entry of each present list that a session's baselines pin and that it has met.
func (o op) listsMet(l *call.Ledger, baselines []policy.Baseline) (met map[string]int64) {
	for system, list := range o.Service().ToolLists {
		pins := func(b policy.Baseline) bool {
			return slices.ContainsFunc(b.Profiles, func(p agentconfig.Profile) bool { return p.ToolLists[system] != nil })
		}
		if slices.ContainsFunc(baselines, pins) && meetsChange(l, list.Time) {
			if met == nil {
				met = map[string]int64{}
			}
			met[system] = list.Seq
		}
	}
	return met
}

// listsIn returns the lists in the given entries, as a baseline has them.
func (o op) listsIn(entries map[string]int64) agentconfig.ToolLists {
	lists := agentconfig.ToolLists{}
	for system, seq := range entries {
		list := o.Service().ToolLists[system]
		if list.Seq != seq {
			list = fold.Read[service.ToolList](o.Entry(seq).Data)
		}
		lists[system] = list.Digests
	}
	return lists
}
