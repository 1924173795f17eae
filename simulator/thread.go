package simulator

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A Thread is a handle on a session's primary thread or on a subagent's.
type Thread struct {
	ID string

	place
	sim                        *Simulator
	session                    *Session
	parent                     *Thread // nil on the primary thread
	snapshot                   *snapshot
	status                     string
	created, updated, archived time.Time
	usage                      usage

	busy     bool // counted in session.busy
	agenda   agenda
	sleep    *time.Timer // set while a Sleep step lasts
	delegate *Thread     // set while a Delegate step lasts
	open     map[string]*call
	asks     []*call // in call order, from the first that awaits its confirmation

	history listing[*event]
	streams []*stream
	held    [][]byte // frames that a shuffle keeps back
}

// Attempt makes calls now, in one pause, whatever else the thread is waiting
// for, and returns their ids. An id is empty if there is no event: the thread
// has ended, or an async session lacks the tool.
func (t *Thread) Attempt(calls ...Call) []string {
	check(Attempt(calls...).validate())
	t.sim.mu.Lock()
	defer t.sim.commit()
	if t.status == terminated {
		return make([]string, len(calls))
	}
	t.wake()
	ids := t.attempt(calls)
	t.advance()
	return ids
}

// Play adds steps to the end of what the thread has left, and plays as far as
// the first wait. A thread that has ended plays nothing.
func (t *Thread) Play(steps ...Step) {
	check(validateScript(steps))
	t.sim.mu.Lock()
	defer t.sim.commit()
	t.begin(steps)
}

// Interrupt interrupts this thread alone, as another client.
func (t *Thread) Interrupt() error {
	return t.session.sendBatch(input{Type: userInterrupt, Thread: t.ID})
}

// Archive ends a subagent's thread and leaves its open calls without results.
func (t *Thread) Archive() error {
	t.sim.mu.Lock()
	defer t.sim.commit()
	return t.archive()
}

func (s *Session) addThread(parent *Thread, agent *snapshot) *Thread {
	t := &Thread{
		ID: s.sim.newID("sthr"), sim: s.sim, session: s, parent: parent, snapshot: agent,
		status: idle, created: s.sim.now(), open: map[string]*call{},
	}
	t.place, t.updated = s.sim.placeAt(t.created), t.created
	s.threads[t.ID] = t
	s.threadList.insert(t)
	return t
}

func (t *Thread) spawn(agent string) *Thread {
	s := t.session
	child := s.addThread(t, s.primary.snapshot.subagent(agent))
	if s.status == terminated {
		child.end()
		return child
	}
	s.primary.emit("session.thread_created", child.label().literal("workflow_run_id", "null"))
	s.notify("session.thread_created", child)
	return child
}

func (t *Thread) json() []byte {
	parent := ""
	if t.parent != nil {
		parent = t.parent.ID
	}
	return fields{}.text("type", "session_thread").text("id", t.ID).text("session_id", t.session.ID).
		optional("parent_thread_id", parent).text("status", t.status).value("agent", t.snapshot.inThread).
		literal("workflow_run_id", "null").raw("usage", t.usage.json()).raw("stats", t.usage.stats()).
		time("created_at", t.created).time("updated_at", t.updated).time("archived_at", t.archived).object()
}

func (t *Thread) label() fields {
	return make(fields, 0, 192).text("session_thread_id", t.ID).text("agent_name", t.snapshot.name)
}

// setStatus tells the thread's own history and the session's.
func (t *Thread) setStatus(status string, detail fields) {
	t.status = status
	e := t.emit("session.thread_status_"+status, append(t.label(), detail...))
	if t.parent != nil {
		t.session.primary.publish(e)
	}
}

func (t *Thread) setBusy(busy bool) {
	if t.busy == busy {
		return
	}
	if t.busy = busy; busy {
		t.session.busy++
	} else if t.session.busy--; t.session.busy == 0 {
		t.session.rested.fire()
	}
}

// wake sets the thread and its session running. An advance must follow.
func (t *Thread) wake() {
	if s := t.session; s.status == idle {
		s.status = running
		s.primary.emit("session.status_running", nil)
		s.notify("session.status_run_started", nil)
	}
	if t.status == idle {
		t.setStatus(running, nil)
	}
	t.setBusy(true)
}

func (t *Thread) begin(steps []Step) {
	if t.status != terminated {
		t.wake()
		t.agenda.append(steps)
		t.advance()
	}
}

// advance plays t, and every thread that it hands over to, until all wait.
func (t *Thread) advance() {
	s := t.session
	for t != nil {
		t = t.play()
	}
	// A subagent with work keeps the session running, even while it only waits.
	subagents := s.busy
	if s.primary.busy {
		subagents--
	}
	if s.status == running && s.primary.status == idle && subagents == 0 {
		s.status = idle
		s.primary.emit("session.usage", fields{}.value("budget", s.budget).raw("usage", s.usage.json()))
		s.primary.emit("session.status_idle", s.primary.stopReason())
		s.notify("session.status_idled", nil)
	}
}

// play takes steps until t has to wait, and returns the thread that goes next.
func (t *Thread) play() *Thread {
	async := t.session.async
	for len(t.agenda) > 0 && t.sleep == nil && t.delegate == nil && (async || len(t.open) == 0) {
		t.take(t.agenda.pop())
		if t.delegate != nil {
			return t.delegate
		}
	}
	if t.sleep != nil || t.delegate != nil || async && len(t.open) > 0 {
		return nil
	}
	if t.status == running {
		t.setStatus(idle, t.stopReason())
		if t.parent != nil {
			t.session.notify("session.thread_idled", t)
		}
	}
	if len(t.open) > 0 {
		return nil
	}
	t.setBusy(false)
	if t.parent == nil || t.parent.delegate != t {
		return nil
	}
	t.parent.delegate = nil
	t.parent.emit("agent.thread_message_received",
		fields{}.text("from_session_thread_id", t.ID).text("from_agent_name", t.snapshot.name).content("Done."))
	return t.parent
}

func (t *Thread) take(step Step) {
	switch {
	case step.Say != "":
		t.spend(usage{steps: 1})
		t.emit("agent.message", fields{}.content(step.Say))
	case step.Sleep > 0:
		var timer *time.Timer
		timer = t.sim.after(step.Sleep, func() {
			if t.sleep == timer {
				t.sleep = nil
				t.advance()
			}
		})
		t.sleep = timer
	case step.Delegate != "":
		child, steps := t.spawn(step.Delegate), step.Steps
		if agent := child.snapshot.agent; len(steps) == 0 && agent != nil && !t.descendsFrom(agent) {
			steps = agent.script
		}
		t.spend(usage{steps: 1})
		t.emit("agent.thread_message_sent",
			fields{}.text("to_session_thread_id", child.ID).text("to_agent_name", step.Delegate).content("Take this over."))
		t.delegate = child
		child.wake()
		child.agenda.append(steps)
	default:
		t.attempt(step.Attempt)
	}
}

// descendsFrom keeps a script that delegates to its own agent from doing so forever.
func (t *Thread) descendsFrom(agent *Agent) bool {
	return t != nil && (t.snapshot.agent == agent || t.parent.descendsFrom(agent))
}

func (t *Thread) openCalls() []*call {
	return slices.SortedFunc(maps.Values(t.open), func(a, b *call) int { return cmp.Compare(a.number, b.number) })
}

func (t *Thread) stopReason() fields {
	reason := fields{}.text("type", "end_turn")
	if len(t.open) > 0 {
		var ids []string
		for _, c := range t.openCalls() {
			ids = append(ids, c.ID)
		}
		reason = fields{}.text("type", "requires_action").value("event_ids", ids)
	}
	return fields{}.raw("stop_reason", reason.object()).literal("stop_details", "null")
}

// dropScript forgets the steps that are left, and the one that is under way.
func (t *Thread) dropScript() {
	if t.sleep != nil {
		t.sleep.Stop()
	}
	t.agenda, t.sleep, t.delegate = nil, nil, nil
}

// end terminates the thread without an event. Queued confirmations stay queued.
func (t *Thread) end() {
	t.dropScript()
	for _, c := range t.open {
		c.close(Abandoned)
	}
	t.status, t.asks = terminated, nil
	t.setBusy(false)
}

func (t *Thread) archive() error {
	if t.parent == nil {
		return invalid("the primary thread is archived with its session")
	}
	if t.archived.IsZero() {
		t.archived = t.sim.now()
		t.updated = t.archived
	}
	if t.status != terminated {
		t.end()
		t.setStatus(terminated, nil)
		t.session.notify("session.thread_terminated", t)
		t.advance()
	}
	return nil
}
