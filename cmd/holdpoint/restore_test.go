package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// site is a store, and the processes that run on it against one simulator.
type site struct {
	terminal
	sim    *simulator.Simulator
	config store.Config
	store  *store.Store // nil until serve
	url    string
}

// elsewhere returns a site that shares only the working folder and the simulator.
func (s *site) elsewhere(config store.Config) *site {
	env := append(s.sim.Env(), "HOLDPOINT_DATA="+config.Dir, "HOLDPOINT_DATABASE="+config.Database)
	return &site{terminal: terminal{t: s.t, home: s.home, env: env}, sim: s.sim, config: config}
}

// serve returns once a new process has taken over.
func (s *site) serve() (kill func()) {
	s.store = storetest.Open(s.t, s.config)
	size, _ := s.store.Size(s.t.Context())
	before, _ := server.LastURL(s.t.Context(), s.store)
	cmd := s.command(s.t.Context(), "serve", "--policy", "policy.yaml", "--listen", "127.0.0.1:0", "--reads-per-minute", "100000")
	if cmd.Stderr = s.t.Output(); cmd.Start() != nil {
		s.t.Fatal("serve did not start")
	}
	kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	s.t.Cleanup(kill)
	rig.Eventually(s.t, "the server is up", func() bool {
		s.url, _ = server.LastURL(s.t.Context(), s.store)
		state, err := s.store.Service(s.t.Context())
		return err == nil && state.SenderEntry >= size && s.url != before
	})
	return kill
}

// attempt has a new session make a call.
func (s *site) attempt(tool string) simulator.Truth {
	return s.sim.Truth(s.sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{}).Attempt(simulator.Call{Tool: tool})[0])
}

func (s *site) await(c simulator.Truth, what string, done func(*call.Call) bool) {
	s.t.Helper()
	rig.Eventually(s.t, c.Tool+" "+what, func() bool {
		held, err := s.store.Call(s.t.Context(), c.Session, c.ID)
		return err == nil && done(held)
	})
}

func (s *site) claim(token string, c simulator.Truth, wait, want int) {
	s.t.Helper()
	body := fmt.Sprintf(`{"session_id": %q, "call_id": %q, "wait_seconds": %d}`, c.Session, c.ID, wait)
	request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.url+"/api/v1/executions", strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != want {
		s.t.Fatalf("the claim of %s got %d, want %d: %s", c.Tool, response.StatusCode, want, answer)
	}
}

// Between them, the two runs go from each database to each.
func TestRestoreRepeatsNoExecutionAndAMoveHoldsNothingBack(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		t.Parallel()
		same, other := storetest.SQLite, storetest.Postgres
		if config.Database != "" {
			same, other = other, same
		}
		sim := simulator.Start(simulator.Options{Unlimited: true})
		t.Cleanup(sim.Close)
		old := (&site{terminal: terminal{t: t, home: t.TempDir()}, sim: sim}).elsewhere(config)
		rules := bytes.Replace([]byte(rig.Policy), []byte("custom:ship"), []byte("custom:*"), 1)
		if os.WriteFile(filepath.Join(old.home, "policy.yaml"), rules, 0o600) != nil ||
			os.Mkdir(filepath.Join(old.home, "held"), 0o700) != nil {
			t.Fatal("the working folder cannot be written")
		}
		old.run(0, "", "token", "add", "monitor", "--role", "auditor").has("Began a new store")
		token := strings.TrimSpace(old.run(0, "", "token", "add", "worker", "--role", "executor").text)
		kill := old.serve()
		early, seen, confirmed := old.attempt("custom:chart"), old.attempt("custom:chart"), old.attempt("custom:ship")
		old.claim(token, early, 50, http.StatusCreated)
		old.await(seen, "is on record", func(c *call.Call) bool { return c.Listed != 0 })
		old.await(confirmed, "is confirmed", func(c *call.Call) bool { return c.EffectiveConfirmation() != nil })
		old.run(0, "", "checkpoint", "--dir", "held")
		old.run(1, "", "backup", "--out", "night.backup", "--move").has("stop it before a move")
		old.run(0, "", "backup", "--out", "night.backup").has("verifies", "has the signing key")
		info, err := os.Stat(filepath.Join(old.home, "night.backup"))
		if err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Fatalf("the backup is %v, %v", info, err)
		}

		// All of this is lost. No worker gets to send its result.
		unseen, unseenAsk := old.attempt("custom:chart"), old.attempt("custom:ship")
		for _, c := range []simulator.Truth{seen, confirmed, unseen, unseenAsk} {
			old.claim(token, c, 50, http.StatusCreated)
		}
		old.run(0, "", "checkpoint", "--dir", "held")
		kill()
		meanwhile := old.attempt("mcp:qms/search")

		next := old.elsewhere(same(t))
		said := next.run(0, "", "restore", "night.backup", "--checkpoint", "held")
		said.has("verifies", "Entries lost: at least", "--accept-restore", "worker", "executor")
		accept := strings.Fields(regexp.MustCompile(`--accept-restore \w+`).FindString(said.text))
		kill = next.serve()
		next.claim(token, early, 0, http.StatusConflict)
		next.claim(token, confirmed, 0, http.StatusForbidden)
		for _, c := range []simulator.Truth{seen, unseen, unseenAsk, meanwhile} {
			if c.ID != meanwhile.ID {
				next.claim(token, c, 0, http.StatusAccepted)
			}
			next.await(c, "waits for a person", func(c *call.Call) bool {
				return c.Waiting() && strings.Contains(c.Verdict.Held, "backup")
			})
		}
		next.await(confirmed, "has an exception", func(c *call.Call) bool { return len(c.Raised) > 0 })
		next.run(0, "", "key", "rotate")
		fresh := next.attempt("custom:ship")
		next.claim(token, fresh, 50, http.StatusCreated)
		next.run(1, "", "verify", "--checkpoint", "held").has("was restored from a backup", accept[1])
		kill()

		next.run(0, "", "backup", "--out", "move.backup", "--move").has("closed")
		next.run(1, "", "checkpoint").has("closed by backup --move")
		duringMove := next.attempt("custom:ship")
		last := old.elsewhere(other(t))
		last.run(0, "", "restore", "move.backup", "--move", "--checkpoint", "held").has("nothing was lost")
		last.serve()
		last.claim(token, duringMove, 50, http.StatusCreated)
		last.claim(token, fresh, 0, http.StatusConflict)
		last.claim(token, unseen, 0, http.StatusAccepted)
		last.run(0, "", "verify", "--checkpoint", "held", accept[0], accept[1]).
			has("rotated", "restored", "moved", "Warning", "matches 1 held checkpoint")

		for _, c := range sim.Calls() {
			if want := strings.Count(c.Tool, "ship"); len(c.Confirmations) != want || c.Runs != 0 {
				t.Errorf("%s had %d confirmations, want %d, and ran %d times", c.Tool, len(c.Confirmations), want, c.Runs)
			}
		}
	})
}
