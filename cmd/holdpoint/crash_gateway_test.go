//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestAKillBetweenGrantAndReplyCausesOneWrite(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		t.Parallel()
		var writes, skipped atomic.Int64
		system := neverReplying(t, func(r *http.Request) {
			if r.Header.Get("Idempotency-Key") != "" {
				writes.Add(1)
			}
		})
		const rules = `{version: 1, systems: [{name: erp, mcp: %q}],
  rules: [{name: post, tier: draft, tools: ["mcp:erp/post"], when: input.lot > 0, then: allow, why: Its condition makes it need a claim.}]}`
		config.Now = func() time.Time { return time.Now().Add(time.Duration(skipped.Load())) }
		r := rig.New(t, rig.Options{Store: config, Policy: fmt.Sprintf(rules, system)})
		token := need(identity.New(r.Store).AddToken("platform", service.Connector))

		// The platform's own request goes nowhere, so the call stays open while the test sends it.
		const agent = `{"name": "clerk", "mcp_servers": [{"type": "url", "name": "erp", "url": %q}],
			"tools": [{"type": "mcp_toolset", "mcp_server_name": "erp"}]}`
		session := r.Sim.AddAgent(fmt.Sprintf(agent, neverReplying(t, func(*http.Request) {})+"/mcp/erp")).Start(simulator.SessionOptions{})
		server, url := serveGateway(t, r)
		id := session.Attempt(simulator.Call{Tool: "mcp:erp/post", Input: `{"lot": 7}`})[0]
		rig.Eventually(t, "the call is allowed", func() bool { return r.Call(id).Allowed() && r.Call(id).Released() })

		answered := make(chan string, 1)
		go func() { answered <- postLot(t, url, token) }()
		rig.Eventually(t, "the system has the call", func() bool { return writes.Load() > 0 })
		_, _ = server.Process.Kill(), server.Wait()
		if answer := <-answered; answer != "" {
			t.Fatalf("the server answered before it was killed: %s", answer)
		}

		server, url = serveGateway(t, r)
		if answer := postLot(t, url, token); !strings.Contains(answer, "is not run twice") {
			t.Errorf("the second request got %q", answer)
		}
		_, _ = server.Process.Kill(), server.Wait()

		// The command has no clock to set, so an engine in this process sees the report fall overdue.
		skipped.Store(int64(call.ReportWithin))
		r.Start()
		r.AwaitException(call.CauseOutcomeUnknown)
		outcome := need(dossier.Of(t.Context(), r.Store.Reader, session.ID, id)).Outcome
		if writes.Load() != 1 || outcome != dossier.OutcomeUnknown {
			t.Errorf("the system had %d writes, and the outcome is %s", writes.Load(), outcome)
		}
	})
}

// neverReplying returns the URL of a server that takes each request, and holds it until its client leaves.
func neverReplying(t *testing.T, take func(*http.Request)) string {
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		take(r)
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(s.Close)
	return s.URL
}

// serveGateway starts holdpoint serve under the rig's policy, and returns the gateway's URL too.
func serveGateway(t *testing.T, r *rig.Rig) (*exec.Cmd, string) {
	t.Helper()
	rules := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(rules, []byte(r.Policy), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := process(t, r, "serve", "--policy", rules, "--listen", "127.0.0.1:0", "--gateway-listen", "127.0.0.1:0")
	cmd.Stderr = nil
	log := need(cmd.StderrPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(log); lines.Scan(); {
		t.Log(lines.Text())
		if _, url, found := strings.Cut(lines.Text(), " gateway="); found {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return cmd, url
		}
	}
	t.Fatal("the server did not start")
	return nil, ""
}

// postLot sends the call's request, and returns the answer. That is empty if there is none.
func postLot(t *testing.T, gateway, token string) string {
	const body = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "post", "arguments": {"lot": 7}}}`
	request := need(http.NewRequestWithContext(t.Context(), http.MethodPost, gateway+"/mcp/erp", strings.NewReader(body)))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}
