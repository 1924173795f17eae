package simulator

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// The events that a client can send.
const (
	userMessage      = "user.message"
	userOutcome      = "user.define_outcome"
	userInterrupt    = "user.interrupt"
	userConfirmation = "user.tool_confirmation"
	userResult       = "user.tool_result"
	userCustomResult = "user.custom_tool_result"
	systemMessage    = "system.message"
)

// An input is an event as a client sends it.
type input struct {
	Type            string   `json:"type"`
	ToolUseID       string   `json:"tool_use_id,omitzero"`
	CustomToolUseID string   `json:"custom_tool_use_id,omitzero"`
	Result          string   `json:"result,omitzero"`
	DenyMessage     string   `json:"deny_message,omitzero"`
	Thread          string   `json:"session_thread_id,omitzero"`
	Content         []object `json:"content,omitzero"`
	IsError         *bool    `json:"is_error,omitzero"`

	// Rest holds the other members, such as an outcome's description and rubric.
	Rest jsontext.Value `json:",embed"` //nolint:staticcheck // it does not know this library's embed option
}

func (in input) call() string { return cmp.Or(in.ToolUseID, in.CustomToolUseID) }

// fields returns what the stored event repeats.
func (in input) fields() fields {
	typeOnly := len(`{"type":""`) + len(in.Type)
	body := encode(in)
	return body[typeOnly : len(body)-1]
}

// validate checks what does not depend on the session.
func (in input) validate() error {
	switch in.Type {
	case userConfirmation:
		if in.Result != deny && (in.Result != allow || in.DenyMessage != "") {
			return invalid("result must be allow or deny, and deny_message goes only with deny")
		}
	case userMessage, systemMessage:
		if len(in.Content) == 0 {
			return invalid("a message needs content")
		}
	case userOutcome, userInterrupt, userResult, userCustomResult:
	default:
		return invalid("a client cannot send type %q", in.Type)
	}
	switch {
	case len(in.Rest) > 0 && in.Type != userOutcome:
		return invalid("unknown fields %s", in.Rest)
	case in.Thread != "" && in.Type != userInterrupt:
		return invalid("only an interrupt takes session_thread_id")
	case in.CustomToolUseID != "" && in.Type != userCustomResult, in.ToolUseID != "" && in.Type == userCustomResult:
		return invalid("a custom result names its call in custom_tool_use_id, and other answers in tool_use_id")
	case slices.ContainsFunc(in.Content, func(block object) bool { return block["type"] == "text" && block["text"] == "" }):
		return invalid("a text block is empty")
	}
	return nil
}

// admit refuses a batch as a whole, before any of it takes effect.
func (s *Session) admit(batch []input) error {
	switch {
	case s.deleted:
		return notFound("session", s.ID)
	case s.status == terminated:
		return invalid("session %q is terminated or archived", s.ID)
	case len(batch) == 0:
		return invalid("events: needs at least one")
	}
	paused := s.status == idle && len(s.primary.open) > 0
	for i, in := range batch {
		err := in.validate()
		if err != nil {
			return invalid("events[%d]: %v", i, err)
		}
		switch in.Type {
		case userConfirmation:
			err = s.admitConfirmation(in)
		case userResult, userCustomResult:
			err = s.admitResult(in)
		case userInterrupt:
			if t := s.threads[in.Thread]; in.Thread != "" && (t == nil || t.status == terminated) {
				err = invalid("no live thread %q", in.Thread)
			}
			paused = paused && in.Thread != "" && in.Thread != s.primary.ID
		case systemMessage:
			if i == 0 || i != len(batch)-1 {
				err = invalid("a system message comes last, after another event")
			}
		default:
			if paused {
				err = invalid("the session is waiting for answers to its calls")
			}
		}
		if err != nil {
			return invalid("events[%d]: %v", i, err)
		}
	}
	return nil
}

func (s *Session) admitConfirmation(in input) error {
	switch c := s.findCall(in.call()); {
	case c == nil || c.Permission != ask:
		return invalid("no call %q has asked", in.call())
	case s.sim.quirks.RefuseLate && (c.answered || len(c.queued) > 0 || c.Outcome != Open):
		return invalid("call %q no longer waits for a confirmation", c.ID)
	}
	return nil
}

func (s *Session) admitResult(in input) error {
	switch c := s.findCall(in.call()); {
	case c == nil || !c.byClient || c.clientResultType() != in.Type:
		return invalid("no call %q takes a %s", in.call(), in.Type)
	case c.thread.status == terminated:
		return invalid("the thread of call %q is terminated", c.ID)
	case c.Outcome == Open && c.Permission == ask && !c.answered:
		return invalid("call %q has not been confirmed", c.ID)
	}
	return nil
}

// accept applies an admitted batch and returns the events that it stored.
// However many messages the batch holds, they make one turn.
func (s *Session) accept(batch []input) (stored [][]byte) {
	var touched []*Thread
	spoken := false
	for _, in := range batch {
		var e *event
		switch c := s.findCall(in.call()); in.Type {
		case userConfirmation:
			e, touched = c.confirm(in), append(touched, c.thread)
		case userResult, userCustomResult:
			e, touched = c.takeResult(in), append(touched, c.thread)
		case userInterrupt:
			var reached []*Thread
			e, reached = s.interrupt(in)
			touched = append(touched, reached...)
		default:
			e, spoken = s.primary.emit(in.Type, in.fields()), spoken || in.Type != systemMessage
		}
		if e != nil {
			stored = append(stored, e.body)
		}
	}
	for _, t := range slices.Compact(touched) {
		t.advance()
	}
	if spoken {
		s.primary.begin(s.turn())
	}
	return stored
}

// vanish answers an admitted batch as if it were queued, and stores nothing.
func (s *Session) vanish(batch []input) (claimed [][]byte) {
	for _, in := range batch {
		id := s.sim.newID("sevt")
		if in.Type == userConfirmation {
			s.findCall(in.call()).receive(id, in).Vanished = true
		}
		claimed = append(claimed, s.sim.newEvent(in.Type, id, time.Time{}, in.fields()).body)
	}
	return claimed
}

// takeResult returns nil for a closed call, whose result is ignored.
func (c *call) takeResult(in input) *event {
	c.Results++
	if c.Outcome != Open {
		return nil
	}
	t := c.thread
	e := t.route(in.Type, t.sim.newID("sevt"), t.sim.now(), in.fields())
	c.Runs++
	c.close(Ran)
	t.wake()
	return e
}

func (s *Session) interrupt(in input) (e *event, reached []*Thread) {
	target, threads := s.primary, s.threadList
	if in.Thread != "" {
		target = s.threads[in.Thread]
		threads = listing[*Thread]{target}
	}
	e = target.emit(userInterrupt, in.fields())
	for _, t := range threads {
		if !t.busy {
			continue
		}
		t.wake()
		t.dropScript()
		open := t.openCalls()
		for _, c := range open {
			c.fail(Interrupted, "The call was interrupted. It can be tried again.")
		}
		for _, c := range open {
			t.takeConfirmations(c)
		}
		reached = append(reached, t)
	}
	return e, reached
}

func (sim *Simulator) sendEvents(r *request) ([]byte, error) {
	if err := r.session.admit(r.batch); err != nil {
		return nil, err
	}
	apply := r.session.accept
	if r.fault.Vanish {
		apply = r.session.vanish
	}
	stored := apply(r.batch)
	if r.fault.EmptyData {
		stored = nil
	}
	return data(stored).object(), nil
}
