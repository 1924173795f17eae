package node_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/simulator"
)

const written = `{"version": 8, "audit_id": "AUD-1"}`

// change is a call on the record DEV-1. more is further members of its input.
func change(tool, more string) simulator.Call {
	return simulator.Call{Tool: tool, Input: `{"id": "DEV-1"` + more + `}`, Result: written}
}

const byRule = `, "auto": true`

// writers are a tool that the platform runs, and custom ones that do and do not ask.
var writers = []string{"mcp:qms/update", "custom:ship", "custom:chart"}

func forEachWriter(t *testing.T, test func(t *testing.T, r *rig.Rig, system *gatetest.System, tool string)) {
	t.Parallel()
	for _, tool := range writers {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			system := gatetest.NewSystem(t)
			r := rig.Start(t, rig.Options{Policy: system.Policy()})
			addPerson(t, r, "reviewer", "reviewer")
			test(t, r, system, tool)
		})
	}
}

// proposed returns a call once it waits for people, with its record at the given version.
func proposed(t *testing.T, r *rig.Rig, s *simulator.Session, id, version string) *call.Call {
	t.Helper()
	rig.Eventually(t, "the call is recorded", func() bool { return r.Call(id).Listed != 0 })
	if r.Call(id).Custom() {
		claim(t, r, s, id, 0, gate.NotYet)
	}
	rig.Eventually(t, "it waits at version "+version, func() bool { c := r.Call(id); return c.Waiting() && c.SeenVersion() == version })
	return r.Call(id)
}

// run sees an allowed call through, and returns what it did to its record.
func run(t *testing.T, r *rig.Rig, system *gatetest.System, s *simulator.Session, id string) *dossier.RecordLink {
	t.Helper()
	if r.Call(id).Custom() {
		claim(t, r, s, id, time.Minute, gate.Granted)
		system.Version.Store(8)
		must(t, r.Gate.Report("worker", s.ID, id, false, []byte(written)))
		finish(t, s, id, "false")
	}
	rig.Eventually(t, "the effect is known", func() bool { return r.Call(id).Effect != nil })
	return dossier.Summarize(r.Call(id)).Record
}

func refusedWith(t *testing.T, err error, words string) {
	t.Helper()
	if refusal, ok := errors.AsType[authority.Refusal](err); !ok || !strings.Contains(string(refusal), words) {
		t.Fatalf("got %v, want a refusal with %q", err, words)
	}
}

func TestARecordEditedDuringReviewRefusesTheApproval(t *testing.T) {
	forEachWriter(t, func(t *testing.T, r *rig.Rig, system *gatetest.System, tool string) {
		s := r.Session()
		id := s.Attempt(change(tool, ""))[0]
		shown := proposed(t, r, s, id, "7")
		system.Version.Store(6)
		refusedWith(t, sign(r, "reviewer", shown, wire.Allow), "not the one that you were shown")
		must(t, sign(r, "reviewer", r.Call(id), wire.Allow))
		touch := run(t, r, system, s, id)
		equal(t, "the effect", fmt.Sprint(touch.Before, touch.After, touch.AuditID), "{6 fetched}8AUD-1")

		system.Version.Store(6)
		id = s.Attempt(change(tool, `, "expected": 6`))[0]
		shown = proposed(t, r, s, id, "6")
		system.Version.Store(9)
		refusedWith(t, sign(r, "reviewer", shown, wire.Allow), "the agent expects version 6")
		refusedWith(t, sign(r, "reviewer", r.Call(id), wire.Allow), "the agent expects version 6")
		system.Down.Store(true)
		must(t, sign(r, "reviewer", r.Call(id), wire.Deny))
		if r.Call(id).Asked() {
			rig.Eventually(t, "the denial is confirmed", func() bool { return r.Call(id).EffectiveConfirmation() != nil })
		}
		noExceptions(t, r)
	})
}

func TestARecordEditedAfterTheSignatureVoidsTheAllowAcrossARestart(t *testing.T) {
	forEachWriter(t, func(t *testing.T, r *rig.Rig, system *gatetest.System, tool string) {
		s := r.Session()
		id := s.Attempt(change(tool, ""))[0]
		shown := proposed(t, r, s, id, "7")
		r.Stop()
		must(t, sign(r, "reviewer", shown, wire.Allow))
		system.Version.Store(8)
		r.Start()
		again := proposed(t, r, s, id, "8")
		equal(t, "why it was voided", again.Voided[0].Voided, "The record moved from version 7 to version 8 while the call waited.")
		equal(t, "lapsed signatures", len(again.Lapsed), 1)
		truly(t, r, id, 0, 0)
		must(t, sign(r, "reviewer", again, wire.Allow))
		equal(t, "the version before", run(t, r, system, s, id).Before.Text, "8")
	})
}

func TestARuleDoesNotAllowACallThatExpectsAnotherVersion(t *testing.T) {
	forEachWriter(t, func(t *testing.T, r *rig.Rig, _ *gatetest.System, tool string) {
		s := r.Session()
		id := s.Attempt(change(tool, byRule+`, "expected": 6`))[0]
		equal(t, "the class", proposed(t, r, s, id, "7").Class, call.Pending)
		truly(t, r, id, 0, 0)
	})
}

func TestARecordEditedBetweenConfirmationAndClaimGetsNoGrant(t *testing.T) {
	t.Parallel()
	system := gatetest.NewSystem(t)
	r := rig.Start(t, rig.Options{Policy: system.Policy()})
	s := r.Session()
	id := s.Attempt(change("custom:ship", byRule))[0]
	rig.Eventually(t, "the allow is confirmed", func() bool { return r.Call(id).EffectiveConfirmation() != nil })
	system.Version.Store(8)
	cause := claim(t, r, s, id, time.Minute, gate.Refused).Cause
	equal(t, "the cause", cause, "The record moved from version 7 to version 8 while the call waited.")
	system.Version.Store(7)
	claim(t, r, s, id, 0, gate.Refused)
}

func TestAnAllowIsCheckedOnlyOnceTheCallsBeforeItHaveRun(t *testing.T) {
	t.Parallel()
	system := gatetest.NewSystem(t)
	r := rig.Start(t, rig.Options{Policy: system.Policy()})
	s := r.Session()
	ids := s.Attempt(change("custom:ship", byRule), change("mcp:qms/update", byRule+`, "expected": 7`), allowed)
	claim(t, r, s, ids[0], time.Minute, gate.Granted)
	r.Reread(s)
	system.Version.Store(8)
	finish(t, s, ids[0], "false")
	proposed(t, r, s, ids[1], "8")
	truly(t, r, ids[1], 0, 0)
	truly(t, r, ids[2], 0, 0)
}

func TestAFailingLookupHoldsOnlyItsOwnCallAndIsRetried(t *testing.T) {
	t.Parallel()
	for _, tool := range writers {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			clock := &clock{}
			system := gatetest.NewSystem(t)
			system.Down.Store(true)
			r := rig.Start(t, rig.Options{Policy: system.Policy(), Store: store.Config{Now: clock.now}})
			s := r.Session()
			id := s.Attempt(change(tool, byRule))[0]
			rig.Eventually(t, "the call is recorded", func() bool { return r.Call(id).Listed != 0 })
			if r.Call(id).Custom() {
				claim(t, r, s, id, 0, gate.NotYet)
			}
			r.Await(r.Session().Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
			r.Await(r.Session().Attempt(change("mcp:qms/release", ""))[0], call.RuleDenied, call.StateReconciled)
			retryNow := func() {
				if at := r.Call(id).LookupAt(); at.After(r.Store.Now()) {
					clock.advance(at.Sub(r.Store.Now()))
				}
			}
			rig.Eventually(t, "people are told", func() bool { retryNow(); return len(r.Exceptions(call.CauseLookup)) == 1 })
			truly(t, r, id, 0, 0)
			shown := dossier.Summarize(r.Call(id)).Record.Unverified
			equal(t, "what is shown", shown, "The record could not be looked up: the system answered 503 Service Unavailable.")
			system.Down.Store(false)
			rig.Eventually(t, "a lookup succeeds", func() bool { retryNow(); return r.Call(id).Failures == 0 })
			run(t, r, system, s, id)
			equal(t, "lookups in the log", int64(len(entries(t, r, s.ID, call.KindLookup))), system.Asked.Load())
		})
	}
}

func TestACallWithAHostileIDIsNotLookedUpAndCanOnlyBeDenied(t *testing.T) {
	t.Parallel()
	system := gatetest.NewSystem(t)
	r := rig.Start(t, rig.Options{Policy: system.Policy()})
	addPerson(t, r, "reviewer", "reviewer")
	for _, hostile := range []string{`".."`, `"a/b"`, `"?x"`, `""`, `["DEV-1"]`, `"a\u0000b"`} {
		id := r.Session().Attempt(simulator.Call{Tool: "mcp:qms/update", Input: `{"auto": true, "id": ` + hostile + `}`})[0]
		rig.Eventually(t, "the failure is shown", func() bool { return r.Call(id).Failures > 0 })
		refusedWith(t, sign(r, "reviewer", r.Call(id), wire.Allow), "could not be looked up")
		must(t, sign(r, "reviewer", r.Call(id), wire.Deny))
	}
	equal(t, "requests", system.Asked.Load(), 0)
}

func TestSyncLooksUpBeforeItSends(t *testing.T) {
	t.Parallel()
	system := gatetest.NewSystem(t)
	r := rig.New(t, rig.Options{Policy: system.Policy()})
	addPerson(t, r, "reviewer", "reviewer")
	pass := func() {
		_, _, err := node.Sync(t.Context(), r.Config())
		must(t, err)
	}
	routine, reviewed := r.Session().Attempt(change("mcp:qms/update", byRule))[0], r.Session().Attempt(change("mcp:qms/update", ""))[0]
	pass()
	truly(t, r, routine, 1, 1)
	must(t, sign(r, "reviewer", r.Call(reviewed), wire.Allow))
	system.Version.Store(8)
	pass()
	truly(t, r, reviewed, 0, 0)
	must(t, sign(r, "reviewer", r.Call(reviewed), wire.Allow))
	pass()
	truly(t, r, reviewed, 1, 1)
}

func TestARecordListsEveryAttemptAcrossSessions(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		r := rig.Start(t, rig.Options{Policy: gatetest.NewSystem(t).Policy(), Store: config})
		s := r.Session()
		unclaimed := s.Attempt(change("custom:chart", ""))[0]
		result := `{"type":"user.custom_tool_result","custom_tool_use_id":%q,"content":[{"type":"text","text":%q}]}`
		must(t, s.Send(fmt.Sprintf(result, unclaimed, written)))
		want := map[string]string{unclaimed: "ungated AUD-1"}
		for tool, outcome := range map[string]string{
			"read": "auto_allowed AUD-1", "write": "missing_tool ", "mcp:qms/release": "rule_denied ", "mcp:qms/update": "pending ",
		} {
			want[r.Session().Attempt(change(tool, ""))[0]] = outcome
		}
		r.Await(r.Session().Attempt(simulator.Call{Tool: "read", Input: `{"id": "DEV-2"}`})[0], call.AutoAllowed, call.StateReconciled)
		rig.Eventually(t, "the record has its calls", func() bool {
			calls, _, err := r.Store.CallsOn(t.Context(), call.RecordKey("qms", "DEV-1"), store.Page{})
			must(t, err)
			got := map[string]string{}
			for _, c := range calls {
				got[c.ID] = string(c.Class) + " " + dossier.Summarize(c).Record.AuditID
			}
			return fmt.Sprint(got) == fmt.Sprint(want)
		})
		var listed []string
		for cursor := (&store.Cursor{More: true}); cursor.More; {
			page := store.Page{Limit: 1, Cursor: cursor}
			records, _, err := dossier.Records(t.Context(), r.Store.Reader, store.RecordFilter{Search: "QMS dev"}, page)
			must(t, err)
			listed = append(listed, fmt.Sprint(records[0].ID, " ", records[0].Calls))
		}
		equal(t, "the records", strings.Join(listed, ", "), "DEV-2 1, DEV-1 5")
	})
}
