package proxy_test

import (
	"bytes"
	"cmp"
	"database/sql"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/proxy"
	"github.com/holdpoint/holdpoint/simulator"
)

const rules = `
rules:
  - {name: look, tier: read, tools: [read, glob, grep, "mcp:qms/search", "custom:chart"], then: allow, why: Changes nothing.}
  - {name: listing, tier: read, tools: [bash], commands: [ls], then: allow, why: Changes nothing.}
  - {name: update, tier: controlled, tools: ["mcp:qms/update", "custom:ship"], then: review, why: Changes a record.}
  - {name: release, tier: reserved, tools: ["mcp:qms/release", "custom:sign"], then: deny, why: A person does this.}
  - {name: no-web, tier: controlled, tools: [web_fetch], then: deny, why: Nothing leaves.}
`

// plain has no workflows, and labs has two that go by metadata.
const (
	plain = "version: 1" + rules
	labs  = `version: 1
workflows:
  - {name: cork, metadata: {site: cork}}
  - {name: basel, metadata: {site: basel}}` + rules
)

// onDefaults is an agent whose every tool runs unasked.
const onDefaults = `{"name": "clerk", "model": "claude-opus-5-5",
	"mcp_servers": [{"type": "url", "name": "qms", "url": "https://qms.example"}],
	"tools": [{"type": "agent_toolset_20260401"},
	{"type": "mcp_toolset", "mcp_server_name": "qms", "default_config": {"permission_policy": {"type": "always_allow"}}},
	{"type": "custom", "name": "ship", "description": "Ships", "input_schema": {"type": "object", "properties": {"Lot": {}}}},
	{"type": "custom", "name": "sign", "description": "Signs", "input_schema": {"type": "object"}},
	{"type": "custom", "name": "chart", "description": "Draws", "input_schema": {"type": "object"}}]}`

// asksAlways is an agent that needs no override.
const asksAlways = `{"name": "careful", "model": "claude-opus-5-5",
	"tools": [{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}]}`

const hello = `{"events":[{"type":"user.message","content":[{"type":"text","text":"Go on."}]}]}`

// site is a running node with its proxy, and a tap on all that the proxy sends the simulator.
type site struct {
	*rig.Rig
	t      testing.TB
	feed   *gatetest.Stage
	people *identity.Service
	proxy  *proxy.Proxy
	url    string
	db     *sql.DB

	mu       sync.Mutex
	sent     []sentRequest
	upstream http.HandlerFunc // answers in place of the simulator, unless it is nil
}

type sentRequest struct {
	method, target string
	header         http.Header
	body           string
}

func start(t testing.TB, options rig.Options) *site {
	t.Helper()
	s := &site{Rig: rig.Start(t, options), t: t}
	s.feed, s.people = gatetest.On(t, s.Store, s.Gate), identity.New(s.Store)
	s.db = storetest.SQL(t, s.Options.Store)
	tap := httptest.NewServer(http.HandlerFunc(s.tap))
	t.Cleanup(tap.Close)
	s.proxy = proxy.New(proxy.Config{
		Store: s.Store.Reader, Gate: s.Gate, Identity: s.people, Watcher: s.Watcher, Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Platform: platform.New(append(s.Sim.ClientOptions(), option.WithBaseURL(tap.URL))...),
	})
	front := httptest.NewServer(s.proxy)
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
		s.proxy.Wait()
	})
	s.url = front.URL
	return s
}

func (s *site) tap(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	upstream := s.upstream
	s.mu.Unlock()
	var body []byte
	if upstream == nil {
		upstream = s.Sim.ServeHTTP
		body, _ = io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	s.mu.Lock()
	s.sent = append(s.sent, sentRequest{r.Method, r.URL.RequestURI(), r.Header.Clone(), string(body)})
	s.mu.Unlock()
	upstream(w, r)
}

func (s *site) answerWith(upstream http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.upstream = upstream
}

// takeSent returns what the proxy has sent since the last call.
func (s *site) takeSent() (sent []sentRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sent, s.sent = s.sent, nil
	return sent
}

func (s *site) takeWrites() (writes []sentRequest) {
	for _, r := range s.takeSent() {
		if r.method != http.MethodGet {
			writes = append(writes, r)
		}
	}
	return writes
}

func (s *site) session(id string) *call.Session {
	s.t.Helper()
	session, err := s.Store.Session(s.t.Context(), id)
	s.feed.Must(err)
	return session
}

// logged returns the data of the service's entries of a kind, latest first.
func logged[T any](s *site, kind string) (all []T) {
	s.t.Helper()
	entries, err := s.Store.ServiceEntries(s.t.Context(), kind, 10_000)
	s.feed.Must(err)
	for _, e := range entries {
		all = append(all, fold.Read[T](e.Data))
	}
	return all
}

func (s *site) state() *service.State {
	s.t.Helper()
	state, err := s.Store.Service(s.t.Context())
	s.feed.Must(err)
	return state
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

// app is an application, with the headers that it sends.
type app struct {
	*site
	header http.Header
}

func (s *site) app(name, workflow string) app {
	s.t.Helper()
	grants := []service.RoleGrant{{Role: service.Application, Workflow: workflow}}
	token, err := s.people.Add(service.Account{User: name, Name: name, Token: true, Grants: grants})
	s.feed.Must(err)
	return app{s, http.Header{"X-Api-Key": {token}, "Anthropic-Beta": {"managed-agents-2026-04-01"}}}
}

func (a app) with(name, value string) app {
	a.header = a.header.Clone()
	a.header.Set(name, value)
	return a
}

func (a app) actingFor(requester string) app { return a.with("Holdpoint-Requester", requester) }

type answer struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

func (a app) open(method, target string, body io.Reader) *http.Response {
	a.t.Helper()
	request, err := http.NewRequestWithContext(a.t.Context(), method, a.url+target, body)
	a.feed.Must(err)
	request.Header = a.header.Clone()
	response, err := http.DefaultTransport.RoundTrip(request)
	a.feed.Must(err)
	return response
}

func (a app) do(method, target, body string) answer {
	a.t.Helper()
	response := a.open(method, target, strings.NewReader(body))
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	a.feed.Must(err)
	return answer{a.t, response.StatusCode, response.Header, string(read)}
}

func (a app) get(target string) answer        { return a.do(http.MethodGet, target, "") }
func (a app) post(target, body string) answer { return a.do(http.MethodPost, target, body) }

// create asks for a session of an agent. more has further fields, each after a comma.
func (a app) create(agent *simulator.Agent, more string) answer {
	return a.post("/v1/sessions", `{"agent":"`+agent.ID+`","environment_id":"env_cloud"`+more+`}`)
}

func (a app) begin(agent *simulator.Agent, more string) *simulator.Session {
	a.t.Helper()
	return a.Sim.Session(a.create(agent, more).field("id"))
}

func (a app) send(session *simulator.Session, body string) answer {
	return a.post("/v1/sessions/"+session.ID+"/events", body)
}

func (a answer) ok() answer {
	a.t.Helper()
	if a.status != http.StatusOK {
		a.t.Fatalf("the answer is %d: %s", a.status, a.body)
	}
	return a
}

// field returns a string in a successful answer.
func (a answer) field(key string) string {
	a.t.Helper()
	var fields map[string]any
	if err := json.Unmarshal([]byte(a.ok().body), &fields); err != nil {
		a.t.Fatal(err)
	}
	text, _ := fields[key].(string)
	return text
}

// refusedWith requires an error in the platform's shape, whose message has each of the words.
func (a answer) refusedWith(status int, words ...string) {
	a.t.Helper()
	var e struct {
		Type  string `json:"type"`
		Error struct {
			Type    string `json:"type"`
			Message string `json:"message"`
		} `json:"error"`
	}
	_ = json.Unmarshal([]byte(a.body), &e)
	kind := map[int]string{401: "authentication_error", 403: "permission_error", 413: "request_too_large"}[status]
	if a.status != status || e.Type != "error" || e.Error.Type != cmp.Or(kind, e.Error.Type, "any") {
		a.t.Errorf("the answer is %d, and not a refusal with %d: %.300s", a.status, status, a.body)
	}
	for _, word := range words {
		if !strings.Contains(e.Error.Message, word) {
			a.t.Errorf("the refusal lacks %q: %s", word, e.Error.Message)
		}
	}
}

func (a answer) refused(words ...string) {
	a.t.Helper()
	a.refusedWith(http.StatusForbidden, words...)
}

// attempt has a session make one call, and returns it as the platform has it then.
func (s *site) attempt(session *simulator.Session, tool, input string) simulator.Truth {
	return s.Sim.Truth(session.Attempt(simulator.Call{Tool: tool, Input: input})[0])
}

func (s *site) awaitOutcome(id string, want simulator.Outcome) {
	s.t.Helper()
	rig.Eventually(s.t, id+" is "+string(want), func() bool { return s.Sim.Truth(id).Outcome == want })
}

func (s *site) awaitWaiting(id string) (c *call.Call) {
	s.t.Helper()
	rig.Eventually(s.t, id+" waits", func() bool {
		c = s.Call(id)
		return c.Waiting()
	})
	return c
}

func (s *site) noExceptions() {
	s.t.Helper()
	for _, x := range s.Exceptions("") {
		s.t.Errorf("there is an exception: %s: %s", x.Cause, x.Summary)
	}
}
