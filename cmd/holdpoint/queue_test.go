package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestQueueMarksOnlyTheCallThatMayAlreadyHaveRun(t *testing.T) {
	t.Parallel()
	sim := simulator.Start(simulator.Options{})
	t.Cleanup(sim.Close)
	old := (&site{terminal: terminal{t: t, home: t.TempDir()}, sim: sim}).elsewhere(storetest.SQLite(t))
	if err := os.WriteFile(filepath.Join(old.home, "policy.yaml"), []byte(rig.Policy), 0o600); err != nil {
		t.Fatal(err)
	}
	old.run(0, "", "user", "add", "qa") // which begins the store, and says so
	token := strings.TrimSpace(old.run(0, "", "token", "add", "dashboard", "--role", "reviewer").text)
	old.run(0, "", "backup", "--out", "night.backup")
	custom, paused := old.attempt("custom:ship"), old.attempt("mcp:qms/search")

	next := old.elsewhere(storetest.SQLite(t))
	next.run(0, "", "restore", "night.backup")
	next.serve()
	next.await(custom, "waits", (*call.Call).Waiting)
	next.await(paused, "waits", (*call.Call).Waiting)

	reader := terminal{t: t, home: old.home, env: []string{"HOME=" + old.home, "HOLDPOINT_URL=" + next.url, "HOLDPOINT_TOKEN=" + token}}
	queue := reader.run(0, "", "queue")
	queue.has(paused.ID)
	queue.has("custom:ship (may already have run)")
	if n := strings.Count(queue.text, "may already have run"); n != 1 {
		t.Errorf("%d calls are marked:\n%s", n, queue.text)
	}
}
