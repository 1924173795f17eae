package call

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// at stamps an event, given without its braces, with an id and the second at which it happened.
func at(second int, id, fields string) string {
	return fmt.Sprintf(`{"id":%q,"processed_at":"2026-12-01T09:00:%02dZ",%s}`, id, second, fields)
}

func use(kind, fields string) string {
	return at(1, "c", `"type":"agent.`+kind+`_use","name":"bash"`+fields)
}

func confirm(second int, result string) string {
	return at(second, fmt.Sprint("f", second), `"type":"user.tool_confirmation","tool_use_id":"c","result":"`+result+`"`)
}

func result(second int, failed bool) string {
	return at(second, "r", fmt.Sprint(`"type":"agent.tool_result","tool_use_id":"c","is_error":`, failed))
}

const (
	asks      = `,"evaluated_permission":"ask"`
	isDenied  = `,"evaluated_permission":"deny"`
	withBash  = `{"id":"s","agent":{"tools":[{"type":"agent_toolset_20260401"}]}}`
	withNone  = `{"id":"s","agent":{"tools":[]}}`
	endOfTurn = `"type":"session.status_idle","stop_reason":{"type":"end_turn"}`
)

// testFold streams the events in the given order, then has history show them in their own.
func testFold(t *testing.T, snapshot string, streamed, listed []string) Changes {
	var entries []evidence.Entry
	add := func(kind string, data any, body string) {
		encoded, _ := json.Marshal(data)
		entries = append(entries, evidence.Entry{Seq: int64(len(entries) + 1), Time: time.Unix(1, 0).UTC(), Kind: kind,
			Payload: evidence.Payload{Session: "s", Data: encoded, Body: []byte(body)}})
	}
	if snapshot != "" {
		add(KindSession, Receipt{Source: History}, snapshot)
	}
	for _, event := range streamed {
		add(KindEvent, Receipt{Source: Stream}, event)
	}
	var catchUp CatchUp
	for _, event := range listed {
		if e := wire.ParseEvent([]byte(event)); e.CallID() != "" {
			catchUp.Proven = append(catchUp.Proven, Proof{e.CallID(), e.ID})
		}
	}
	add(KindCatchUp, catchUp, "")
	l := Replay("s", func(seq int64) (evidence.Entry, error) { return entries[seq-1], nil })
	for _, e := range entries {
		if err := l.Apply(e); err != nil {
			t.Fatal(err)
		}
	}
	changes, _ := l.Flush() // Apply has reported any failure
	return changes
}

var histories = map[string]struct {
	snapshot string
	events   []string
	class    Class
	causes   []Cause
}{
	"older allow":      {"", []string{use("tool", `,"evaluated_permission":"allow"`), result(2, false)}, AutoAllowed, nil},
	"no permission":    {"", []string{use("tool", ""), result(2, false)}, NoPermission, nil},
	"waiting":          {"", []string{use("tool", asks)}, Pending, nil},
	"closed by server": {"", []string{use("tool", asks), result(2, true)}, ClosedUnanswered, nil},
	"terminated":       {"", []string{use("tool", asks), at(0, "t", `"type":"session.status_terminated"`)}, ClosedUnanswered, nil},
	"first answer wins": {"", []string{use("tool", asks), confirm(2, "deny"), confirm(3, "allow"), result(4, true)},
		OutsideDenied, []Cause{CauseOutside}},
	"answer after the close": {
		"", []string{use("tool", asks), result(2, true), confirm(3, "allow")}, ClosedUnanswered, []Cause{CauseOutside},
	},
	"allowed and failed": {
		"", []string{use("tool", asks), confirm(2, "allow"), result(2, true)}, OutsideAllowed, []Cause{CauseOutside},
	},
	"ran before the allow": {
		"", []string{use("tool", asks), result(2, false), confirm(3, "allow")}, OutsideAllowed, []Cause{CauseContradiction, CauseOutside},
	},
	"ran after a denial": {
		"", []string{use("tool", asks), confirm(2, "deny"), result(3, false)}, OutsideDenied, []Cause{CauseContradiction, CauseOutside},
	},
	"ran with no answer": {"", []string{use("tool", asks), result(2, false)}, Unknown, []Cause{CauseContradiction}},
	"clock stepped back": {
		"", []string{use("tool", asks), confirm(5, "allow"), result(3, false)}, OutsideAllowed, []Cause{CauseOutside},
	},
	"unknown answer":        {"", []string{use("tool", asks), confirm(2, "maybe")}, Unknown, []Cause{CauseOutside, CauseUnknownValue}},
	"missing tool":          {withNone, []string{use("tool", isDenied)}, MissingTool, []Cause{CauseMissingTool}},
	"denied though enabled": {withBash, []string{use("tool", isDenied)}, Unknown, []Cause{CauseUnknownValue}},
	"denied with no config": {"", []string{use("tool", isDenied)}, MissingTool, []Cause{CauseMissingTool}},
	"denied before evaluations": {"", []string{strings.Replace(use("tool", isDenied), "2026-12-01", "2026-09-09", 1)},
		Unknown, []Cause{CauseUnknownValue}},
	"new reason code": {"", []string{
		use("tool", isDenied+`,"evaluation":{"type":"auto","evaluated_permission":{"type":"deny","reason_code":"new"}}`),
	},
		ServerDenied, []Cause{CauseServerDenial, CauseUnknownValue}},
	"allowed by something new": {
		"", []string{use("tool", `,"evaluated_permission":"allow","evaluation":{"type":"new"}`)}, Unknown, []Cause{CauseUnknownValue},
	},
	"allow against its evaluation": {"", []string{use("tool", `,"evaluated_permission":"allow","evaluation":{"type":"always_ask"}`)},
		Unknown, []Cause{CauseUnknownValue}},
	"permission of another type": {"", []string{use("tool", `,"evaluated_permission":true`)}, Unknown, []Cause{CauseUnknownValue}},
	"custom that ran":            {"", []string{use("custom_tool", ""), result(2, false)}, Ungated, nil},
	"custom closed by server":    {"", []string{use("custom_tool", ""), result(2, true)}, ClosedUnanswered, nil},
	"custom not declared":        {withBash, []string{use("custom_tool", "")}, Pending, []Cause{CauseUndeclaredTool}},
	"end of turn closes nothing": {"", []string{use("tool", asks), at(2, "i", endOfTurn)}, Pending, nil},
}

func TestClassAndExceptionsFollowFromHistoryWhateverTheStreamsOrder(t *testing.T) {
	for name, h := range histories {
		t.Run(name, func(t *testing.T) {
			for seed := range 30 {
				changes := testFold(t, h.snapshot, rapid.Permutation(h.events).Example(seed), h.events)
				var causes []Cause
				for _, x := range changes.Exceptions {
					causes = append(causes, x.Cause)
				}
				if slices.Sort(causes); len(changes.Calls) != 1 || changes.Calls[0].Class != h.class || !slices.Equal(causes, h.causes) {
					t.Fatalf("got %s with %v, want %s with %v", changes.Calls[0].Class, causes, h.class, h.causes)
				}
			}
		})
	}
}

func TestInterruptClosesACallWhoseResultNeverComes(t *testing.T) {
	events := []string{
		use("tool", asks), at(2, "i", `"type":"user.interrupt"`), at(3, "e", endOfTurn),
		at(4, "d", `"type":"agent.tool_use","name":"bash"`+asks),
	}
	calls := testFold(t, "", events, events).Calls
	if calls[0].Class != ClosedUnanswered || calls[1].Class != Pending {
		t.Errorf("got %s, then %s", calls[0].Class, calls[1].Class)
	}
}

// FuzzFold checks that no bytes from the platform can stop the fold or make an index unwritable.
func FuzzFold(f *testing.F) {
	for _, h := range histories {
		f.Add(h.snapshot, strings.Join(h.events, "\n"))
	}
	f.Fuzz(func(t *testing.T, snapshot, lines string) {
		events := strings.Split(lines, "\n")
		changes := testFold(t, snapshot, events, events)
		if _, err := json.Marshal(changes); err != nil {
			t.Fatal(err)
		}
		for _, c := range changes.Calls {
			if (c.Seq == 0) != (c.Class == "") || c.Decision != nil {
				t.Fatalf("got %+v", c)
			}
		}
	})
}
