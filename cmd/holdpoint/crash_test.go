package main

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/rig"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/storetest"
	"github.com/holdpoint/holdpoint/simulator"
)

// process returns holdpoint as a command on the rig's store and simulator.
func process(t *testing.T, r *rig.Rig, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "holdpoint", args...)
	cmd.Env = append(r.Sim.Env(), "HOLDPOINT_DATA="+r.Options.Store.Dir, "HOLDPOINT_DATABASE="+r.Options.Store.Database)
	cmd.Stderr = t.Output()
	return cmd
}

func TestKillsUnderLoadLoseNoDecisionAndRepeatNoConfirmation(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		t.Parallel()
		const sessionsPerKill, kills = 5, 12
		r := rig.New(t, rig.Options{Store: config})
		rules := filepath.Join(t.TempDir(), "policy.yaml")
		if err := os.WriteFile(rules, []byte(rig.Policy), 0o600); err != nil {
			t.Fatal(err)
		}
		serve := func() (kill func()) {
			cmd := process(t, r, "serve", "--policy", rules, "--listen", "127.0.0.1:0", "--reads-per-minute", "100000")
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		}

		// Slow sends keep requests in flight, before and after their effect, when a kill lands.
		r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Chance: 0.3, Delay: 10 * time.Millisecond, After: func() { time.Sleep(10 * time.Millisecond) }})
		search, release := simulator.Call{Tool: "mcp:qms/search"}, simulator.Call{Tool: "mcp:qms/release"}
		random := rand.New(rand.NewPCG(1, 2))
		var all []*simulator.Session
		for range kills {
			// Fresh sessions each round: one that a kill caught in mid-send pauses before its resend.
			for range sessionsPerKill {
				s := r.Session()
				s.Play(simulator.Repeat(5, simulator.Attempt(search), simulator.Attempt(release, search)))
				all = append(all, s)
			}
			target := r.Sim.Stats().Writes + 1 + random.IntN(25)
			kill := serve()
			rig.Eventually(t, "the server is answering", func() bool { return r.Sim.Stats().Writes >= target })
			time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
			kill()

			for _, truth := range r.Sim.Calls() {
				if c := r.Call(truth.ID); len(truth.Confirmations) > 0 && (c.Decision == nil || c.Decision.Result != truth.Confirmations[0].Result) {
					t.Fatalf("%s was answered, and its decision is %+v", truth.ID, c.Decision)
				}
			}
		}

		defer serve()()
		for _, s := range all {
			rig.Eventually(t, "the agent is done", func() bool { calls := s.Calls(); return len(calls) == 15 && calls[14].Outcome != simulator.Open })
		}
		interrupted := 0
		for _, truth := range r.Sim.Calls() {
			class, runs := call.RuleAllowed, 1
			if truth.Tool == release.Tool {
				class, runs = call.RuleDenied, 0
			}
			if c := r.Await(truth.ID, class, call.StateReconciled); c.Attempts[0].Outcome == "" {
				interrupted++
			}
			if len(truth.Confirmations) != 1 || truth.Runs != runs {
				t.Errorf("%s had %d confirmations and ran %d times", truth.ID, len(truth.Confirmations), truth.Runs)
			}
		}
		if exceptions := r.Exceptions(""); interrupted == 0 || len(exceptions) > 0 {
			t.Errorf("%d sends were cut off by a kill, and there are %d exceptions", interrupted, len(exceptions))
		}
		if err := process(t, r, "verify").Run(); err != nil {
			t.Errorf("verify, beside the running server: %v", err)
		}
	})
}
