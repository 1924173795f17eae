//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/simulator"
)

// member is a running holdpoint serve. Each line of its log must be JSON.
type member struct {
	*exec.Cmd
	t            *testing.T
	url, monitor string
	wait         func() error
}

func startMember(t *testing.T, r *rig.Rig, args ...string) *member {
	t.Helper()
	rules := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(rules, []byte(rig.Policy), 0o600); err != nil {
		t.Fatal(err)
	}
	m := &member{t: t, Cmd: process(t, r, append([]string{
		"serve", "--policy", rules, "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", "--reads-per-minute", "100000", "--log-format", "json",
	}, args...)...)}
	m.Stderr = nil
	log, err := m.StderrPipe()
	if err == nil {
		err = m.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	urls := make(chan string, 2)
	go func() {
		defer close(urls)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			fmt.Fprintln(t.Output(), m.Process.Pid, lines.Text())
			var record struct {
				URL string `json:"url"`
			}
			if err := json.Unmarshal(lines.Bytes(), &record); err != nil {
				t.Errorf("the log has a line that is not JSON: %s", lines.Text())
			} else if record.URL != "" {
				urls <- record.URL
			}
		}
	}()
	m.wait = sync.OnceValue(func() error {
		for range urls {
			continue // until the log ends
		}
		return m.Wait()
	})
	t.Cleanup(func() { _, _ = m.Process.Kill(), m.wait() })
	if m.url, m.monitor = <-urls, strings.TrimSuffix(<-urls, "/metrics"); m.monitor == "" {
		t.Fatal("the server did not start")
	}
	return m
}

func (m *member) signal(s syscall.Signal) {
	m.t.Helper()
	if err := m.Process.Signal(s); err != nil {
		m.t.Fatal(err)
	}
}

// request returns the status and the body, or 0 and the error.
func (m *member) request(method, url, token, body string) (int, string) {
	request, _ := http.NewRequestWithContext(m.t.Context(), method, url, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (m *member) status(url string) int {
	status, _ := m.request(http.MethodGet, url, "", "")
	return status
}

// metric returns a gauge, or -1 if it is not there.
func (m *member) metric(name string) float64 {
	_, text := m.request(http.MethodGet, m.monitor+"/metrics", "", "")
	found := regexp.MustCompile(`(?m)^holdpoint_` + name + ` (.+)$`).FindStringSubmatch(text)
	if found == nil {
		return -1
	}
	value, _ := strconv.ParseFloat(found[1], 64)
	return value
}

func (m *member) await(name string, value float64) {
	m.t.Helper()
	rig.Eventually(m.t, fmt.Sprint(name, " is ", value), func() bool {
		time.Sleep(20 * time.Millisecond)
		return m.metric(name) == value
	})
}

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
		return db.QueryRow(`SELECT FROM leases JOIN pg_stat_activity ON application_name = client WHERE name = 'sender' AND wait_event_type = 'Lock'`).Scan() == nil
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
			t.Logf("the standby led after %s, and had answered a new session after %s", led.Round(time.Millisecond), time.Since(failed).Round(time.Millisecond))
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

func TestAnOperatorSeesTheQueueAnOutageAndAShutdown(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	m := startMember(t, r, "--shutdown-delay", "1h")
	r.Session().Attempt(simulator.Call{Tool: "mcp:qms/secret_tool", Input: `{"lot":"secret_input"}`})
	m.await("pending_calls", 1)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Status: 503})
	r.Session().Attempt(simulator.Call{Tool: "mcp:qms/search"})
	m.await("outbox_depth", 1)
	r.Sim.Inject(simulator.RequestFault{Status: 503})
	m.await("platform_up", 0)
	for _, name := range []string{"oldest_pending_age_seconds", "oldest_outbox_age_seconds", "reads_used", "store_up", "replicas"} {
		if value := m.metric(name); value <= 0 {
			t.Errorf("%s is %v", name, value)
		}
	}
	_, text := m.request(http.MethodGet, m.monitor+"/metrics", "", "")
	if _, public := m.request(http.MethodGet, m.url+"/metrics", "", ""); strings.Contains(text, "secret") || strings.Contains(public, "holdpoint_leader") {
		t.Error("the metrics hold an agent's text, or are on the public address")
	}
	manual, err := os.ReadFile("../../docs/reference/operation.md")
	for _, found := range regexp.MustCompile(`(?m)^holdpoint_(\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(string(manual), "`"+found[1]+"`") {
			t.Errorf("the manual lacks %s: %v", found[0], err)
		}
	}
	if status := m.status(m.url + "/readyz"); status != http.StatusOK {
		t.Errorf("during an outage of the platform, /readyz gives %d", status)
	}

	m.signal(syscall.SIGTERM)
	rig.Eventually(t, "it is unready", func() bool { return m.status(m.url+"/readyz") == http.StatusServiceUnavailable })
	if m.status(m.url+"/healthz") != http.StatusOK || m.status(m.monitor+"/livez") != http.StatusOK {
		t.Error("it stopped serving before the delay had passed")
	}
}

func TestShutdownAnswersAClaimThatWaits(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Store: storetest.Postgres(t)})
	token, err := identity.New(r.Store).AddToken("worker", "executor")
	if err != nil {
		t.Fatal(err)
	}
	startMember(t, r)
	standby, s := startMember(t, r), r.Session()
	id := s.Attempt(simulator.Call{Tool: "custom:chart"})[0]
	answered := make(chan int, 1)
	go func() {
		status, _ := standby.request(http.MethodPost, standby.url+"/api/v1/executions", token, fmt.Sprintf(`{"session_id": %q, "call_id": %q, "wait_seconds": 25}`, s.ID, id))
		answered <- status
	}()
	r.Await(id, call.Pending, call.StatePending)
	rig.Eventually(t, "the claim is on record", func() bool { return r.Call(id).Claim != nil })
	standby.signal(syscall.SIGTERM)
	if status, err := <-answered, standby.wait(); status != http.StatusAccepted || err != nil {
		t.Errorf("the claim got %d, and the server ended with %v", status, err)
	}
}
