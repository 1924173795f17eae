package main

import (
	"bytes"
	"math"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// These loads of BenchmarkLongWork have all their calls in one session.

// onlySession returns the session of a GrownSession.
func onlySession(b *testing.B, s *store.Store) *call.Session {
	all, err := s.AgedBefore(b.Context(), gatetest.GrownUntil.Add(gatetest.Day))
	if err != nil || len(all) != 1 {
		b.Fatalf("%d sessions: %v", len(all), err)
	}
	return all[0].Session
}

func duringSessionStop(b *testing.B, inPostgres bool, calls int) {
	config := gatetest.CopyOf(b, gatetest.GrownSession(b, calls), inPostgres)
	session := onlySession(b, storetest.Open(b, config))
	w := startSteady(b, config)
	w.during(func() { w.must(w.command("stop", "--session", session.ID, "--reason", "A drill.")) })
}

// duringAssignment has the session come into one more workflow, by a change to its metadata.
func duringAssignment(b *testing.B, inPostgres bool, calls int) {
	config := gatetest.CopyOf(b, gatetest.GrownSession(b, calls), inPostgres)
	s := storetest.Open(b, config)
	session, w, g := onlySession(b, s), startSteady(b, config), gate.New(s)
	const workflows = "workflows: [{name: recalls, metadata: {case: recall}}, {name: others, fallback: true}]\n"
	w.must(g.Load(rig.ParsePolicy(b, steadyPolicy+workflows), "policy.yaml"))
	object, err := s.Entry(b.Context(), session.Snapshot)
	w.must(err)
	changed := append([]byte(`{"metadata": {"case": "recall"}, `), object.Body[1:]...)
	w.during(func() {
		w.must(g.Sessions(wire.ParseSnapshot(changed)))
		w.await(func() bool {
			time.Sleep(time.Second)
			n, err := s.CallsSince(b.Context(), service.Scope{Workflow: "recalls"}, 0)
			w.must(err)
			return n == calls
		})
	})
}

// duringJoin imports the session's history without its id, and then records its object and its first event, as the watcher would.
func duringJoin(b *testing.B, inPostgres bool, calls int) {
	source := storetest.Open(b, gatetest.GrownSession(b, calls))
	session, config := onlySession(b, source), emptyStore(b, inPostgres)
	var events []wire.Event
	f := gatetest.On(b, storetest.Open(b, config), nil)
	f.Must(source.EachEntry(b.Context(), session.ID, math.MaxInt64, func(e evidence.Entry) error {
		if e.Kind == call.KindEvent {
			events = append(events, wire.ParseEvent(bytes.Clone(e.Body)))
		}
		return nil
	}))
	_, err := f.Gate.Import(b.Context(), nil, gatetest.Saved(events...))
	f.Must(err)
	object, err := source.Entry(b.Context(), session.Snapshot)
	f.Must(err)
	w := startSteady(b, config)
	w.during(func() {
		w.must(f.Gate.Sessions(wire.ParseSnapshot(object.Body)))
		w.must(f.Gate.BeginRead(session.ID, true).Page("", events[:1]))
	})
}

func duringSessionErasure(b *testing.B, inPostgres bool, calls int) {
	eraseBefore(b, gatetest.CopyOf(b, gatetest.GrownSession(b, calls), inPostgres), gatetest.GrownUntil.Add(gatetest.Day))
}
