package simulator

import (
	"cmp"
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
	byClient bool // the platform waits for a client's result
	answered bool // a confirmation has been processed
	queued   []*confirmation
}

// Force writes a successful result for a call whatever its state, as a worker
// that obeys nobody would. An open call is closed by it.
func (s *Session) Force(id string) error { return s.intervene(id, (*call).run) }

// Withdraw closes an open call with an error result, as the server may.
func (s *Session) Withdraw(id string) error {
	return s.intervene(id, func(c *call) {
		if c.Outcome == Open {
			c.fail(Withdrawn, "The server closed this call.")
		}
	})
}

func (s *Session) intervene(id string, act func(*call)) error {
	s.sim.mu.Lock()
	defer s.sim.commit()
	c := s.findCall(id)
	if c == nil {
		return notFound("call", id)
	}
	t := c.thread
	if c.Outcome != Open {
		act(c)
		return nil
	}
	t.wake()
	act(c)
	t.takeConfirmations(c)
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
func (t *Thread) attempt(calls []Call) []string {
	t.spend(usage{steps: 1})
	ids := make([]string, len(calls))
	for i, scripted := range calls {
		ids[i] = t.announce(scripted)
	}
	for _, id := range ids {
		switch c := t.open[id]; {
		case c == nil:
		case c.Permission == deny && c.Policy == "":
			c.fail(Missing, "This tool is not available.")
		case c.Permission == deny:
			c.fail(Refused, "The platform refused this call.")
		case c.Permission == allow:
			c.proceed()
		case c.scripted.Worker == WorkerRunsEarly:
			c.run()
		case !t.session.async:
			t.asks = append(t.asks, c)
		}
	}
	return ids
}

// announce opens a call and returns the id of its event, if it has one.
func (t *Thread) announce(scripted Call) string {
	sim, s := t.sim, t.session
	policy := t.snapshot.policies.of(scripted.Tool)
	if policy == "" && s.async && scripted.Shown == "" {
		return ""
	}
	kind, server, name := splitTool(scripted.Tool)
	evaluation := evaluate(scripted, policy)
	c := &call{
		Truth: Truth{
			Session: s.ID, Thread: t.ID, Subagent: t.parent != nil, ID: sim.newID("sevt"),
			Tool: scripted.Tool, Input: cmp.Or(scripted.Input, "{}"), Policy: policy, Permission: evaluation.permission,
			AttemptedAt: time.Now(), Outcome: Open,
		},
		scripted: scripted, number: len(sim.callList), thread: t, kind: kind,
		byClient: kind == customTool || s.environment.selfHosted && slices.Contains(sandboxTools, scripted.Tool),
	}
	t.open[c.ID], sim.calls[c.ID] = c, c
	sim.callList, s.calls = append(sim.callList, c), append(s.calls, c)

	f := make(fields, 0, 256)
	if kind == mcpTool {
		f = f.text("mcp_server_name", server)
	}
	f = append(f.text("name", name).literal("input", c.Input), evaluation.shown...)
	at := sim.now()
	t.publish(sim.newEvent(kind.use, c.ID, at, f))
	if t.parent != nil && c.needsClient() {
		s.primary.publish(sim.newEvent(kind.use, c.ID, at, f.text("session_thread_id", t.ID)))
	}
	return c.ID
}

// needsClient reports whether a subagent's call is copied to the primary thread.
func (c *call) needsClient() bool {
	return c.Permission == ask || c.Permission == allow && c.byClient
}

// proceed runs an allowed call, unless that is up to a real client.
func (c *call) proceed() {
	if !c.byClient || c.scripted.Worker != "" {
		c.run()
	}
}

func (c *call) run() {
	c.Runs++
	switch c.Tool {
	case "web_search":
		c.thread.spend(usage{searches: 1})
	case "web_fetch":
		c.thread.spend(usage{fetches: 1})
	}
	result := c.result(cmp.Or(c.scripted.Result, "ok"), c.scripted.IsError)
	if c.byClient {
		c.thread.route(c.clientResultType(), c.thread.sim.newID("sevt"), c.thread.sim.now(), result)
	} else {
		c.thread.emit(c.kind.result, result)
	}
	c.close(Ran)
}

// fail closes the call with an error result that the server writes.
func (c *call) fail(outcome Outcome, why string) {
	t := c.thread
	e := t.emit(c.kind.result, c.result(why, true))
	if t.parent != nil && t.session.async && c.needsClient() {
		t.session.primary.publish(e)
	}
	c.close(outcome)
}

func (c *call) result(text string, isError bool) fields {
	return make(fields, 0, 128).text(c.kind.reference, c.ID).content(text).value("is_error", isError)
}

func (c *call) clientResultType() string {
	if c.kind == customTool {
		return userCustomResult
	}
	return userResult
}

// close keeps the first outcome.
func (c *call) close(outcome Outcome) {
	if c.Outcome == Open {
		c.Outcome = outcome
		delete(c.thread.open, c.ID)
	}
}
