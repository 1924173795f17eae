package gate_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

func TestALongReadIsRecordedInPartsAndSurvivesAFailureBetweenThem(t *testing.T) {
	t.Parallel()
	const calls, grave = 800, 600
	config := storetest.SQLite(t)
	f := gatetest.New(t, config).Start(bypassPolicy, false)
	session := f.Session()
	attempt := func(tool, permission string) wire.Event {
		return f.Event(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "` + tool + `", "input": {}, ` + permission)
	}
	// A rule would allow the ask, but for a bypass that comes long after it. Results come long after their calls.
	ask := attempt("search", gatetest.Asks)
	var made, results []wire.Event
	for i := range calls {
		made = append(made, attempt(map[bool]string{false: "look", true: "release"}[i == grave], gatetest.Allowed))
	}
	for _, e := range made {
		results = append(results, f.Event(fmt.Sprintf(`"type": "agent.mcp_tool_result", "mcp_tool_use_id": %q`, e.ID)))
	}
	readWhole := func() (gate.Step, error) {
		read := f.Gate.BeginRead(session, true)
		f.Must(read.Page("", slices.Concat([]wire.Event{ask}, made, results)))
		return read.Finish(gate.Ending{Send: true})
	}
	state := func() (*call.Session, *call.Call) {
		s, err := f.Store.Session(t.Context(), session)
		f.Must(err)
		c, err := f.Store.Call(t.Context(), session, ask.ID)
		f.Must(err)
		return s, c
	}

	db := storetest.SQL(t, config)
	_, err := db.ExecContext(t.Context(), `CREATE TRIGGER fails BEFORE INSERT ON entries
		WHEN NEW.kind = 'catch-up' AND EXISTS (SELECT 1 FROM entries WHERE kind = 'catch-up') BEGIN SELECT RAISE(ABORT, 'disk full'); END`)
	f.Must(err)
	_, err = readWhole()
	if s, c := state(); err == nil || s.Listed == 0 || s.Read || !s.Behind || c.Verdict != nil || fallout(t, f) != "" {
		t.Fatalf("after one part (%v), the session is %+v, the ask has %+v, and there is %q", err, s, c.Verdict, fallout(t, f))
	}

	_, err = db.ExecContext(t.Context(), `DROP TRIGGER fails`)
	f.Must(err)
	step, err := readWhole()
	f.Must(err)
	if s, c := state(); s.Listed != 2*calls+1 || !s.Read || step.Behind || !c.Denied() || fallout(t, f) != "ran_unasked stop" {
		t.Errorf("the session is %+v, the ask has %+v, and there is %q", s, c.Decision, fallout(t, f))
	}
	entries, err := f.Store.Entries(t.Context(), session, 0, 1<<20)
	f.Must(err)
	for _, e := range entries {
		if e.Kind == call.KindCatchUp && len(fold.Read[call.CatchUp](e.Data).Proven) > 510 {
			t.Errorf("the entry %d has too many proofs for one transaction", e.Seq)
		}
	}
	_, err = f.Store.Verify(t.Context())
	f.Must(err)
}
