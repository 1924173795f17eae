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
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// member is a running holdpoint serve. Each line of its log must be JSON.
type member struct {
	*exec.Cmd
	t            *testing.T
	url, monitor string
	proxy        string // empty if it is off
	wait         func() error
}

func startMember(t *testing.T, r *rig.Rig, args ...string) *member {
	t.Helper()
	rules := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(rules, []byte(rig.Policy), 0o600); err != nil {
		t.Fatal(err)
	}
	m := &member{t: t, Cmd: process(t, r, append([]string{
		"serve", "--policy", rules, "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0",
		"--reads-per-minute", "100000", "--log-format", "json",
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
				URL   string `json:"url"`
				Proxy string `json:"proxy"`
			}
			if err := json.Unmarshal(lines.Bytes(), &record); err != nil {
				t.Errorf("the log has a line that is not JSON: %s", lines.Text())
			} else if record.URL != "" {
				urls <- record.URL
			} else if record.Proxy != "" { // which is logged between the two URLs
				m.proxy = record.Proxy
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

// metric returns a series, or -1 if it is not there.
func (m *member) metric(name string) float64 {
	_, text := m.request(http.MethodGet, m.monitor+"/metrics", "", "")
	found := regexp.MustCompile(`(?m)^holdpoint_` + regexp.QuoteMeta(name) + ` (.+)$`).FindStringSubmatch(text)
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

func (m *member) awaitReadiness(status int) {
	m.t.Helper()
	rig.Eventually(m.t, "/readyz gives "+http.StatusText(status), func() bool {
		time.Sleep(50 * time.Millisecond)
		return m.status(m.url+"/readyz") == status
	})
}

func (m *member) stopsCleanly() {
	m.t.Helper()
	began := time.Now()
	m.signal(syscall.SIGTERM)
	defer time.AfterFunc(25*time.Second, func() { _ = m.Process.Kill() }).Stop() // short of a wait for a lock
	if err := m.wait(); err != nil {
		m.t.Errorf("after SIGTERM it ended with %v", err)
	}
	m.t.Logf("stopped after %s", time.Since(began).Round(100*time.Millisecond))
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
	_, public := m.request(http.MethodGet, m.url+"/metrics", "", "")
	if strings.Contains(text, "secret") || strings.Contains(public, "holdpoint_leader") {
		t.Error("the metrics hold an agent's text, or are on the public address")
	}
	manual, err := os.ReadFile("../../docs/reference/operation.md")
	for _, found := range regexp.MustCompile(`(?m)^holdpoint_(\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(string(manual), "`"+found[1]+"`") {
			t.Errorf("the manual lacks %s: %v", found[0], err)
		}
	}
	alerts, err := os.ReadFile("../../deploy/alerts.yaml")
	for _, name := range regexp.MustCompile(`holdpoint_\w+`).FindAllString(string(alerts), -1) {
		if !strings.Contains(text, "# TYPE "+name+" ") {
			t.Errorf("an alert needs %s, which is not served", name)
		}
	}
	if allowed := m.metric(`decisions_total{by="rule",result="allow"}`); allowed != 1 || err != nil {
		t.Errorf("the counter has %v allows by rule: %v", allowed, err)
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
		claim := fmt.Sprintf(`{"session_id": %q, "call_id": %q, "wait_seconds": 25}`, s.ID, id)
		status, _ := standby.request(http.MethodPost, standby.url+"/api/v1/executions", token, claim)
		answered <- status
	}()
	r.Await(id, call.Pending, call.StatePending)
	rig.Eventually(t, "the claim is on record", func() bool { return r.Call(id).Claim != nil })
	standby.signal(syscall.SIGTERM)
	if status, err := <-answered, standby.wait(); status != http.StatusAccepted || err != nil {
		t.Errorf("the claim got %d, and the server ended with %v", status, err)
	}
}

// lowerRevision leaves the store as another release's rebuild would: with another revision, and an entry
// that moves the head.
func lowerRevision(t *testing.T, r *rig.Rig) {
	db := storetest.SQL(t, r.Options.Store)
	add := func(n int) {
		if _, err := db.Exec(`UPDATE revision SET indexes = indexes + $1`, n); err != nil {
			t.Fatal(err)
		}
	}
	rig.Eventually(t, "the rebuild is logged", func() bool {
		// A writer checks the revision only when another has moved the head, so ours checks it first.
		if err := r.Store.Update(func(*store.Tx) error { return nil }); err != nil {
			t.Fatal(err)
		}
		add(-1)
		err := r.Store.Update(func(tx *store.Tx) error {
			tx.Append(store.Record{Kind: service.KindReindex, Data: struct{}{}})
			return nil
		})
		if err != nil { // the server wrote in between
			add(1)
		}
		return err == nil
	})
}

func TestIndexesAreNotRebuiltUnderAServer(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		t.Parallel()
		r := rig.New(t, rig.Options{Store: config})
		m := startMember(t, r)
		lowerRevision(t, r)
		before, _ := r.Store.Size(t.Context())
		id := r.Session().Attempt(simulator.Call{Tool: "mcp:qms/search"})[0]

		// To a command, the server is now of an earlier release.
		list := process(t, r, "user", "list")
		list.Stderr = nil
		if said, err := list.CombinedOutput(); err == nil || !strings.Contains(string(said), "an earlier release is running") {
			t.Errorf("the command gave %v: %s", err, said)
		}
		m.awaitReadiness(http.StatusServiceUnavailable)
		if after, _ := r.Store.Size(t.Context()); after > before || r.Sim.Truth(id).Runs > 0 {
			t.Errorf("the server went on from %d entries to %d", before, after)
		}
		m.stopsCleanly()
		startMember(t, r)
		rig.Eventually(t, "the ask is answered", func() bool { return r.Sim.Truth(id).Runs == 1 })
	})
}

func TestStatusShowsAShutdownAtOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	status := func(want string) {
		t.Helper()
		if said, err := process(t, r, "status").Output(); err != nil || !strings.Contains(string(said), want) {
			t.Errorf("status gave %v:\n%s", err, said)
		}
	}
	m := startMember(t, r)
	status("Holdpoint is in control.")
	m.stopsCleanly()
	status("the watcher is not running")
}
