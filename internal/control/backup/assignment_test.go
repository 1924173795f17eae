package backup_test

import (
	"bytes"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

func TestAnUnfinishedAssignmentGoesOnAfterARestore(t *testing.T) {
	t.Parallel()
	const calls, workflows = 320, "workflows: [{name: recalls, metadata: {case: recall}}, {name: others, fallback: true}]\n"
	const search = `"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "search", "input": {}, `
	f, ctx := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy+workflows, false), t.Context()
	session := f.Session()
	var events []wire.Event
	for range calls {
		events = append(events, f.Event(search+gatetest.Allowed))
	}
	f.Read(session, events...)
	f.Session(`"id": "`+session+`"`, `"metadata": {"case": "recall"}`)

	into := storetest.SQLite(t)
	into.Now = f.Store.Now
	_, err := backup.Restore(ctx, backup.Request{From: bytes.NewReader(take(t, f.Store, backup.Options{})), Into: into})
	must(t, err)
	restored := storetest.Open(t, into)
	check := func(want int) {
		t.Helper()
		n, err := restored.CallsSince(ctx, service.Scope{Workflow: "recalls"}, 0)
		must(t, err)
		if n != want {
			t.Fatalf("the workflow has %d calls, want %d", n, want)
		}
	}
	check(0)
	must(t, gate.New(restored).FinishAssignments(ctx))
	check(calls)
}
