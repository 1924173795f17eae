package replay_test

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/replay"
)

// fill imports sessions whose calls go search, update, release in turn, each with its result.
func fill(t testing.TB, config store.Config, sessions, callsEach int) *store.Store {
	s := storetest.Open(t, config)
	for n := range sessions {
		var events []wire.Event
		for i := range callsEach {
			at := fmt.Sprintf(`"processed_at":"2026-12-01T09:00:00.%06dZ"`, i+1)
			events = append(events,
				wire.ParseEvent(fmt.Appendf(nil, `{"type":"agent.mcp_tool_use","id":"c%d_%d",%s,"mcp_server_name":"qms","name":%q,`+
					`"input":{"id":"DEV-%d","severity":"minor"},"evaluated_permission":"allow","evaluation":{"type":"always_allow"}}`,
					n, i, at, []string{"search", "update", "release"}[i%3], i)),
				wire.ParseEvent(fmt.Appendf(nil, `{"type":"agent.mcp_tool_result","id":"r%d_%d",%s,"mcp_tool_use_id":"c%[1]d_%[2]d"}`, n,
					i, at)))
		}
		session := wire.ParseSnapshot(fmt.Appendf(nil, `{"id":"sesn_%d","metadata":{"site":"site%d"},"agent":%s}`, n, n, rig.Agent))
		if _, err := gate.New(s).Import(t.Context(), &session, gatetest.Saved(events...)); err != nil {
			t.Fatal(err)
		}
	}
	s.Close() // so that what the writer remembers is not taken for replay's memory
	return storetest.Open(t, config)
}

func TestReplayListsExactlyTheVerdictsThatChange(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := fill(t, config, 3, 210)
		for addition, want := range map[string]struct {
			totals replay.Totals
			change string
		}{
			"": {totals: replay.Totals{Calls: 630}},
			`  - {name: minor, tier: draft, tools: ["mcp:qms/update"], when: input.id == "DEV-1", then: allow, why: Minor.}`: {
				replay.Totals{Calls: 630, Changed: 3, NewlyAllowed: 3}, "c2_1: review by 1 × reviewer -> allow (minor)"},
			`  - {name: runaway, tier: read, tools: ["mcp:qms/search"],
      when: 'earlier.count("mcp:qms/search") >= 69', then: deny, why: Enough.}`: {
				replay.Totals{Calls: 630, Changed: 3}, "c0_207: allow (search) -> deny (runaway, search)"},
			"unmatched: {approvers: [{role: qa, count: 2}]}": {
				replay.Totals{Calls: 630, Changed: 210}, "c1_4: review by 1 × reviewer -> review by 2 × qa"},
			"workflows: [{name: two, metadata: {site: site1}}]": {
				replay.Totals{Calls: 630, Changed: 420, NewlyUngoverned: 420, UngovernedAgents: []string{"clerk"}},
				"c0_2: deny (release) -> ungoverned"},
		} {
			changes := []string{""}
			was, now := rig.ParsePolicy(t, rig.Policy), rig.ParsePolicy(t, rig.Policy+addition)
			totals, err := replay.Run(t.Context(), s.Reader, was, now, func(c replay.Change) error {
				changes = append(changes, fmt.Sprintf("%s: %s -> %s", c.ID, c.Was, c.Now))
				return nil
			})
			if err != nil || !reflect.DeepEqual(totals, want.totals) || len(changes)-1 != totals.Changed ||
				!slices.Contains(changes, want.change) {
				t.Errorf("with %s: got %+v, %v and %.3q", addition, totals, err, changes)
			}
		}
	})
}

// BenchmarkReplay reports the live heap at the last change, which must not grow with the store.
func BenchmarkReplay(b *testing.B) {
	stricter := rig.ParsePolicy(b, rig.Policy+`  - {name: major, tier: controlled, tools: ["mcp:qms/update"],
      when: input.severity != "minor", then: deny, why: Major.}
  - {name: minor, tier: draft, tools: ["mcp:qms/update"], when: input.severity == "minor", then: allow, why: Minor.}`)
	for _, calls := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(calls), func(b *testing.B) {
			s := fill(b, storetest.SQLite(b), calls/50, 50)
			run := func(was *policy.Policy, take func(replay.Change) error) replay.Totals {
				totals, err := replay.Run(b.Context(), s.Reader, was, stricter, take)
				if err != nil || totals.Calls != calls {
					b.Fatal(totals, err)
				}
				return totals
			}
			was, left := rig.ParsePolicy(b, rig.Policy), 0
			for b.Loop() {
				left = run(was, func(replay.Change) error { return nil }).Changed
			}
			b.ReportMetric(float64(calls*b.N)/b.Elapsed().Seconds(), "calls/s")
			run(was, func(replay.Change) error {
				if left--; left == 0 {
					var memory runtime.MemStats
					runtime.GC()
					runtime.ReadMemStats(&memory)
					b.ReportMetric(float64(memory.HeapAlloc)/1e6, "live-MB")
				}
				return nil
			})
		})
	}
}
