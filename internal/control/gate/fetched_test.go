package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/view/replay"
	"github.com/holdpoint/holdpoint/simulator"
)

// onStatus has rules on the status of a record, which is always open.
func onStatus(system *gatetest.System) string {
	systems, _, _ := strings.Cut(system.Policy(), "rules:")
	const rest = `tools: ["*"], why: W., record: {system: qms, id: input.id}}` + "\n"
	return systems + "rules:\n" +
		`  - {name: routine, tier: draft, then: allow, when: has(input.allow) && record.status == input.allow, ` + rest +
		`  - {name: locked, tier: controlled, then: deny, when: has(input.deny) && record.status == input.deny, ` + rest +
		`  - {name: final, tier: reserved, then: deny, when: has(input.reserve) && record.status == input.reserve, ` + rest
}

func TestAVerdictOnTheRecordWaitsForItsLookup(t *testing.T) {
	f, system := withLookups(t)
	f.Start(onStatus(system), false)
	ask := func(input string) gatetest.Call {
		c := f.Ask("update", `{"id": "DEV-1", `+input+`}`)
		if now := c.Now(); now.Verdict != nil || now.Decision != nil {
			t.Fatalf("%s is judged before its lookup: %+v", input, now.Verdict)
		}
		return c.LookUp()
	}
	is := func(c gatetest.Call, want call.Class) {
		t.Helper()
		if now := c.Now(); now.Class != want {
			t.Errorf("got %s, want %s: %+v", now.Class, want, now.Verdict)
		}
	}
	is(ask(`"allow": "open", "reserve": "closed"`).LookUp().Deliver(), call.RuleAllowed)
	is(ask(`"allow": "open", "deny": "open"`).Deliver(), call.RuleDenied)
	is(ask(`"allow": "draft"`), call.Pending)
	ignore := func(replay.Change) error { return nil }
	totals, err := replay.Run(t.Context(), f.Store.Reader, rig.ParsePolicy(t, onStatus(system)), policy.None(), ignore)
	if err != nil || totals.Changed != 2 {
		t.Errorf("replay finds %+v: %v", totals, err)
	}

	moved := ask(`"allow": "open"`)
	system.Version.Store(8)
	is(moved.LookUp(), call.Pending)

	system.Down.Store(true)
	allowed, denied := ask(`"allow": "open"`), ask(`"deny": "open"`)
	is(ask(`"reserve": "closed"`).Deliver(), call.RuleDenied)
	is(denied, call.Pending)
	system.Down.Store(false)
	f.Pass(time.Minute)
	is(allowed.LookUp(), call.Pending)
	totals, err = replay.Run(t.Context(), f.Store.Reader, policy.None(), rig.ParsePolicy(t, onStatus(system)), ignore)
	if err != nil || totals.NewlyAllowed != 1 || totals.Unfetched != 2 {
		t.Errorf("after an outage, replay finds %+v: %v", totals, err)
	}
	is(denied.LookUp().Deliver(), call.RuleDenied)
}

func TestOneClaimMakesBothLookups(t *testing.T) {
	f, system := withLookups(t)
	f.Start(onStatus(system), false)
	f.Custom(`{"id": "DEV-1", "allow": "open"}`, gatetest.Allowed).Claim(gate.Granted)
	f.Custom(`{"id": "DEV-1", "deny": "open"}`, gatetest.Allowed).Claim(gate.Refused)
}

func TestARunningServerAnswersByTheRecord(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: onStatus(gatetest.NewSystem(t)), Store: storetest.SQLite(t)})
	session := r.Session()
	for input, want := range map[string]call.Class{`"allow": "open"`: call.RuleAllowed, `"deny": "open"`: call.RuleDenied} {
		id := session.Attempt(simulator.Call{Tool: "mcp:qms/update", Input: `{"id": "DEV-1", ` + input + `}`})[0]
		r.Await(id, want, call.StateReconciled)
	}
}
