package simulator_test

import (
	"context"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/holdpoint/holdpoint/simulator"
)

const definition = `{"name": "clerk", "tools": [
	{"type": "agent_toolset_20260401", "configs": [
		{"name": "bash", "permission_policy": {"type": "always_ask"}},
		{"name": "write", "permission_policy": {"type": "auto"}},
		{"name": "edit", "enabled": false}]},
	{"type": "mcp_toolset", "mcp_server_name": "qms", "configs": [{"name": "purge", "enabled": false}]},
	{"type": "custom", "name": "lookup"},
	{"type": "custom", "name": "ship", "permission_policy": {"type": "always_ask"}}]}`

var (
	bash = simulator.Call{Tool: "bash", Input: `{"command":"ls"}`}
	read = simulator.Call{Tool: "read"}
)

// A rig is a simulator on loopback with one idle session and a real SDK client.
type rig struct {
	t       testing.TB
	ctx     context.Context
	sim     *simulator.Simulator
	api     anthropic.BetaService
	agent   *simulator.Agent
	session *simulator.Session
}

func newRig(t *testing.T, opts simulator.Options) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	sim := simulator.Start(opts)
	t.Cleanup(sim.Close)
	agent := sim.AddAgent(definition)
	return &rig{t, ctx, sim, sim.Client(option.WithMaxRetries(0)).Beta, agent, agent.Start(simulator.SessionOptions{})}
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// status returns 200 for nil, and 0 for an error that is not the API's.
func status(err error) int {
	if err == nil {
		return 200
	}
	if refused, ok := errors.AsType[*anthropic.Error](err); ok {
		return refused.StatusCode
	}
	return 0
}

// An event is the raw JSON that the SDK received.
type event string

// get returns the member at a dotted path, or nil.
func (e event) get(path string) any {
	var v any
	if err := json.Unmarshal([]byte(e), &v); err != nil {
		panic(err)
	}
	for name := range strings.SplitSeq(path, ".") {
		if list, ok := v.([]any); ok {
			i, err := strconv.Atoi(name)
			if err != nil || i >= len(list) {
				return nil
			}
			v = list[i]
			continue
		}
		object, _ := v.(map[string]any)
		v = object[name]
	}
	return v
}

func column(events []event, path string) []any {
	values := []any{}
	for _, e := range events {
		values = append(values, e.get(path))
	}
	return values
}

// only keeps the events whose type contains one of the parts.
func only(events []event, parts ...string) (kept []event) {
	for _, e := range events {
		for _, part := range parts {
			if strings.Contains(e.get("type").(string), part) {
				kept = append(kept, e)
				break
			}
		}
	}
	return kept
}

type pager[T any] interface {
	Next() bool
	Current() T
	Err() error
}

func drain[T interface{ RawJSON() string }](p pager[T]) (all []event, err error) {
	for p.Next() {
		all = append(all, event(p.Current().RawJSON()))
	}
	return all, p.Err()
}

func (r *rig) list(params anthropic.BetaSessionEventListParams) []event {
	r.t.Helper()
	all, err := drain(r.api.Sessions.Events.ListAutoPaging(r.ctx, r.session.ID, params))
	r.ok(err)
	return all
}

func (r *rig) history() []event { return r.list(anthropic.BetaSessionEventListParams{}) }

func (r *rig) threadHistory(id string) []event {
	r.t.Helper()
	all, err := drain(r.api.Sessions.Threads.Events.ListAutoPaging(r.ctx, id,
		anthropic.BetaSessionThreadEventListParams{SessionID: r.session.ID}))
	r.ok(err)
	return all
}

type stream = *ssestream.Stream[anthropic.BetaManagedAgentsStreamSessionEventsUnion]

func (r *rig) stream() stream {
	r.t.Helper()
	s := r.api.Sessions.Events.StreamEvents(r.ctx, r.session.ID, anthropic.BetaSessionEventStreamParams{})
	r.ok(s.Err())
	r.t.Cleanup(func() { s.Close() })
	return s
}

func (r *rig) take(s stream, n int) (events []event) {
	r.t.Helper()
	for range n {
		if !s.Next() {
			r.t.Fatalf("the stream ended after %d of %d events: %v", len(events), n, s.Err())
		}
		events = append(events, event(s.Current().RawJSON()))
	}
	return events
}

// send posts raw events, so that tests can send what the SDK's types forbid.
func (r *rig) send(events ...string) (stored []event, err error) {
	body := option.WithRequestBody("application/json", []byte(`{"events":[`+strings.Join(events, ",")+`]}`))
	answer, err := r.api.Sessions.Events.Send(r.ctx, r.session.ID, anthropic.BetaSessionEventSendParams{}, body)
	if err != nil {
		return nil, err
	}
	for _, e := range answer.Data {
		stored = append(stored, event(e.RawJSON()))
	}
	return stored, nil
}

func (r *rig) mustSend(events ...string) []event {
	r.t.Helper()
	stored, err := r.send(events...)
	r.ok(err)
	return stored
}

func confirmation(id, result string) string {
	return `{"type":"user.tool_confirmation","tool_use_id":"` + id + `","result":"` + result + `"}`
}

func customResult(id string) string {
	return `{"type":"user.custom_tool_result","custom_tool_use_id":"` + id + `","content":[{"type":"text","text":"done"}]}`
}

const message = `{"type":"user.message","content":[{"type":"text","text":"Go on."}]}`

func (r *rig) outcomes(want ...simulator.Outcome) {
	r.t.Helper()
	var got []simulator.Outcome
	for _, c := range r.session.Calls() {
		got = append(got, c.Outcome)
	}
	equal(r.t, "outcomes", got, want)
}

// createAgent creates an agent through the SDK, and returns its id.
func (r *rig) createAgent(definition string) string {
	r.t.Helper()
	agent, err := r.api.Agents.New(r.ctx, anthropic.BetaAgentNewParams{}, body(`{"model": "claude-opus-5-5", `+definition[1:]))
	r.ok(err)
	return agent.ID
}

// createSession creates a session through the SDK, and makes it the rig's.
func (r *rig) createSession(agent string) (event, error) {
	session, err := r.api.Sessions.New(r.ctx, anthropic.BetaSessionNewParams{}, body(`{"environment_id": "env_cloud", "agent": `+agent+`}`))
	if err != nil {
		return "", err
	}
	r.session = r.sim.Session(session.ID)
	return event(session.RawJSON()), nil
}

// shaped checks an answer against the SDK's type: it has every required member, and no unknown one.
func shaped[T interface{ RawJSON() string }](r *rig, answer *T, err error) event {
	r.t.Helper()
	r.ok(err)
	got := event((*answer).RawJSON())
	var members map[string]any
	r.ok(json.Unmarshal([]byte(got), &members))
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		_, present := members[name]
		if !present && strings.Contains(field.Tag.Get("api"), "required") {
			r.t.Errorf("%s lacks %s", got, name)
		}
		if want := field.Tag.Get("default"); want != "" {
			equal[any](r.t, name, members[name], want)
		}
		delete(members, name)
	}
	equal(r.t, "unknown members", members, map[string]any{})
	return got
}

// ids returns the ids of all that a list holds.
func ids[T interface{ RawJSON() string }](r *rig, p pager[T]) []any {
	r.t.Helper()
	all, err := drain(p)
	r.ok(err)
	return column(all, "id")
}
