//go:build long && unix

package main

import (
	"syscall"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/simulator"
)

// freezeInWrite stops m while it has the log's head locked.
func freezeInWrite(t *testing.T, r *rig.Rig, m *member) {
	db := storetest.SQL(t, r.Options.Store)
	tx, err := db.Begin()
	if err == nil {
		_, err = tx.Exec(`SELECT FROM head FOR UPDATE`)
	}
	if err != nil {
		t.Fatal(err)
	}
	rig.Eventually(t, "the leader waits for the head", func() bool {
		return db.QueryRow(`SELECT FROM leases JOIN pg_stat_activity ON application_name = client
			WHERE name = 'sender' AND wait_event_type = 'Lock'`).Scan() == nil
	})
	m.signal(syscall.SIGSTOP)
	if err := tx.Rollback(); err != nil {
		t.Fatal(err)
	}
}

func TestAStandbyTakesOverUnderLoad(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*testing.T, *rig.Rig, *member){
		"stopped":           func(_ *testing.T, _ *rig.Rig, m *member) { m.signal(syscall.SIGTERM) },
		"killed":            func(_ *testing.T, _ *rig.Rig, m *member) { m.signal(syscall.SIGKILL) },
		"frozen":            func(_ *testing.T, _ *rig.Rig, m *member) { m.signal(syscall.SIGSTOP) },
		"frozen in a write": freezeInWrite,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, rig.Options{Store: storetest.Postgres(t)})
			first := startMember(t, r)
			second := startMember(t, r)
			first.await("replicas", 2)
			if first.metric("leader") != 1 || second.metric("leader") != 0 {
				t.Fatal("the first to start does not lead alone")
			}

			r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Chance: 0.3, Delay: 10 * time.Millisecond})
			search, release := simulator.Call{Tool: "mcp:qms/search"}, simulator.Call{Tool: "mcp:qms/release"}
			const rounds = 6
			load := func() (sessions []*simulator.Session) {
				for range 3 {
					s := r.Session()
					s.Play(simulator.Repeat(rounds, simulator.Attempt(search), simulator.Attempt(release, search)))
					sessions = append(sessions, s)
				}
				return sessions
			}
			finish := func(sessions []*simulator.Session) {
				for _, s := range sessions {
					rig.Eventually(t, "the agent is done", func() bool {
						calls := s.Calls()
						return len(calls) == 3*rounds && calls[len(calls)-1].Outcome != simulator.Open
					})
				}
			}
			sessions := load()
			rig.Eventually(t, "the leader is answering", func() bool { return r.Sim.Stats().Writes >= 8 })
			fail(t, r, first)
			failed := time.Now()
			second.await("leader", 1)
			led, probe := time.Since(failed), r.Session().Attempt(search)[0]
			rig.Eventually(t, "a new ask is answered", func() bool { return r.Sim.Truth(probe).Runs == 1 })
			t.Logf("the standby led after %s, and had answered a new session after %s",
				led.Round(time.Millisecond), time.Since(failed).Round(time.Millisecond))
			if led > 45*time.Second { // short of the database's own timeout
				t.Errorf("the takeover took %s", led)
			}
			finish(sessions)

			repeats := 0
			switch name {
			case "stopped":
				if err := first.wait(); err != nil {
					t.Errorf("a graceful stop gave %v", err)
				}
			case "frozen", "frozen in a write":
				repeats = 1 // it may have frozen between its last check and the network
				sessions = load()
				first.signal(syscall.SIGCONT)
				first.await("leader", 0)
				finish(sessions)
				second.signal(syscall.SIGTERM)
				first.await("leader", 1)
				finish(load())
			}
			for _, truth := range r.Sim.Calls() {
				class, result, runs := call.RuleAllowed, "allow", 1
				if truth.Tool == release.Tool {
					class, result, runs = call.RuleDenied, "deny", 0
				}
				r.Await(truth.ID, class, call.StateReconciled)
				for i, confirmation := range truth.Confirmations {
					if i > repeats || confirmation.Result != result || truth.Runs != runs {
						t.Errorf("%s had the confirmations %+v and ran %d times", truth.Tool, truth.Confirmations, truth.Runs)
					}
				}
			}
			for _, x := range r.Exceptions("") {
				t.Errorf("there is an exception: %s", x.Summary)
			}
		})
	}
}
