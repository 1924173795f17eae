package gate_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

func withReason(code string) string {
	return `"evaluated_permission": "ask", "evaluation": {"type": "auto", "evaluated_permission": {"type": "ask", "reason_code": "` +
		code + `"}}`
}

func TestANewValueOpensOneExceptionAndItsDispositionCoversIt(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, bypassPolicy, false)
	open := func(want int) []*call.Exception {
		t.Helper()
		all, _, err := f.Store.Exceptions(t.Context(), store.ExceptionFilter{Open: true}, store.Page{})
		if err != nil || len(all) != want {
			t.Fatalf("%d exceptions are open, want %d: %v", len(all), want, err)
		}
		return all
	}
	first := f.Attempt(f.Session(), "search", `{}`, withReason("new_code"))
	f.Attempt(first.Session, "update", `{}`, withReason("new_code"))
	f.Attempt(f.Session(), "search", `{}`, withReason("new_code"))
	x := open(1)[0]

	subject := evidence.Subject{Exception: x.ID, Entry: x.Latest.Seq}
	f.Must(gatetest.Sign(f.Gate, "reviewer", evidence.Statement{
		Act: evidence.ActDispose, Subject: subject, Decision: evidence.Accept, Reason: "Known.",
	}))
	for _, session := range []string{first.Session, f.Session()} {
		c := f.Attempt(session, "search", `{}`, withReason("new_code")).Now()
		if c.CoveredBy != x.ID || c.Class != call.Pending {
			t.Errorf("a later call is %s, and covered by %q", c.Class, c.CoveredBy)
		}
	}
	open(0)

	f.Attempt(f.Session(), "search", `{}`, withReason("another_code"))
	open(1)
	f.Attempt(f.Session(), "search", `{}`, withReason("new_code")+`, "name": "a repeated key"`)
	open(2)
	for range 3 {
		f.Read(f.Session(), f.Event(`"type": "agent.new_type"`))
	}
	open(3)
}
