package call

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// story folds entries about the call c, one at a time.
type story struct {
	*testing.T
	*Ledger
	entries []evidence.Entry
}

func newStory(t *testing.T, streamed ...string) *story {
	s := &story{T: t}
	s.Ledger = Replay("s", func(seq int64) (evidence.Entry, error) { return s.entries[seq-1], nil })
	for _, event := range streamed {
		s.add(KindEvent, "", Receipt{Source: Stream}, event)
	}
	return s
}

func (s *story) add(kind, key string, data any, body string) {
	encoded, _ := json.Marshal(data)
	e := evidence.Entry{
		Seq: int64(len(s.entries) + 1), Kind: kind, Payload: evidence.Payload{Session: "s", Key: key, Data: encoded, Body: []byte(body)},
	}
	s.entries = append(s.entries, e)
	if err := s.Apply(e); err != nil {
		s.Fatal(err)
	}
}

// list has a read of history show the given events.
func (s *story) list(events ...string) *Call {
	var u CatchUp
	for _, event := range events {
		u.Proven = append(u.Proven, Proof{"c", event})
	}
	s.add(KindCatchUp, "", u, "")
	return s.Call("c")
}

func TestAGapEndsWhenHistoryFillsIt(t *testing.T) {
	s := newStory(t, use("tool", `,"evaluated_permission":"allow"`), result(2, false))
	s.add(KindGap, "c", struct{}{}, "")
	if c := s.list("c"); !c.Gap || c.State != StateObserved {
		t.Errorf("without its result, the call is %s, and its gap is %t", c.State, c.Gap)
	}
	if c := s.list("r"); c.Gap || c.State != StateReconciled || len(c.Raised) != 1 {
		t.Errorf("the call is %s, its gap is %t, and it has %d exceptions", c.State, c.Gap, len(c.Raised))
	}
}

func TestAnEarlyResultIsNoContradictionUntilHistoryGivesTheOrder(t *testing.T) {
	for want, order := range map[bool][]string{false: {"f5", "r"}, true: {"r", "f5"}} {
		s := newStory(t, use("tool", asks), confirm(5, "allow"), result(3, false))
		for _, event := range []string{"c", order[0]} {
			if found := s.list(event).contradiction(); found != "" {
				t.Errorf("with history as far as %s: %s", event, found)
			}
		}
		if found := s.list(order[1]).contradiction(); (found != "") != want {
			t.Errorf("in the order %v, the contradiction is %q", order, found)
		}
	}
}

func TestAGrantedCallKeepsItsClassWhateverTimeItsErrorBears(t *testing.T) {
	s := newStory(t, use("custom_tool", asks), confirm(5, "allow"), result(3, true))
	c := s.list("c", "r", "f5")
	c.Decision, c.Confirmations[0].Ours = &Decision{Result: wire.Allow, By: ByRule}, true
	before := c.class()
	if c.Grant = (&Grant{}); before != ClosedUnanswered || c.class() != RuleAllowed {
		t.Errorf("the call is %s without a grant and %s with one", before, c.class())
	}
}

func TestAResendDoesNotWaitOutAStepBackOfTheClock(t *testing.T) {
	sent := time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)
	c := Delivery{Attempts: []Attempt{{Stamp: Stamp{Time: sent}, Outcome: Uncertain, Reply: Stamp{Time: sent}}}}
	if after := c.ResendAfter(sent, sent); !after.Equal(sent.Add(historyLag)) {
		t.Errorf("the resend is due at %s", after)
	}
	if now := sent.Add(-time.Hour); c.ResendAfter(sent, now).After(now) {
		t.Error("the resend waits for the clock to catch up")
	}
}
