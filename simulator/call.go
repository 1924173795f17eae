package simulator

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// A call is an attempted Call and what has become of it.
type call struct {
	Truth
	scripted Call
	number   int // its position among all calls
	thread   *Thread
	kind     *toolKind
	byClient bool            // the platform waits for a client's result
	answered bool            // a confirmation has been processed, or the call went ahead without one
	queued   []*confirmation // accepted, and not yet processed

	unshown fields             // its event, while Quirks.LateMCPEvent holds that back
	cancel  context.CancelFunc // set once it is under way, if it does not end at once
}

// Force writes a successful result for a call whatever its state, as a worker
// that obeys nobody would. An open call is closed by it. No MCP server is called.
func (s *Session) Force(id string) error { return s.changeCall(id, (*call).run) }

// Withdraw closes an open call with an error result, as the server may.
func (s *Session) Withdraw(id string) error {
	return s.changeCall(id, func(c *call) {
		if c.Outcome == Open {
			c.fail(Withdrawn, "The server closed this call.")
		}
	})
}

func (s *Session) changeCall(id string, act func(*call)) error {
	s.sim.mu.Lock()
	defer s.sim.unlockAndSignal()
	c := s.findCall(id)
	if c == nil {
		return notFound("call", id)
	}
	t := c.thread
	if c.Outcome != Open {
		act(c)
		return nil
	}
	t.setRunning()
	act(c)
	t.processConfirmations(c)
	t.advance()
	return nil
}

func (s *Session) findCall(id string) *call {
	if c := s.sim.calls[id]; c != nil && c.thread.session == s {
		return c
	}
	return nil
}

// attempt writes the events of all calls first, as one model response does.
func (t *Thread) attempt(calls []Call, agent *snapshot) []string {
	t.addUsage(usage{steps: 1})
	ids := make([]string, len(calls))
	for i, scripted := range calls {
		ids[i] = t.openCall(scripted, agent)
	}
	for _, id := range ids {
		c := t.open[id]
		if c == nil { // the call has no event
			continue
		}
		switch {
		case c.Permission == deny && c.Policy == "":
			c.fail(Missing, "This tool is not available.")
		case c.Permission == deny:
			c.fail(Refused, "The platform refused this call.")
		case c.Permission == allow:
			c.runAllowed()
		case c.scripted.Worker == WorkerRunsEarly:
			c.start()
		case !t.session.async:
			t.asks = append(t.asks, c)
		}
	}
	return ids
}

// openCall opens a call and returns the id of its event, if it has one.
func (t *Thread) openCall(scripted Call, agent *snapshot) string {
	sim, s, policy := t.sim, t.session, agent.policies.of(scripted.Tool)
	if policy == "" && s.async && scripted.Shown == "" {
		return ""
	}
	kind, server, name := splitTool(scripted.Tool)
	evaluation := evaluate(scripted, policy)
	inOwnSandbox := s.environment.selfHosted && slices.Contains(sandboxTools, scripted.Tool)
	c := &call{
		Truth: Truth{
			Session: s.ID, Thread: t.ID, Subagent: t.parent != nil, ID: sim.newID("sevt"),
			Tool: scripted.Tool, Input: cmp.Or(scripted.Input, "{}"), Policy: policy, Permission: evaluation.permission,
			AttemptedAt: time.Now(), Outcome: Open,
		},
		scripted: scripted, number: len(sim.callList), thread: t, kind: kind, byClient: kind == customTool || inOwnSandbox,
	}
	t.open[c.ID], sim.calls[c.ID] = c, c
	sim.callList, s.calls = append(sim.callList, c), append(s.calls, c)

	f := make(fields, 0, 256)
	if kind == mcpTool {
		f = f.text("mcp_server_name", server)
		c.MCP.URL = agent.loopbackURL(server)
	}
	f = append(f.text("name", name).literal("input", c.Input), evaluation.shown...)
	c.unshown = f
	late := sim.quirks.LateMCPEvent && c.MCP.URL != "" && c.Permission == allow
	if !late {
		c.show()
	}
	return c.ID
}

// show publishes the call's event, unless that has been done.
func (c *call) show() {
	t, f := c.thread, c.unshown
	if f == nil {
		return
	}
	c.unshown = nil
	at := t.sim.now()
	t.publish(t.sim.newEvent(c.kind.useType, c.ID, at, f))
	if t.parent != nil && c.needsClient() {
		t.session.primary.publish(t.sim.newEvent(c.kind.useType, c.ID, at, f.text("session_thread_id", t.ID)))
	}
}

// needsClient reports whether a client has to confirm the call or send its result. Such a call of a
// subagent is copied to the primary thread.
func (c *call) needsClient() bool {
	return c.Permission == ask || (c.Permission == allow && c.byClient)
}

// runAllowed runs an allowed call, unless that is up to a real client.
func (c *call) runAllowed() {
	if !c.byClient || c.scripted.Worker != "" {
		c.start()
	}
}

// start runs the call once those that its thread started earlier are closed.
func (c *call) start() {
	c.answered = true
	c.thread.started = append(c.thread.started, c)
	c.thread.runStarted()
}

// runStarted runs the started calls in order, until one takes time or has to wait for its MCP server.
func (t *Thread) runStarted() {
	for len(t.started) > 0 {
		switch c := t.started[0]; {
		case c.Outcome != Open:
			t.started = t.started[1:]
		case c.cancel != nil:
			return
		case c.MCP.URL != "":
			c.callServer()
		case c.scripted.Takes > 0:
			c.runSlowly()
		default:
			c.run()
		}
	}
}

// runSlowly is run once the call has taken its time.
func (c *call) runSlowly() {
	timer := c.thread.sim.after(c.scripted.Takes, func() {
		if c.Outcome == Open {
			c.run()
			c.thread.advance()
		}
	})
	c.cancel = func() { timer.Stop() }
}

// run writes the scripted result.
func (c *call) run() {
	c.show()
	c.Runs++
	switch c.Tool {
	case "web_search":
		c.thread.addUsage(usage{searches: 1})
	case "web_fetch":
		c.thread.addUsage(usage{fetches: 1})
	}
	result := c.result(cmp.Or(c.scripted.Result, "ok"), c.scripted.IsError)
	if c.byClient {
		c.thread.publishAnswer(c.clientResultType(), c.thread.sim.newID("sevt"), c.thread.sim.now(), result)
	} else {
		c.thread.emit(c.kind.resultType, result)
	}
	c.close(Ran)
}

// fail closes the call with an error result that the server writes.
func (c *call) fail(outcome Outcome, why string) {
	c.show()
	t := c.thread
	e := t.emit(c.kind.resultType, c.result(why, true))
	if t.parent != nil && t.session.async && c.needsClient() {
		t.session.primary.publish(e)
	}
	c.close(outcome)
}

func (c *call) result(text string, isError bool) fields {
	return make(fields, 0, 128).text(c.kind.idField, c.ID).content(text).value("is_error", isError)
}

func (c *call) clientResultType() string {
	if c.kind == customTool {
		return userCustomResult
	}
	return userResult
}

// close does nothing to a call that is already closed.
func (c *call) close(outcome Outcome) {
	if c.Outcome != Open {
		return
	}
	c.Outcome = outcome
	delete(c.thread.open, c.ID)
	if c.cancel != nil {
		c.cancel()
	}
}
