// Package rig runs the real engine against the simulator, over loopback HTTP, for tests.
package rig

import (
	"cmp"
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// Agent has a tool for each outcome: read runs unasked, bash and the qms server's tools ask,
// the lims server's are left to auto, write is disabled, and ship is a custom tool that asks.
const Agent = `{"name": "clerk", "tools": [
	{"type": "agent_toolset_20260401", "configs": [
		{"name": "bash", "permission_policy": {"type": "always_ask"}}, {"name": "write", "enabled": false}]},
	{"type": "mcp_toolset", "mcp_server_name": "qms"},
	{"type": "mcp_toolset", "mcp_server_name": "lims", "default_config": {"permission_policy": {"type": "auto"}}},
	{"type": "custom", "name": "ship", "permission_policy": {"type": "always_ask"}},
	{"type": "custom", "name": "chart"}]}`

// Policy allows mcp:qms/search and custom:ship, denies mcp:qms/release, and leaves the rest to a reviewer.
const Policy = `version: 1
rules:
  - {name: search, tier: read, tools: ["mcp:qms/search", "custom:ship"], then: allow, why: Changes no record.}
  - {name: release, tier: reserved, tools: ["mcp:qms/release"], then: deny, why: A person releases batches.}
`

// Options vary a rig. The zero value has no policy, SQLite, and no limits on either side.
type Options struct {
	Policy    string
	Observe   bool
	Store     store.Config
	Simulator simulator.Options
	Watch     watch.Limits
}

// Rig is a simulator, a store, and an engine that can be stopped and started.
type Rig struct {
	*node.Node // nil until Start
	Options
	Sim   *simulator.Simulator
	Store *store.Store

	t    testing.TB
	stop func()
}

// New returns a rig whose engine has not started. When the test ends, the log must verify.
func New(t testing.TB, options Options) *Rig {
	t.Helper()
	if options.Store.Dir == "" {
		options.Store.Dir = t.TempDir()
	}
	options.Watch.ReadsPerMinute = cmp.Or(options.Watch.ReadsPerMinute, 100_000)
	options.Simulator.Unlimited = true // but for the limits that it names
	options.Watch.TimeScale = cmp.Or(options.Watch.TimeScale, 20)
	r := &Rig{Options: options, Sim: simulator.Start(options.Simulator), Store: storetest.Open(t, options.Store), t: t}
	t.Cleanup(func() {
		r.Stop()
		r.Sim.Close()
		if _, err := r.Store.Verify(context.Background()); err != nil {
			t.Errorf("the log does not verify: %v", err)
		}
	})
	return r
}

// Start is New with the engine running.
func Start(t testing.TB, options Options) *Rig {
	t.Helper()
	r := New(t, options)
	r.Start()
	return r
}

// Config is the engine's configuration under the rig's present options.
func (r *Rig) Config() node.Config {
	r.t.Helper()
	return node.Config{
		Store: r.Store, Platform: platform.New(r.Sim.ClientOptions()...), Logger: slog.New(slog.NewTextHandler(r.t.Output(), nil)),
		Policy: ParsePolicy(r.t, r.Policy), Observe: r.Observe, Watch: r.Watch,
	}
}

// ParsePolicy loads a policy from its text. The empty text means none.
func ParsePolicy(t testing.TB, text string) *policy.Policy {
	t.Helper()
	if text == "" {
		return policy.None()
	}
	p, err := policy.Parse("policy.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Start starts a new engine.
func (r *Rig) Start() {
	r.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	e, err := node.Start(ctx, r.Config())
	if err != nil {
		cancel()
		r.t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- e.Run(ctx) }()
	r.Node, r.stop = e, func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Error(err)
		}
	}
}

// Stop stops the engine, if it runs.
func (r *Rig) Stop() {
	if r.stop != nil {
		r.stop()
		r.stop = nil
	}
}

// Session starts an idle session of Agent.
func (r *Rig) Session() *simulator.Session {
	return r.Sim.AddAgent(Agent).Start(simulator.SessionOptions{})
}

// Eventually waits until done reports true. The limit only keeps a broken test from hanging.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Call returns a call as the store has it now, or the zero call.
func (r *Rig) Call(id string) *call.Call {
	r.t.Helper()
	calls, _, err := r.Store.Calls(context.Background(), store.CallFilter{ID: id}, store.Page{})
	if err != nil || len(calls) > 1 {
		r.t.Fatalf("looking for one call %s gave %d: %v", id, len(calls), err)
	}
	if len(calls) == 0 {
		return &call.Call{}
	}
	return calls[0]
}

// Await waits until a call has the given class and state.
func (r *Rig) Await(id string, class call.Class, state call.State) (c *call.Call) {
	r.t.Helper()
	defer func() {
		if c.Class != class || c.State != state {
			r.t.Logf("the call is %+v", c)
		}
	}()
	Eventually(r.t, id+" is "+string(class)+" and "+string(state), func() bool {
		c = r.Call(id)
		return c.Class == class && c.State == state
	})
	return c
}

// Exceptions returns the exceptions with the given cause, or all of them for the empty one.
func (r *Rig) Exceptions(cause call.Cause) []*call.Exception {
	r.t.Helper()
	all, _, err := r.Store.Exceptions(context.Background(), store.ExceptionFilter{Cause: cause}, store.Page{Limit: 1000})
	if err != nil {
		r.t.Fatal(err)
	}
	return all
}

// AwaitException waits until there is an exception with the given cause, and returns the latest.
func (r *Rig) AwaitException(cause call.Cause) *call.Exception {
	r.t.Helper()
	Eventually(r.t, "there is an exception for "+string(cause), func() bool { return len(r.Exceptions(cause)) > 0 })
	return r.Exceptions(cause)[0]
}

// Requests returns the requests that the simulator has had on a route.
func (r *Rig) Requests(route simulator.Route) (requests []simulator.Request) {
	for _, request := range r.Sim.Requests() {
		if request.Route == route {
			requests = append(requests, request)
		}
	}
	return requests
}

// Reread waits until the engine has made a whole read of a session that began after this call.
// Whatever the engine was going to do about earlier events, it has decided by then.
func (r *Rig) Reread(session *simulator.Session) {
	r.t.Helper()
	firstPages := func() (n int) {
		for _, request := range r.Requests(simulator.RouteHistory) {
			if request.Session == session.ID && !request.Query.Has("page") {
				n++
			}
		}
		return n
	}
	before := firstPages()
	Eventually(r.t, "the session has been read again", func() bool { return firstPages() >= before+2 })
}
