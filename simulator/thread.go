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

	sortKey
	sim                        *Simulator
	session                    *Session
	parent                     *Thread // nil on the primary thread
	snapshot                   *snapshot
	status                     string
	created, updated, archived time.Time
	usage                      usage

	busy     bool // it has steps left or calls open
	agenda   agenda
	oldAgent *snapshot   // set from an update within a turn until that turn ends
	sleep    *time.Timer // set while a Sleep step lasts
	delegate *Thread     // set while a Delegate step lasts
	open     map[string]*call
	asks     []*call // calls that asked, in order, from the first that is not yet answered
	started  []*call // calls that may run, in order, from the one that is under way

	history listing[*event]
	streams []*stream
	held    [][]byte // frames that an EventFault with Shuffle holds back
}

// Attempt makes calls now, in one pause, whatever else the thread is waiting
// for, and returns their ids. An id is empty if there is no event: the thread
// has ended, or an async session lacks the tool.
func (t *Thread) Attempt(calls ...Call) []string {
	check(Attempt(calls...).validate())
	t.sim.mu.Lock()
	defer t.sim.unlockAndSignal()
	if t.status == terminated {
		return make([]string, len(calls))
	}
	t.setRunning()
	ids := t.attempt(calls, t.snapshot)
	t.advance()
	return ids
}

// Play adds steps to the end of what the thread has left, and plays as far as
// the first wait. A thread that has ended plays nothing.
func (t *Thread) Play(steps ...Step) {
	check(validateScript(steps))
	t.sim.mu.Lock()
	defer t.sim.unlockAndSignal()
	t.playSteps(steps)
}

// Interrupt interrupts this thread alone, as another client.
func (t *Thread) Interrupt() error {
	return t.session.sendBatch(clientEvent{Type: userInterrupt, Thread: t.ID})
}

// Archive ends a subagent's thread and leaves its open calls without results.
func (t *Thread) Archive() error {
	t.sim.mu.Lock()
	defer t.sim.unlockAndSignal()
	return t.archive()
}

func (s *Session) addThread(parent *Thread, agent *snapshot) *Thread {
	t := &Thread{
		ID: s.sim.newID("sthr"), sim: s.sim, session: s, parent: parent, snapshot: agent,
		status: idle, created: s.sim.now(), open: map[string]*call{},
	}
	t.sortKey, t.updated = s.sim.sortKeyAt(t.created), t.created
	s.threads[t.ID] = t
	s.threadList.insert(t)
	return t
}

func (t *Thread) spawn(agent *snapshot) *Thread {
	s := t.session
	child := s.addThread(t, agent)
	if s.status == terminated {
		child.end()
		return child
	}
	s.primary.emit("session.thread_created", child.nameFields().literal("workflow_run_id", "null"))
	s.sendWebhook("session.thread_created", child)
	return child
}

// changeAgent replaces the thread's agent. A turn that has begun keeps the old one.
func (t *Thread) changeAgent(agent *snapshot) {
	if t.busy {
		t.oldAgent = t.turnAgent()
	}
	t.snapshot = agent
}

// turnAgent returns the agent whose tools govern the steps of this turn.
func (t *Thread) turnAgent() *snapshot { return cmp.Or(t.oldAgent, t.snapshot) }

func (t *Thread) json() []byte {
	parent := ""
	if t.parent != nil {
		parent = t.parent.ID
	}
	return fields{}.text("type", "session_thread").text("id", t.ID).text("session_id", t.session.ID).
		textOrNull("parent_thread_id", parent).text("status", t.status).value("agent", t.snapshot.inThread).
		literal("workflow_run_id", "null").raw("usage", t.usage.json()).raw("stats", t.usage.stats()).
		time("created_at", t.created).time("updated_at", t.updated).time("archived_at", t.archived).object()
}

func (t *Thread) nameFields() fields {
	return make(fields, 0, 192).text("session_thread_id", t.ID).text("agent_name", t.snapshot.name)
}

// setStatus writes the new status to the thread's own history and to the session's.
func (t *Thread) setStatus(status string, detail fields) {
	t.status = status
	e := t.emit("session.thread_status_"+status, append(t.nameFields(), detail...))
	if t.parent != nil {
		t.session.primary.publish(e)
	}
}

func (t *Thread) openCalls() []*call {
	return slices.SortedFunc(maps.Values(t.open), func(a, b *call) int { return cmp.Compare(a.number, b.number) })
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
		t.session.sendWebhook("session.thread_terminated", t)
		t.advance()
	}
	return nil
}
