package simulator

import (
	"bytes"
	"slices"
	"time"
)

// An event is encoded once, and its bytes serve every read and stream.
type event struct {
	sortKey
	kind                 string
	body                 []byte
	unlisted, unstreamed bool
}

func (e *event) json() []byte { return e.body }

// newEvent builds an event, which is queued if at is zero.
func (sim *Simulator) newEvent(kind, id string, at time.Time, f fields) *event {
	const punctuationAndTime = 64
	head := make(fields, 0, len(kind)+len(id)+punctuationAndTime+len(f))
	head = head.text("type", kind).text("id", id).time("processed_at", at)
	return &event{sortKey: sim.sortKeyAt(at), kind: kind, body: append(head, f...).object()}
}

// emit publishes a new event in this thread alone.
func (t *Thread) emit(kind string, f fields) *event {
	e := t.sim.newEvent(kind, t.sim.newID("sevt"), t.sim.now(), f)
	t.publish(e)
	return e
}

// publishAnswer publishes a client's answer to one of t's calls, and returns the
// session's copy. A subagent's own copy has another id.
func (t *Thread) publishAnswer(kind, id string, at time.Time, f fields) *event {
	e := t.sim.newEvent(kind, id, at, t.withThreadID(f))
	t.session.primary.publish(e)
	if t.parent != nil && t.status != terminated {
		t.publish(t.sim.newEvent(kind, t.sim.newID("sevt"), at, f))
	}
	return e
}

func (t *Thread) withThreadID(f fields) fields {
	if t.parent == nil {
		return f
	}
	return slices.Clip(f).text("session_thread_id", t.ID)
}

// publish lists and streams e, as far as event faults let it.
func (t *Thread) publish(e *event) {
	streamed := !e.unstreamed && len(t.streams) > 0
	fault, withheldBy := t.sim.eventFault(t.session.ID, e.kind, streamed)
	if !e.unlisted {
		t.addToHistory(e, fault.Lag, withheldBy)
	}
	if streamed && !fault.Drop {
		t.addToStreams(e, fault)
	}
}

func (t *Thread) addToHistory(e *event, lag time.Duration, withheldBy *injected[EventFault]) {
	switch {
	case withheldBy != nil:
		withheldBy.onLift = append(withheldBy.onLift, func() { t.history.insert(e) })
	case lag > 0:
		t.sim.after(lag, func() { t.history.insert(e) })
	default:
		t.history.insert(e)
	}
}

func (t *Thread) addToStreams(e *event, fault EventFault) {
	body := e.body
	if fault.Rewrite != nil {
		body = fault.Rewrite(bytes.Clone(body))
	}
	frame := t.sim.frame(e.kind, body)
	if fault.Break != "" {
		t.breakStreams(fault.Break, frame)
		return
	}
	if fault.Repeat {
		frame = bytes.Repeat(frame, 2)
	}
	if fault.Shuffle {
		t.holdFrame(frame)
		return
	}
	t.broadcast(frame)
	t.releaseHeld()
}

// An Event is a raw event for [Thread.Emit].
type Event struct {
	// JSON is an object, kept byte for byte. An id and a processed_at are added
	// unless it has members of those names.
	JSON string

	// At is the added processed_at; zero means now.
	At time.Time

	Unlisted   bool // it is only streamed
	Unstreamed bool // it is only listed
}

// Emit writes an event that has no effect on the session and no place in the
// truth, and returns its id.
func (t *Thread) Emit(raw Event) string {
	given := must(decodeRaw(raw.JSON))
	sim := t.sim
	sim.mu.Lock()
	defer sim.unlockAndSignal()

	f, id, at := membersOf(raw.JSON), given.text("id"), raw.At
	if at.IsZero() {
		at = sim.now()
	}
	if _, has := given["id"]; !has {
		id = sim.newID("sevt")
		f = f.text("id", id)
	}
	if _, has := given["processed_at"]; !has {
		f = f.time("processed_at", at)
	} else {
		// An event whose time cannot be read sorts with the queued events.
		at, _ = time.Parse(time.RFC3339, given.text("processed_at"))
	}
	t.publish(&event{
		sortKey: sim.sortKeyAt(at), kind: given.text("type"), body: f.object(),
		unlisted: raw.Unlisted, unstreamed: raw.Unstreamed,
	})
	return id
}

// History returns the JSON of the events that a full read lists now.
func (t *Thread) History() []string {
	t.sim.mu.Lock()
	defer t.sim.mu.Unlock()
	bodies := make([]string, len(t.history))
	for i, e := range t.history {
		bodies[i] = string(e.body)
	}
	return bodies
}
