package simulator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// The statuses of sessions and threads.
const (
	idle       = "idle"
	running    = "running"
	terminated = "terminated"
)

// A Session is a handle on one session. Its methods act as the agent, the
// platform or another client would, and no request fault or rate limit applies.
type Session struct {
	ID string

	sortKey
	sim                        *Simulator
	environment                *environment
	async                      bool
	deployment, title, status  string
	metadata                   map[string]string
	budget                     any
	fixed                      fields // the JSON members that never change
	script                     []Step // nil means the agent's
	created, updated, archived time.Time
	deleted                    bool
	usage                      usage

	primary     *Thread
	threads     map[string]*Thread
	threadList  listing[*Thread]
	busyThreads int    // threads with steps left or calls open
	finished    signal // fires when busyThreads reaches zero
	calls       []*call

	vaultIDs    []string
	connections map[mcpServer]*mcpConnection
}

// SessionOptions describe a session to start. The zero value is a cloud session
// that plays its agent's script.
type SessionOptions struct {
	Title      string            `json:"title"`
	Metadata   map[string]string `json:"metadata"`
	VaultIDs   []string          `json:"vault_ids"`
	Deployment string            `json:"deployment"` // the id of the deployment that started it
	Async      bool              `json:"async"`
	SelfHosted bool              `json:"self_hosted"`
	Overrides  string            `json:"overrides"` // JSON: tools, mcp_servers, model, system or skills
	Message    string            `json:"message"`   // what the user says first
	Script     []Step            `json:"script"`    // unless nil, played in place of the agent's

	// MCPTokens holds bearer tokens by server URL. They go into a new vault, which comes after VaultIDs.
	MCPTokens map[string]string `json:"mcp_tokens"`
}

// Start creates a session and plays its script as far as the first wait. With
// an empty script and no message, the session is idle and has no history.
func (a *Agent) Start(opts SessionOptions) *Session {
	a.sim.mu.Lock()
	defer a.sim.unlockAndSignal()
	return must(a.start(opts))
}

func (a *Agent) start(opts SessionOptions) (*Session, error) {
	if err := validateScript(opts.Script); err != nil {
		return nil, err
	}
	overrides, err := decodeObject([]byte(cmp.Or(opts.Overrides, "{}")))
	if err != nil {
		return nil, fmt.Errorf("overrides: %w", err)
	}
	metadata := object{}
	for key, value := range opts.Metadata {
		metadata[key] = value
	}
	params := sessionParams{
		Agent:       merged(overrides, object{"type": "agent_with_overrides", "id": a.ID}),
		Environment: CloudEnvironment, Title: opts.Title, Metadata: metadata, VaultIDs: opts.VaultIDs,
	}
	if len(opts.MCPTokens) > 0 {
		id, err := a.sim.addVault(opts.MCPTokens)
		if err != nil {
			return nil, fmt.Errorf("mcp_tokens: %w", err)
		}
		params.VaultIDs = append(slices.Clone(opts.VaultIDs), id)
	}
	if opts.SelfHosted {
		params.Environment = SelfHostedEnvironment
	}
	if opts.Async {
		params.AsyncTools.Type = "enabled"
	}
	s, err := a.sim.addSession(params)
	if err != nil {
		return nil, err
	}
	s.deployment, s.script = opts.Deployment, opts.Script
	if len(s.turnScript()) > 0 || opts.Message != "" {
		text := object{"type": "text", "text": cmp.Or(opts.Message, "Begin.")}
		s.applyBatch([]clientEvent{{Type: userMessage, Content: []object{text}}})
	}
	return s, nil
}

// Session returns the session with that id, even if it was deleted, or nil.
func (sim *Simulator) Session(id string) *Session {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	return sim.sessions[id]
}

// Primary returns the thread whose history and stream are the session's.
func (s *Session) Primary() *Thread { return s.primary }

// Attempt is [Thread.Attempt] on the primary thread.
func (s *Session) Attempt(calls ...Call) []string { return s.primary.Attempt(calls...) }

// Play is [Thread.Play] on the primary thread.
func (s *Session) Play(steps ...Step) { s.primary.Play(steps...) }

// Emit is [Thread.Emit] on the primary thread.
func (s *Session) Emit(e Event) string { return s.primary.Emit(e) }

// History is [Thread.History] of the primary thread.
func (s *Session) History() []string { return s.primary.History() }

// Spawn returns a new subagent thread that has nothing to do yet. The name is
// read as by [Delegate].
func (s *Session) Spawn(agent string) *Thread {
	s.sim.mu.Lock()
	defer s.sim.unlockAndSignal()
	return s.primary.spawn(s.primary.snapshot.subagent(agent))
}

// Status returns idle, running or terminated.
func (s *Session) Status() string {
	s.sim.mu.Lock()
	defer s.sim.mu.Unlock()
	return s.status
}

// Wait returns nil once no thread has a step left or a call open.
func (s *Session) Wait(ctx context.Context) error {
	return s.sim.await(ctx, &s.finished, func() bool {
		s.sim.mu.Lock()
		defer s.sim.mu.Unlock()
		return s.busyThreads == 0
	})
}

// Send sends events, each a JSON object, in one request of another client.
func (s *Session) Send(events ...string) error {
	batch := make([]clientEvent, len(events))
	for i, event := range events {
		if err := decode([]byte(event), &batch[i]); err != nil {
			return err
		}
	}
	return s.sendBatch(batch...)
}

// Confirm answers a call as another client.
func (s *Session) Confirm(call string, allowed bool) error {
	result := deny
	if allowed {
		result = allow
	}
	return s.sendBatch(clientEvent{Type: userConfirmation, ToolUseID: call, Result: result})
}

// Interrupt closes every open call and drops what is left of every script.
func (s *Session) Interrupt() error { return s.sendBatch(clientEvent{Type: userInterrupt}) }

func (s *Session) sendBatch(batch ...clientEvent) error {
	s.sim.mu.Lock()
	defer s.sim.unlockAndSignal()
	if err := s.checkBatch(batch); err != nil {
		return err
	}
	s.applyBatch(batch)
	return nil
}

// Update applies the JSON that POST /v1/sessions/{id} takes, such as
// {"agent":{"tools":[...]}}. New tools govern [Session.Attempt] at once, and a script from its next turn.
func (s *Session) Update(changes string) error {
	s.sim.mu.Lock()
	defer s.sim.unlockAndSignal()
	return s.update([]byte(changes))
}

// Archive archives the session, even a running one. It adds no event and
// leaves streams open.
func (s *Session) Archive() {
	s.sim.mu.Lock()
	defer s.sim.unlockAndSignal()
	s.archive()
}

// Delete deletes the session, even a running one. Its truth stays.
func (s *Session) Delete() {
	s.sim.mu.Lock()
	defer s.sim.unlockAndSignal()
	s.delete()
}

// Terminate fails the session. Each call to it writes another terminated event.
func (s *Session) Terminate() {
	s.sim.mu.Lock()
	defer s.sim.unlockAndSignal()
	s.end()
	s.primary.emit("session.status_terminated", nil)
	s.sendWebhook("session.status_terminated", nil)
}

// turnScript returns the script that a user.message plays.
func (s *Session) turnScript() []Step {
	if s.script != nil {
		return s.script
	}
	return s.sim.scriptOf(s.primary.snapshot)
}

// end stops every thread, closes the MCP connections and writes no results.
func (s *Session) end() {
	for _, t := range s.threadList {
		t.end()
	}
	for _, conn := range s.connections {
		s.disconnect(conn)
	}
	s.status, s.updated = terminated, s.sim.now()
}

func (s *Session) archive() {
	if s.archived.IsZero() {
		s.end()
		s.archived = s.updated
		s.sendWebhook("session.status_terminated", nil)
	}
}

func (s *Session) delete() {
	if s.deleted {
		return
	}
	s.end()
	s.deleted = true
	s.sim.sessionList.remove(s)
	last := s.sim.newEvent("session.deleted", s.sim.newID("sevt"), s.sim.now(), nil)
	last.unlisted = true
	for _, t := range s.threadList {
		t.publish(last)
		t.releaseHeld()
		t.breakStreams(BreakClean, nil)
		t.history = nil
	}
	s.sendWebhook("session.deleted", nil)
}

func (s *Session) update(body []byte) error {
	changes, err := decodeObject(body)
	if err != nil {
		return err
	}
	agent, err := s.primary.snapshot.override(member[object](changes, "agent"), "tools", "mcp_servers")
	if err != nil {
		return err
	}
	if s.sim.quirks.IgnoreOverrides {
		agent = s.primary.snapshot
	}
	metadata, err := patchMetadata(s.metadata, changes["metadata"])
	switch {
	case err != nil:
		return err
	case s.status == terminated:
		return invalid("session %q is terminated", s.ID)
	case s.status == running && agent != s.primary.snapshot:
		return invalid("the agent of a running session cannot change")
	}

	changed := fields{}
	if agent != s.primary.snapshot {
		s.primary.changeAgent(agent)
		changed = changed.raw("agent", agent.inSession)
	}
	if _, given := changes["title"]; given && member[string](changes, "title") != s.title {
		s.title = member[string](changes, "title")
		changed = changed.textOrNull("title", s.title)
	}
	if budget, given := changes["budget"]; given {
		s.budget = budget
		changed = changed.value("budget", budget)
	}
	newMetadata := !maps.Equal(metadata, s.metadata)
	if !newMetadata && len(changed) == 0 {
		return nil
	}
	s.metadata = metadata
	if newMetadata && len(metadata) > 0 {
		changed = changed.value("metadata", metadata)
	}
	s.updated = s.sim.now()
	s.primary.emit("session.updated", changed)
	s.sendWebhook("session.updated", nil)
	return nil
}
