package gate_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// longHistory has a result without its call, and then confirmed calls, some of which straddle two parts.
// The clock steps back before each result, so that only the order of history shows them to be sound.
func longHistory(calls int) []wire.Event {
	var events []wire.Event
	add := func(format string, n int) { events = append(events, wire.ParseEvent(fmt.Appendf(nil, format, n))) }
	const at, earlier = `"processed_at":"2026-09-01T10:00:00Z"}`, `"processed_at":"2026-09-01T09:00:00Z"}`
	add(`{"id":"sevt_r%d","type":"agent.tool_result","tool_use_id":"sevt_absent",`+at, calls)
	for n := range calls {
		add(`{"id":"sevt_c%d","type":"agent.tool_use","name":"read","input":{},"evaluated_permission":"ask",`+at, n)
		add(`{"id":"sevt_a%d","type":"user.tool_confirmation","tool_use_id":"sevt_c%[1]d","result":"allow",`+at, n)
		add(`{"id":"sevt_r%d","type":"agent.tool_result","tool_use_id":"sevt_c%[1]d",`+earlier, n)
	}
	return events
}

// cutAfter fails once it has yielded so many events, over all passes.
func cutAfter(n int, events []wire.Event) gate.Saved {
	return func(yield func(wire.Event, error) bool) {
		for _, e := range events {
			n--
			if n < 0 {
				yield(e, errors.New("cut short"))
				return
			}
			if !yield(e, nil) {
				return
			}
		}
	}
}

func TestALongImportThatWasCutShortIsCompletedByAnother(t *testing.T) {
	t.Parallel()
	const calls = 350
	events := longHistory(calls)
	for name, cut := range map[string]int{"while it logs": 2*len(events) - 1, "while it proves": 3*len(events) - 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := storetest.Open(t, storetest.SQLite(t))
			g := gate.New(s)
			if _, err := g.Import(t.Context(), nil, cutAfter(cut, events)); err == nil || !strings.Contains(err.Error(), "again") {
				t.Fatalf("got %v", err)
			}
			imported, err := g.Import(t.Context(), nil, gatetest.Saved(events...))
			if err != nil || imported.Added > len(events)/2 {
				t.Fatalf("%+v, %v", imported, err)
			}
			whole, err := s.Folded(t.Context(), imported.Session)
			if err != nil || !whole.Session.Read || len(whole.Calls) != calls+1 {
				t.Fatalf("%+v, with %d calls: %v", whole.Session, len(whole.Calls), err)
			}
			found := map[call.Cause]int{}
			for _, x := range whole.Exceptions {
				found[x.Cause] += x.Count
			}
			if len(found) != 2 || found[call.CauseOutside] != calls || found[call.CauseGap] != 1 {
				t.Errorf("the exceptions are %v", found)
			}
			if slices.ContainsFunc(whole.Calls, (*call.Call).NeedsRecheck) {
				t.Error("a call is left unproven")
			}
			if _, err := s.Verify(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAnImportWithNoCallsIsConcludedByAnother(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t, storetest.SQLite(t))
	g, events := gate.New(s), []wire.Event{wire.ParseEvent([]byte(`{"id":"sevt_1","type":"user.message"}`))}
	if _, err := g.Import(t.Context(), nil, cutAfter(2, events)); err == nil {
		t.Fatal("it was not cut short")
	}
	imported, err := g.Import(t.Context(), nil, gatetest.Saved(events...))
	if err != nil || imported.Added != 0 {
		t.Fatalf("%+v, %v", imported, err)
	}
	if session, err := s.Session(t.Context(), imported.Session); err != nil || !session.Read {
		t.Errorf("%+v, %v", session, err)
	}
}
