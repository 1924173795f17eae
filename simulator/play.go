package simulator

import (
	"slices"
	"time"
)

func (t *Thread) setBusy(busy bool) {
	if t.busy == busy {
		return
	}
	t.busy = busy
	if busy {
		t.session.busyThreads++
		return
	}
	t.oldAgent = nil
	t.session.busyThreads--
	if t.session.busyThreads == 0 {
		t.session.finished.fire()
	}
}

// setRunning sets the thread and its session running. The caller must then call advance.
func (t *Thread) setRunning() {
	if s := t.session; s.status == idle {
		s.status = running
		s.primary.emit("session.status_running", nil)
		s.sendWebhook("session.status_run_started", nil)
	}
	if t.status == idle {
		t.setStatus(running, nil)
	}
	t.setBusy(true)
}

func (t *Thread) playSteps(steps []Step) {
	if t.status != terminated {
		t.setRunning()
		t.agenda.append(steps)
		t.advance()
	}
}

// advance plays t, and every thread that it hands over to, until all wait.
func (t *Thread) advance() {
	s := t.session
	next := t
	for next != nil {
		next = next.play()
	}
	// A subagent with work keeps the session running, even while it only waits.
	busySubagents := s.busyThreads
	if s.primary.busy {
		busySubagents--
	}
	if s.status == running && s.primary.status == idle && busySubagents == 0 {
		s.status = idle
		s.primary.emit("session.usage", fields{}.value("budget", s.budget).raw("usage", s.usage.json()))
		s.primary.emit("session.status_idle", s.primary.stopReason())
		s.sendWebhook("session.status_idled", nil)
	}
}

// play takes steps until t has to wait, and returns the thread that goes next.
func (t *Thread) play() *Thread {
	t.runStarted()
	for t.canPlayStep() {
		t.playStep(t.agenda.pop())
		if t.delegate != nil {
			return t.delegate
		}
	}
	hasAsyncCalls := t.session.async && len(t.open) > 0
	if t.inStep() || hasAsyncCalls || len(t.started) > 0 { // the thread stays running
		return nil
	}
	if t.status == running {
		t.setStatus(idle, t.stopReason())
		if t.parent != nil {
			t.session.sendWebhook("session.thread_idled", t)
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

// inStep reports whether a Sleep or a Delegate step is under way.
func (t *Thread) inStep() bool { return t.sleep != nil || t.delegate != nil }

func (t *Thread) canPlayStep() bool {
	waitsForCalls := !t.session.async && len(t.open) > 0
	return len(t.agenda) > 0 && !t.inStep() && !waitsForCalls
}

func (t *Thread) playStep(step Step) {
	switch {
	case step.Say != "":
		t.addUsage(usage{steps: 1})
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
		child, steps := t.spawn(t.session.primary.turnAgent().subagent(step.Delegate)), step.Steps
		if agent := child.snapshot.agent; len(steps) == 0 && agent != nil && !t.descendsFrom(agent) {
			steps = t.sim.scriptOf(child.snapshot)
		}
		t.addUsage(usage{steps: 1})
		t.emit("agent.thread_message_sent",
			fields{}.text("to_session_thread_id", child.ID).text("to_agent_name", step.Delegate).content("Take this over."))
		t.delegate = child
		child.setRunning()
		child.agenda.append(steps)
	default:
		t.attempt(step.Attempt, t.turnAgent())
	}
}

// descendsFrom reports whether t or one of its parents runs agent. A script that delegates to its own
// agent would otherwise never end.
func (t *Thread) descendsFrom(agent *Agent) bool {
	return t != nil && (t.snapshot.agent == agent || t.parent.descendsFrom(agent))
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

// An agenda is a stack of what a thread has left to play. The last list is played first.
type agenda []stepList

type stepList struct {
	steps  []Step
	next   int // index in steps
	rounds int // how often steps are still to be played, this time included
}

// append adds steps to play after all the others.
func (a *agenda) append(steps []Step) {
	if len(steps) > 0 {
		*a = slices.Insert(*a, 0, stepList{steps: steps, rounds: 1})
	}
}

// pop takes the next step that is not a Repeat. The agenda must not be empty.
func (a *agenda) pop() Step {
	for {
		top := &(*a)[len(*a)-1]
		step := top.steps[top.next]
		top.next++
		if top.next == len(top.steps) {
			top.next = 0
			top.rounds--
		}
		if top.rounds == 0 {
			*a = (*a)[:len(*a)-1]
		}
		if step.Repeat <= 0 {
			return step
		}
		*a = append(*a, stepList{steps: step.Steps, rounds: step.Repeat})
	}
}
