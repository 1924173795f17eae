// Package gatetest drives a real gate by hand, with no platform and no watcher, so that a test can
// hold a call at any point of its life.
package gatetest

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// Policy allows search, denies release, has update signed by two roles, and leaves the rest to a reviewer.
const Policy = `version: 1
rules:
  - {name: search, tier: read, tools: ["mcp:qms/search"], then: allow, why: Changes no record.}
  - {name: release, tier: reserved, tools: ["mcp:qms/release"], then: deny, why: A person releases batches.}
  - name: deviation-change
    tier: controlled
    tools: ["mcp:qms/update"]
    then: review
    why: Changes a controlled record.
    review: {approvers: [{role: qa}, {role: process-owner}], escalate: {after: 1h, to: qa-lead}, expire: 24h}
    record: {system: qms, id: input.deviation_id, version: input.expected_version}
`

// Either is Policy, but a qa-deputy can sign in the place of qa.
var Either = strings.Replace(Policy, "{role: qa}", "{any_of: [qa, qa-deputy]}", 1)

// Password is that of every person whom Person adds.
const Password = "a password for tests"

// The permission fields of a call's event.
const (
	Asks    = `"evaluated_permission": "ask", "evaluation": {"type": "always_ask"}`
	Allowed = `"evaluated_permission": "allow", "evaluation": {"type": "always_allow"}`
	Denied  = `"evaluated_permission": "deny", "evaluation": {"type": "auto", ` +
		`"evaluated_permission": {"type": "deny", "reason_code": "high_risk"}}`
)

// Stage is a gate on a clock that moves only when told. When the test ends, the log must verify.
type Stage struct {
	Gate     *gate.Gate
	Store    *store.Store
	Identity *identity.Service

	t       testing.TB
	elapsed atomic.Int64
	ids     int
}

// New returns a gate that has not started.
func New(t testing.TB, config store.Config) *Stage {
	f := &Stage{t: t}
	config.Now = func() time.Time {
		return time.Date(2027, 1, 12, 9, 30, 0, 0, time.UTC).Add(time.Duration(f.elapsed.Load()))
	}
	f.Store = storetest.Open(t, config)
	f.Gate, f.Identity = gate.New(f.Store), identity.New(f.Store)
	t.Cleanup(func() {
		if _, err := f.Store.Verify(context.Background()); err != nil {
			t.Errorf("the log does not verify: %v", err)
		}
	})
	return f
}

// Must fails the test on an error.
func (f *Stage) Must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// Start starts the gate under a policy, or under none if source is empty.
func (f *Stage) Start(source string, observing bool) *Stage {
	f.t.Helper()
	p, err := policy.None(), error(nil)
	if source != "" {
		p, err = policy.Parse("policy.yaml", []byte(source))
	}
	f.Must(err)
	f.Must(f.Gate.Start(service.Start{Command: "serve", Observing: observing}, p, "policy.yaml"))
	return f
}

// Stop puts an emergency stop in force, and returns its entry.
func (f *Stage) Stop(stop service.Stop) int64 {
	f.t.Helper()
	entry, err := f.Gate.Stop(stop)
	f.Must(err)
	return entry
}

// Pass moves the clock on.
func (f *Stage) Pass(d time.Duration) { f.elapsed.Add(int64(d)) }

// Pulse records a sign of life from the watcher.
func (f *Stage) Pulse(p health.Pulse) {
	f.t.Helper()
	p.Time = f.Store.Now()
	f.Must(f.Store.Update(func(tx *store.Tx) error {
		health.Pulses.Put(tx, "", p)
		return nil
	}))
}

// Person adds an account that has Password.
func (f *Stage) Person(user, name string, roles ...string) {
	f.t.Helper()
	token, err := f.Identity.Invite(user, name, roles)
	f.Must(err)
	f.Must(f.Identity.Accept(f.t.Context(), token, Password))
}

func (f *Stage) id(prefix string) string {
	f.ids++
	return fmt.Sprintf("%s_01%020d", prefix, f.ids)
}

// Session records a new session, and returns its id. more is further fields of its object, which
// replace those of the same name.
func (f *Stage) Session(more ...string) string {
	f.t.Helper()
	id := f.id("sesn")
	fields := append([]string{`"id": "` + id + `", "title": "Deviation DEV-1042", "status": "running", "environment_id": "env_pilot",
		"agent": {"id": "agent_clerk", "version": 3, "name": "Deviation clerk", "model": "claude-test", ` +
		`"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms"}]}`}, more...)
	f.Must(f.Gate.Sessions(wire.ParseSnapshot([]byte("{" + strings.Join(fields, ", ") + "}"))))
	return id
}

// Event returns a new event with the given fields, a second after the last.
func (f *Stage) Event(fields string) wire.Event {
	f.Pass(time.Second)
	now := f.Store.Now().Format(time.RFC3339Nano)
	return wire.ParseEvent(fmt.Appendf(nil, `{"id": %q, "processed_at": %q, %s}`, f.id("sevt"), now, fields))
}

// Read records events as a whole read of history does, and sends nothing.
func (f *Stage) Read(session string, events ...wire.Event) {
	f.t.Helper()
	read := f.Gate.BeginRead(session, false)
	f.Must(read.Page("", events))
	_, err := read.Finish(gate.Ending{})
	f.Must(err)
}

// Call is a call that the gate holds.
type Call struct {
	Session, ID string
	f           *Stage
}

func (f *Stage) callEvent(tool, input, permission string) wire.Event {
	return f.Event(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "` + tool + `", "input": ` + input + `, ` + permission)
}

// Attempt records a call to one of the qms server's tools.
func (f *Stage) Attempt(session, tool, input, permission string) Call {
	f.t.Helper()
	e := f.callEvent(tool, input, permission)
	f.Read(session, e)
	return Call{session, e.ID, f}
}

// Ask records a paused call in a session of its own.
func (f *Stage) Ask(tool, input string) Call {
	f.t.Helper()
	return f.Attempt(f.Session(), tool, input, Asks)
}

// Import records a paused call as if from a file.
func (f *Stage) Import(tool, input string) Call {
	f.t.Helper()
	e := f.callEvent(tool, input, Asks)
	imported, err := f.Gate.Import(f.t.Context(), nil, Saved(e))
	f.Must(err)
	return Call{imported.Session, e.ID, f}
}

// Saved is a history to import.
func Saved(events ...wire.Event) gate.Saved {
	return func(yield func(wire.Event, error) bool) {
		for _, e := range events {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// Now returns the call as the store has it.
func (c Call) Now() *call.Call {
	c.f.t.Helper()
	indexed, err := c.f.Store.Call(c.f.t.Context(), c.Session, c.ID)
	c.f.Must(err)
	return indexed
}

// Sign records a person's signature.
func (c Call) Sign(user, result, reason string) Call {
	c.f.t.Helper()
	c.f.Pass(time.Second)
	c.f.Must(Sign(c.f.Gate, user, Deciding(c.Now(), result, reason)))
	return c
}

// Send records that the call's answer leaves, and no reply to it.
func (c Call) Send() Call {
	c.f.t.Helper()
	step, err := c.f.Gate.BeginRead(c.Session, false).Finish(gate.Ending{Send: true})
	if err != nil || len(step.Sends) != 1 {
		c.f.t.Fatalf("%d sends, want 1: %v", len(step.Sends), err)
	}
	return c
}

// Deliver sends the call's answer, which the platform accepts and processes.
func (c Call) Deliver() Call {
	c.f.t.Helper()
	sent := c.Send().Now().Attempts[0]
	e := c.confirmation(sent.Result)
	c.f.Must(c.f.Gate.Replied(c.Session, call.Reply{Send: sent.Seq, Outcome: call.Accepted, Events: map[string]string{c.ID: e.ID}}))
	c.f.Read(c.Session, e)
	return c
}

// Confirm records a confirmation that no reply has named.
func (c Call) Confirm(result string) Call {
	c.f.t.Helper()
	c.f.Read(c.Session, c.confirmation(result))
	return c
}

func (c Call) confirmation(result string) wire.Event {
	return c.f.Event(fmt.Sprintf(`"type": "user.tool_confirmation", "tool_use_id": %q, "result": %q`, c.ID, result))
}

// Result records the call's result.
func (c Call) Result(failed bool) Call {
	c.f.t.Helper()
	c.f.Read(c.Session, c.f.Event(fmt.Sprintf(`"type": "agent.mcp_tool_result", "mcp_tool_use_id": %q, "is_error": %t`, c.ID, failed)))
	return c
}

// Terminate ends the call's session.
func (c Call) Terminate() Call {
	c.f.t.Helper()
	c.f.Read(c.Session, c.f.Event(`"type": "session.status_terminated"`))
	return c
}

// On returns a Stage for a store whose clock Pass does not move. g is the gate of whatever runs on
// the store, or nil if nothing does.
func On(t testing.TB, s *store.Store, g *gate.Gate) *Stage {
	return &Stage{Gate: cmp.Or(g, gate.New(s)), Store: s, Identity: identity.New(s), t: t}
}
