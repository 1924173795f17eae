package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// BenchmarkGateway runs serve, and a bare reverse proxy with a synced append, as processes. The simulator
// makes each call, and a stopwatch before the gateway times it. docs/maintainers/performance.md has the figures.
func BenchmarkGateway(b *testing.B) {
	install(b)
	for _, open := range []int{0, 10_000} {
		for j, config := range []func(testing.TB) store.Config{storetest.SQLite, storetest.Postgres} {
			b.Run(fmt.Sprintf("%d-open/%s", open, []string{"sqlite", "postgres"}[j]), func(b *testing.B) {
				for b.Loop() {
					gatewayedCalls(b, config(b), open)
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

const gatewayRules = `version: 1
systems: [{name: qms, mcp: %q}]
rules:
  - {name: read, tier: read, tools: ["mcp:qms/search"], then: allow, why: Changes nothing.}
  - {name: draft, tier: draft, tools: ["mcp:qms/save_draft"], when: has(input.text), then: allow, why: Only a draft.}
`

// startEcho serves two tools with the official SDK. Each answers with its arguments.
func startEcho(b *testing.B) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "qms"}, nil)
	for _, name := range []string{"search", "save_draft"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}},
			func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(r.Params.Arguments)}}}, nil
			})
	}
	options := &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}
	system := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options))
	b.Cleanup(system.Close)
	return system.URL
}

// timedAgent is an agent whose calls of tools pass a stopwatch. Its sessions take turns, so that each makes a call every few seconds.
type timedAgent struct {
	*workspace
	url, token string
	took       chan time.Duration
	turns      []*simulator.Session
}

func (w *workspace) timedAt(address, token, permission string) *timedAgent {
	s := &timedAgent{workspace: w, token: token, took: make(chan time.Duration, 1)}
	stopwatch := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		request, _ := http.NewRequest(in.Method, "http://"+address+in.URL.Path, bytes.NewReader(body))
		request.Header = in.Header
		began := time.Now()
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			panic(err)
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		if bytes.Contains(body, []byte(`"tools/call"`)) {
			s.took <- time.Since(began)
		}
		maps.Copy(out.Header(), response.Header)
		out.WriteHeader(response.StatusCode)
		_, _ = out.Write(answer)
	}))
	w.b.Cleanup(stopwatch.Close)
	s.url = stopwatch.URL + "/mcp/qms"
	agent := w.AddAgent(fmt.Sprintf(`{"mcp_servers": [{"type": "url", "name": "qms", "url": %q}], "tools": [{"type": "mcp_toolset",
		"mcp_server_name": "qms", "default_config": {"permission_policy": {"type": %q}},
		"configs": [{"name": "search", "permission_policy": {"type": "always_allow"}}]}]}`, s.url, permission))
	for range 50 {
		s.turns = append(s.turns, agent.Start(simulator.SessionOptions{MCPTokens: map[string]string{s.url: token}}))
	}
	time.Sleep(3 * time.Second) // in which they are found
	for range s.turns {
		s.call("save_draft", `{"text": "A first call, which connects."}`)
	}
	return s
}

func (a *timedAgent) call(tool, input string) (store.CallKey, time.Duration) {
	session := a.turns[0]
	a.turns = append(a.turns[1:], session)
	id := session.Attempt(simulator.Call{Tool: "mcp:qms/" + tool, Input: input})[0]
	took := <-a.took
	time.Sleep(rest)
	a.await(func() bool { return a.Truth(id).Runs > 0 })
	if answer := a.Truth(id).MCP.Requests[0]; answer.IsError {
		a.b.Fatalf("the call failed: %+v", answer)
	}
	return store.CallKey{Session: session.ID, ID: id}, took
}

// request sends what the platform would for a call of search, with no event on any stream.
func (a *timedAgent) request(input string) time.Duration {
	body := `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "search", "arguments": ` + input + `}}`
	request, err := http.NewRequest(http.MethodPost, a.url, strings.NewReader(body))
	a.must(err)
	request.Header = http.Header{
		"Authorization": {"Bearer " + a.token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	response, err := http.DefaultClient.Do(request)
	a.must(err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); !bytes.Contains(answer, []byte("No deviation.")) {
		a.b.Fatalf("the request got %s", answer)
	}
	time.Sleep(rest)
	return <-a.took
}

// grantedCall also returns how long its read of history took: from the platform's receipt of that request to the grant's write.
func (a *timedAgent) grantedCall(input string, s *store.Store) (took, read time.Duration) {
	began := make(chan time.Time, 1)
	defer a.Inject(simulator.RequestFault{
		Route: simulator.RouteHistory, Session: a.turns[0].ID, Times: 1, Before: func() { began <- time.Now() },
	})()
	key, took := a.call("save_draft", input)
	c, err := s.Call(a.b.Context(), key.Session, key.ID)
	a.must(err)
	return took, c.Grant.Time.Sub(<-began)
}

// leaveOpen has sessions of 25 calls each wait for a person. There are few enough for all to be streamed.
func (w *workspace) leaveOpen(calls int, s *store.Store) {
	for i := range calls / 25 {
		asks := make([]simulator.Call, 25)
		for j := range asks {
			asks[j] = simulator.Call{Tool: "mcp:qms/save_draft", Input: fmt.Sprintf(`{"title": "Draft %d-%d"}`, i, j)}
		}
		w.agent.Start(simulator.SessionOptions{}).Attempt(asks...)
	}
	w.await(func() bool {
		time.Sleep(200 * time.Millisecond)
		_, waiting, err := s.Queue(w.b.Context(), store.Page{Limit: 1})
		w.must(err)
		return waiting == calls
	})
}

func gatewayedCalls(b *testing.B, config store.Config, open int) {
	system, gated, bare, s := startEcho(b), newWorkspace(b, 0), newWorkspace(b, 0), storetest.Open(b, config)
	grants := []service.RoleGrant{{Role: service.Connector}}
	token, err := identity.New(s).Add(service.Account{User: "platform", Name: "platform", Token: true, Grants: grants})
	gated.must(err)
	rules := filepath.Join(b.TempDir(), "policy.yaml")
	gated.must(os.WriteFile(rules, fmt.Appendf(nil, gatewayRules, system), 0o600))
	address, await := gated.listenAt()
	gated.start("holdpoint", "serve", "--data", config.Dir, "--database", config.Database, "--policy", rules,
		"--listen", "127.0.0.1:0", "--gateway-listen", address, "--reads-per-minute", strconv.Itoa(unpaced))
	await()
	gated.leaveOpen(open, s)
	ours := gated.timedAt(address, token, "always_ask")
	address, await = bare.listenAt()
	bare.start("bare-gateway", address, system, filepath.Join(b.TempDir(), "floor.log"))
	await()
	floor := bare.timedAt(address, "any", "always_allow")

	for _, size := range []int{1, 200} {
		times := map[string][]time.Duration{}
		add := func(name string, took time.Duration) { times[name] = append(times[name], took) }
		input := func(i int) string {
			return fmt.Sprintf(`{"n": %d, "text": %q}`, i, strings.Repeat("No deviation. ", size*1000/14))
		}
		const rounds = 100
		for i := range rounds {
			_, took := floor.call("search", input(i))
			add("bare", took)
			_, took = ours.call("search", input(i))
			add("outright", took)
			add("alone-bare", floor.request(input(i)))
			add("alone", ours.request(input(i)))
		}
		for i := range rounds {
			_, took := floor.call("save_draft", input(i))
			add("bare", took)
			took, read := ours.grantedCall(input(i), s)
			add("granted", took-read)
			add("read", read)
		}
		for name, all := range times {
			b.ReportMetric(1e6*percentile(all, 50), fmt.Sprintf("%dkB-%s-µs", size, name))
		}
	}
}
