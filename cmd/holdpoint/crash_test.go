package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// process returns holdpoint as a command on the rig's store and simulator.
func process(t *testing.T, r *rig.Rig, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "holdpoint", args...)
	cmd.Env = append(r.Sim.Env(), "HOLDPOINT_DATA="+r.Options.Store.Dir, "HOLDPOINT_DATABASE="+r.Options.Store.Database)
	cmd.Stderr = t.Output()
	return cmd
}

// The fault campaign does the like under load, but does not go through the commands.
func TestServeCarriesOnAfterAKillAndVerifyRunsBesideIt(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		t.Parallel()
		r := rig.New(t, rig.Options{Store: config})
		rules := filepath.Join(t.TempDir(), "policy.yaml")
		if err := os.WriteFile(rules, []byte(rig.Policy), 0o600); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			cmd := process(t, r, "serve", "--policy", rules, "--listen", "127.0.0.1:0")
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			r.Await(r.Session().Attempt(simulator.Call{Tool: "mcp:qms/search"})[0], call.RuleAllowed, call.StateReconciled)
			if err := process(t, r, "verify").Run(); err != nil {
				t.Errorf("verify: %v", err)
			}
			_, _ = cmd.Process.Kill(), cmd.Wait()
		}
	})
}
