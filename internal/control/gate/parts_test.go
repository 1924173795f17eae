package gate_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

const manyCalls = 320

// searches returns the events of so many calls.
func (f feed) searches(n int, permission string) (events []wire.Event) {
	const search = `"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "search", "input": {}, `
	for range n {
		events = append(events, f.Event(search+permission))
	}
	return events
}

// countsIn checks that the store verifies, and counts the calls in a workflow, or all for the empty one.
func (f feed) countsIn(workflow string) int {
	f.t.Helper()
	_, err := f.Store.Verify(f.t.Context())
	f.Must(err)
	n, err := f.Store.CallsSince(f.t.Context(), service.Scope{Workflow: workflow}, 0)
	f.Must(err)
	return n
}

func TestALongSessionComesIntoAWorkflowInParts(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		const workflows = "workflows: [{name: recalls, metadata: {case: recall}}, {name: others, fallback: true}]\n"
		f := feed{gatetest.New(t, config).Start(gatetest.Policy+workflows, false), t}
		session := f.Session()
		f.Read(session, f.searches(manyCalls, gatetest.Allowed)...)
		waiting := f.Attempt(session, "update", `{}`, gatetest.Asks)

		f.Session(`"id": "`+session+`"`, `"metadata": {"case": "recall"}`)
		if n := f.countsIn("recalls"); n != 1 || waiting.Now().Workflow != "others+recalls" {
			t.Fatalf("at first it has %d calls, and the waiting one is in %q", n, waiting.Now().Workflow)
		}
		f.Must(slowGate(t, f.Stage, config, func() {}).Tick(t.Context()))
		if n := f.countsIn("recalls"); n <= 1 || n >= manyCalls {
			t.Fatalf("after one step it has %d calls", n)
		}
		f.checkPack(manyCalls + 1)
		midway, err := f.Store.Size(t.Context())
		f.Must(err)

		f.Must(gate.New(f.Store).FinishAssignments(t.Context()))
		joined, err := f.Store.JoinedSince(t.Context(), "recalls", midway)
		if n := f.countsIn("recalls"); n != manyCalls+1 || !joined[session] {
			t.Errorf("in the end it has %d calls, and these are late for a review from midway: %v, %v", n, joined, err)
		}
	})
}

// checkPack checks that a pack of the whole log verifies, and has so many calls.
func (f feed) checkPack(calls int) {
	f.t.Helper()
	var file bytes.Buffer
	f.Must(export.Write(f.t.Context(), f.Store, &file, export.Request{By: "qa"}))
	r, err := pack.VerifyZip(f.t.Context(), bytes.NewReader(file.Bytes()), int64(file.Len()), pack.Options{})
	if f.Must(err); r.Calls.Total != calls {
		f.t.Errorf("the pack has %d calls, want %d", r.Calls.Total, calls)
	}
}

// cutShort imports events, and dies during the first part of the merge that they set off.
func cutShort(f feed, config store.Config, session *wire.Snapshot, events ...wire.Event) {
	f.t.Helper()
	ctx, kill := context.WithCancel(f.t.Context())
	defer kill()
	looks := 0
	config.Now = func() time.Time {
		if looks++; looks > 100 {
			kill()
		}
		return f.Store.Now()
	}
	_, err := gate.New(storetest.Open(f.t, config)).Import(ctx, session, gatetest.Saved(events...))
	if !errors.Is(err, context.Canceled) {
		f.t.Fatalf("it was not cut short: %v", err)
	}
}

func TestAMergeThatWasCutShortCountsEachCallOnceAndIsFinishedLater(t *testing.T) {
	t.Parallel()
	const session, calls = "sesn_real", 300
	run := func(finish func(feed, []wire.Event)) func(*testing.T, store.Config) {
		return func(t *testing.T, config store.Config) {
			f := feed{gatetest.New(t, config).Start(gatetest.Policy, false), t}
			events := f.searches(calls, gatetest.Allowed)
			unnamed, err := f.Gate.Import(t.Context(), nil, gatetest.Saved(events...))
			f.Must(err)
			check := func(mergedInto string, someLeft bool) {
				t.Helper()
				whole, err := f.Store.Indexed(t.Context(), unnamed.Session)
				f.Must(err)
				left := slices.DeleteFunc(whole.Calls, func(c *call.Call) bool { return c.Class == "" })
				asFarAsWanted := len(left) < calls && (len(left) > 0) == someLeft
				if n := f.countsIn(""); n != calls || whole.Session.MergedInto != mergedInto || !asFarAsWanted {
					t.Fatalf("%d calls count, %d of them in the import, which has joined %q", n, len(left), whole.Session.MergedInto)
				}
			}
			cutShort(f, config, &wire.Snapshot{ID: session}, events[0])
			check("", true)
			f.checkPack(calls)
			finish(f, events)
			check(session, false)
		}
	}
	t.Run("by a read", func(t *testing.T) {
		storetest.Both(t, run(func(f feed, events []wire.Event) { f.Read(session, events[0]) }))
	})
	t.Run("by its own file", func(t *testing.T) {
		run(func(f feed, events []wire.Event) {
			_, err := f.Gate.Import(f.t.Context(), nil, gatetest.Saved(events...))
			f.Must(err)
		})(t, storetest.SQLite(t))
	})
}

func TestALongerFileThatFinishesAMergeAddsItsCallsToTheSession(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	f := feed{gatetest.New(t, config).Start(gatetest.Policy, false), t}
	events := f.searches(manyCalls, gatetest.Allowed)
	_, err := f.Gate.Import(t.Context(), nil, gatetest.Saved(events[:300]...))
	f.Must(err)
	cutShort(f, config, &wire.Snapshot{ID: "sesn_real"}, events[0])
	done, err := f.Gate.Import(t.Context(), nil, gatetest.Saved(events...))
	f.Must(err)
	if n := f.countsIn(""); n != manyCalls || done.Session != "sesn_real" {
		t.Errorf("%d of %d calls count, and the import names %s", n, manyCalls, done.Session)
	}
}

func TestAnImportOnItsWayIntoOneSessionIsNotTakenForAnother(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	f := feed{gatetest.New(t, config).Start(gatetest.Policy, false), t}
	events := f.searches(300, gatetest.Allowed)
	_, err := f.Gate.Import(t.Context(), nil, gatetest.Saved(events...))
	f.Must(err)
	cutShort(f, config, &wire.Snapshot{ID: "sesn_real"}, events[0])
	_, err = f.Gate.Import(t.Context(), &wire.Snapshot{ID: "sesn_other"}, gatetest.Saved(events...))
	if err == nil || !strings.Contains(err.Error(), "belong to the session sesn_real") {
		t.Errorf("the import under another id gave %v", err)
	}
}

func TestAnImportThatJoinsASessionHalfwayGoesOnThere(t *testing.T) {
	t.Parallel()
	f := feed{gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false), t}
	session, events, passes := f.Session(), f.searches(manyCalls, gatetest.Allowed), 0
	done, err := f.Gate.Import(t.Context(), nil, func(yield func(wire.Event, error) bool) {
		passes++
		for i, e := range events {
			if beingLogged := passes == 2; beingLogged && i == 300 {
				f.Read(session, events[0])
			}
			if !yield(e, nil) {
				return
			}
		}
	})
	f.Must(err)
	if n := f.countsIn(""); n != manyCalls || done.Session != session {
		t.Errorf("%d of %d calls count, and the import names %s", n, manyCalls, done.Session)
	}
}

func TestAHoldOnASessionCoversAnImportThatIsOnItsWayThere(t *testing.T) {
	t.Parallel()
	a := retaining(t, storetest.SQLite(t))
	f := feed{a.Stage, t}
	var events []wire.Event
	for _, use := range f.searches(150, gatetest.Allowed) {
		events = append(events, use, f.Event(`"type": "agent.mcp_tool_result", "mcp_tool_use_id": "`+use.ID+`"`))
	}
	_, err := f.Gate.Import(t.Context(), nil, gatetest.Saved(events...))
	f.Must(err)
	cutShort(f, a.config, &wire.Snapshot{ID: "sesn_real"}, events[0])
	f.Must(f.Gate.Hold(service.Hold{Session: "sesn_real", By: "owner", Reason: "Litigation."}))
	a.Retain(30, "owner", "qa")
	a.Pass(31 * gatetest.Day)
	_, err = a.freeze()
	a.refuses(err, "No session")
}
