package engine_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/engine"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/simulator"
)

// byInput allows, denies or reviews any call, as its input says.
const byInput = `version: 1
rules:
  - {name: yes, tier: draft, tools: ["custom:*", "mcp:*/*"], when: input.then == "allow", then: allow, why: Harmless.}
  - {name: no, tier: controlled, tools: ["custom:*", "mcp:*/*"], when: input.then == "deny", then: deny, why: Forbidden here.}
  - {name: brief, tier: controlled, tools: ["mcp:*/*"], when: input.then == "expire", then: review, why: Urgent., review: {expire: 1s}}
`

func to(tool, then string) simulator.Call {
	return simulator.Call{Tool: tool, Input: `{"then": "` + then + `", "lot": 12345678901234567890123}`}
}

// world is an open engine, with its handler served and a second way into its store.
type world struct {
	*rig.Rig
	t      *testing.T
	config engine.Config
	engine *engine.Engine
}

func open(t *testing.T, options rig.Options, rules ...engine.Rule) *world {
	t.Helper()
	w := &world{Rig: rig.New(t, options), t: t}
	site := httptest.NewUnstartedServer(nil)
	t.Cleanup(site.Close)
	w.config = engine.Config{
		Data: w.Options.Store.Dir, Database: w.Options.Store.Database, Policy: byInput, Rules: rules,
		Client: w.Sim.ClientOptions(), ReadsPerMinute: 100_000,
		URL: "http://" + site.Listener.Addr().String(), Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	w.reopen()
	site.Config.Handler = w.engine.Handler()
	site.Start()
	return w
}

func (w *world) reopen() {
	w.t.Helper()
	must(w.t, w.engine.Close())
	e, err := engine.Open(w.t.Context(), w.config)
	must(w.t, err)
	w.engine = e
	w.t.Cleanup(func() { must(w.t, e.Close()) })
}

// background runs do until the test ends.
func background(t *testing.T, do func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { do(t.Context()) })
	t.Cleanup(running.Wait)
}

func (w *world) remote() *holdpoint.Remote {
	token, err := identity.New(w.Store).AddToken("worker", service.Executor)
	must(w.t, err)
	return &holdpoint.Remote{URL: w.config.URL, Token: token}
}

// bothGates tests the engine, and the same engine by way of its API.
func bothGates(t *testing.T, test func(*testing.T, *world, holdpoint.Gate)) {
	t.Parallel()
	for _, name := range []string{"embedded", "remote"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := open(t, rig.Options{})
			background(t, func(ctx context.Context) { _ = w.engine.Run(ctx) })
			if name == "remote" {
				test(t, w, w.remote())
			} else {
				test(t, w, w.engine)
			}
		})
	}
}

func (w *world) awaitQueue(id string) {
	w.t.Helper()
	rig.Eventually(w.t, id+" waits", func() bool { return w.Call(id).Waiting() })
}

func (w *world) addReviewer() {
	gatetest.On(w.t, w.Store, nil).Person("qa", "QA reviewer", "reviewer")
}

func (w *world) decide(id, decision string) {
	w.t.Helper()
	w.awaitQueue(id)
	must(w.t, gatetest.Sign(gate.New(w.Store), "qa", gatetest.Deciding(w.Call(id), decision, "Checked against the batch record.")))
}

// runner starts the SDK's runner, and returns the calls that it has dealt with.
func (w *world) runner(s *simulator.Session, options anthropic.SessionToolRunnerOptions) <-chan anthropic.DispatchedToolCall {
	options.Logger = slog.New(slog.DiscardHandler)
	client, calls := w.Sim.Client(), make(chan anthropic.DispatchedToolCall, 16)
	background(w.t, func(ctx context.Context) {
		r := client.Beta.Sessions.Events.NewToolRunner(ctx, s.ID, options)
		defer r.Close()
		for r.Next() {
			calls <- r.Current()
		}
	})
	return calls
}

func told(c anthropic.DispatchedToolCall) (text string) {
	for _, block := range c.CustomResult.Content {
		text += block.OfText.Text
	}
	return text
}

// spy is a tool that remembers its runs.
type spy struct {
	name   string
	crash  bool
	closed bool

	mu     sync.Mutex
	grants []holdpoint.Grant
	input  string
}

func (s *spy) Name() string        { return s.name }
func (s *spy) Description() string { return "Changes a record." }

func (s *spy) InputSchema() anthropic.BetaToolInputSchemaParam {
	line := map[string]any{"properties": map[string]any{"amount": map[string]any{}}}
	return anthropic.BetaToolInputSchemaParam{Properties: map[string]any{"then": map[string]any{}, "lines": map[string]any{"items": line}}}
}

func (s *spy) Close() error {
	s.closed = true
	return nil
}

func (s *spy) Execute(ctx context.Context, input json.RawMessage) ([]anthropic.BetaToolResultBlockParamContentUnion, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	grant, _ := holdpoint.GrantFrom(ctx)
	if s.grants, s.input = append(s.grants, grant), string(input); s.crash {
		panic("out of ink")
	}
	return []anthropic.BetaToolResultBlockParamContentUnion{{OfText: &anthropic.BetaTextBlockParam{Text: "done " + grant.CallID}}}, nil
}

func (s *spy) runs() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.grants)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want it to contain %q", got, want)
	}
}
