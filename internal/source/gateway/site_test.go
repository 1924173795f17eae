package gateway_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/grant"
	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/simulator"
)

// credential is the system's own. TestMain puts it in HOLDPOINT_SYSTEM_QMS.
const credential = "the-systems-own-token"

// rules takes the system's URL, and then its further keys.
const rules = `version: 1
systems:
  - name: qms
    mcp: %s
    lookup: {tool: get_deviation, arguments: {deviation_id: id}}
    version: answer.version
    values: answer.fields
    %s
rules:
  - {name: read, tier: read, tools: ["mcp:qms/get_deviation"], then: allow, why: Changes nothing.}
  - {name: batch, tier: read, tools: ["mcp:qms/get_batch"], when: input.batch_id.startsWith("B-"), then: allow, why: Our own.}
  - {name: release, tier: reserved, tools: ["mcp:qms/release_batch"], then: deny, why: A person releases batches.}
  - {name: keys, tier: controlled, tools: ["*"], secrets: true, then: deny, why: No secret leaves.}
  - name: change
    tier: controlled
    tools: ["mcp:qms/update_deviation"]
    then: review
    why: Changes a controlled record.
    review: {approvers: [{role: qa}, {role: process-owner}]}
    record:
      system: qms
      id: input.deviation_id
      version: input.expected_version
      values: input.changes
      new_version: result.version
      audit_id: result.audit_id
`

const (
	update = "update_deviation"
	change = `{"deviation_id": "DEV-1", "expected_version": 7, "changes": {"status": "closed"}}`
	batch  = `{"batch_id": "B-1"}` // a rule allows this one, and so it needs a grant
	read   = `{"deviation_id": "DEV-1"}`
)

type options struct {
	rig.Options
	sessions bool          // the system speaks a protocol that has them
	keys     string        // of the system in the policy; the default is its token_env
	more     string        // further lines of the policy
	patience time.Duration // the default lets no slow machine fail a test
}

// site is a running server with its gateway, the example quality system, and a tap on all that reaches that.
type site struct {
	*rig.Rig
	t      *testing.T
	feed   *gatetest.Stage
	qms    *qms.System
	system *httptest.Server
	server *server.Server
	url    string // the system's, at the gateway
	token  string // a connector's

	mu       sync.Mutex
	face     http.Handler
	received []received
	onCall   map[string]http.HandlerFunc // by tool, what answers in place of the system
}

type received struct {
	header http.Header
	body   string
	tool   string // empty unless it is a tools/call
}

func start(t *testing.T, o options) *site {
	t.Helper()
	record := qms.Record{ID: "DEV-1", Version: 7, Fields: map[string]string{"status": "open", "severity": "minor"}}
	s := &site{t: t, qms: qms.New(record), onCall: map[string]http.HandlerFunc{}}
	s.system = httptest.NewServer(http.HandlerFunc(s.tap))
	t.Cleanup(s.system.Close)
	t.Cleanup(s.system.CloseClientConnections)
	o.Policy = fmt.Sprintf(rules, s.system.URL, cmp.Or(o.keys, "token_env: HOLDPOINT_SYSTEM_QMS")) + o.more
	s.Rig = rig.New(t, o.Options)
	s.server = s.serve(o.patience)
	s.Node, s.url = s.server.Node, s.server.GatewayURL+"/mcp/qms"
	s.face = s.qms.MCPHandler(credential, &grant.Checker{KeysURL: s.server.GatewayURL + grant.KeysPath, System: "qms"}, !o.sessions)
	s.feed = gatetest.On(t, s.Store, s.Gate)
	s.feed.Person("qa", "QA reviewer", "qa")
	s.feed.Person("owner", "Process owner", "process-owner")
	s.token = s.addToken("platform", service.Connector, "")
	return s
}

// serve starts a server on the site's store. On PostgreSQL, each further one is a replica.
func (s *site) serve(patience time.Duration) *server.Server {
	s.t.Helper()
	config := server.Config{Config: s.Config(), CallPatience: cmp.Or(patience, time.Minute)}
	config.Listen, config.GatewayListen = "127.0.0.1:0", "127.0.0.1:0"
	if s.server != nil {
		config.Store = storetest.Open(s.t, s.Options.Store)
	}
	ctx, cancel := context.WithCancel(context.Background())
	started, err := server.Start(ctx, config)
	if err != nil {
		cancel()
		s.t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- started.Run(ctx) }()
	s.t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		if err := <-done; err != nil {
			s.t.Error(err)
		}
	})
	return started
}

func (s *site) addToken(name, role, workflow string) string {
	s.t.Helper()
	grants := []service.RoleGrant{{Role: role, Workflow: workflow}}
	token, err := s.feed.Identity.Add(service.Account{User: name, Name: name, Token: true, Grants: grants})
	s.feed.Must(err)
	return token
}

func (s *site) tap(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var m mcpwire.Message
	var params mcpwire.CallParams
	if json.Unmarshal(body, &m) == nil && m.Method == mcpwire.CallTool {
		params, _ = mcpwire.ReadCallParams(m.Params)
	}
	s.mu.Lock()
	s.received = append(s.received, received{r.Header.Clone(), string(body), params.Name})
	handler := s.onCall[params.Name]
	if handler == nil {
		handler = s.face.ServeHTTP
	}
	s.mu.Unlock()
	handler(w, r)
}

// answer has a handler take the calls of a tool or, for the empty name, all that is no call.
func (s *site) answer(tool string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onCall[tool] = handler
}

// calls returns the requests that have reached the system for a tool.
func (s *site) calls(tool string) []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.received), func(r received) bool { return r.tool != tool })
}

func (s *site) reached(tool string, times int) {
	s.t.Helper()
	if got := len(s.calls(tool)); got != times {
		s.t.Errorf("%s reached the system %d times, and not %d", tool, got, times)
	}
}

// session starts one whose platform really calls the gateway.
func (s *site) session(permission string) *simulator.Session {
	return s.sessionAt(s.url, permission)
}

// byHand starts a session whose platform calls nothing, and goes on running its calls. The test plays the platform's client.
func (s *site) byHand(permission string) *simulator.Session {
	waits := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-r.Context().Done():
		case <-s.t.Context().Done():
		}
	}))
	s.t.Cleanup(waits.Close)
	return s.sessionAt(waits.URL+"/mcp/qms", permission)
}

func (s *site) sessionAt(url, permission string) *simulator.Session {
	agent := s.Sim.AddAgent(fmt.Sprintf(`{"name": "clerk", "mcp_servers": [{"type": "url", "name": "qms", "url": %q}],
		"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms",
		"default_config": {"permission_policy": {"type": %q}}}]}`, url, permission))
	return agent.Start(simulator.SessionOptions{
		MCPTokens: map[string]string{url: s.token}, Metadata: map[string]string{"started_by": "analyst", "site": "cork"},
	})
}

func attempt(session *simulator.Session, tool, input string) string {
	return session.Attempt(simulator.Call{Tool: "mcp:qms/" + tool, Input: input})[0]
}

func (s *site) await(id, what string, done func(*call.Call) bool) (c *call.Call) {
	s.t.Helper()
	rig.Eventually(s.t, id+" "+what, func() bool {
		c = s.Call(id)
		return done(c)
	})
	return c
}

// approve has both people sign.
func (s *site) approve(id string) {
	s.t.Helper()
	for _, user := range []string{"qa", "owner"} {
		c := s.await(id, "waits", func(c *call.Call) bool { return c.Waiting() && c.SeenVersion() != "" })
		s.feed.Must(gatetest.Sign(s.Gate, user, gatetest.Deciding(c, wire.Allow, "Checked against the record.")))
	}
}

// approved returns a change that is allowed, and that the platform is about to send.
func (s *site) approved() string {
	s.t.Helper()
	id := attempt(s.byHand("always_ask"), update, change)
	s.approve(id)
	s.await(id, "is confirmed", (*call.Call).Released)
	return id
}

// ended returns what the agent was told of a call that the platform has made, once Holdpoint has read that.
func (s *site) ended(id string) simulator.MCPRequest {
	s.t.Helper()
	s.await(id, "has a result", func(c *call.Call) bool { return len(c.Results) > 0 })
	truth := s.Sim.Truth(id)
	if len(truth.MCP.Requests) == 0 {
		s.t.Fatalf("the platform made no request: %+v", truth)
	}
	return truth.MCP.Requests[0]
}

func (s *site) dossier(id string) *dossier.Dossier {
	s.t.Helper()
	d, err := dossier.Of(s.t.Context(), s.Store.Reader, s.Call(id).Session, id)
	s.feed.Must(err)
	return d
}

// causes requires the exceptions to have these causes, and no others.
func (s *site) causes(want ...call.Cause) {
	s.t.Helper()
	var got []call.Cause
	var summaries []string
	for _, x := range s.Exceptions("") {
		got, summaries = append(got, x.Cause), append(summaries, x.Summary)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.t.Errorf("the exceptions are %v, and not %v: %q", got, want, summaries)
	}
}

// wholeLog returns the data and the bodies of all entries.
func (s *site) wholeLog() string {
	size, err := s.Store.Size(s.t.Context())
	s.feed.Must(err)
	var all strings.Builder
	for seq := range size {
		e, err := s.Store.Entry(s.t.Context(), seq)
		s.feed.Must(err)
		all.Write(e.Data)
		all.Write(e.Body)
	}
	return all.String()
}

// reply is the gateway's response.
type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// post sends a body as a client of 2025-11-25 would. headers has names and values by turns, and an empty value takes one away.
func (s *site) post(url, body string, headers ...string) reply {
	request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodPost, url, strings.NewReader(body))
	request.Header = http.Header{
		"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}, mcpwire.VersionHeader: {"2025-11-25"},
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
		if pair[1] == "" {
			request.Header.Del(pair[0])
		}
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{t: s.t, body: err.Error()}
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return reply{s.t, response.StatusCode, response.Header, string(answer)}
}

func toolCall(tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s}}`, tool, arguments)
}

func (s *site) call(tool, arguments string, headers ...string) reply {
	return s.post(s.url, toolCall(tool, arguments), headers...)
}

func (r reply) failed() bool { return strings.Contains(r.body, `"isError":true`) }

func (r reply) is(status int, words ...string) {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("the status is %d, and not %d: %.400s", r.status, status, r.body)
	}
	has(r.t, r.body, words...)
}

func (r reply) succeeds(words ...string) {
	r.t.Helper()
	r.is(http.StatusOK, append(words, `"result"`)...)
	if r.failed() {
		r.t.Errorf("the result is an error: %.400s", r.body)
	}
}

// fails requires a tool's result that is an error.
func (r reply) fails(words ...string) {
	r.t.Helper()
	r.is(http.StatusOK, append(words, `"isError":true`)...)
}

func has(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("there is no %q in: %.600s", word, text)
		}
	}
}

func lacks(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("there is %q in: %.600s", word, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// replyWith answers with a fixed status and body.
func replyWith(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// result answers the request of toolCall with a result that has the given structured content.
func result(content string) http.HandlerFunc {
	return answers(`"id":1,"result":{"content":[],"structuredContent":` + content + `}`)
}

// answers replies with a JSON-RPC message that has the given members.
func answers(members string) http.HandlerFunc {
	return replyWith(http.StatusOK, "application/json", `{"jsonrpc":"2.0",`+members+`}`)
}
