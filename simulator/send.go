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

var clientTypes = []string{
	userMessage, userOutcome, userInterrupt, userConfirmation, userResult, userCustomResult, systemMessage,
}

// A clientEvent is an event as a client sends it.
type clientEvent struct {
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

func (in clientEvent) callID() string { return cmp.Or(in.ToolUseID, in.CustomToolUseID) }

// fields returns the event's members other than its type, for the stored event to repeat.
func (in clientEvent) fields() fields {
	typeOnly := len(`{"type":""`) + len(in.Type)
	body := encode(in)
	return body[typeOnly : len(body)-1]
}

// validate checks what does not depend on the session.
func (in clientEvent) validate() error {
	isMessage := in.Type == userMessage || in.Type == systemMessage
	validResult := in.Result == deny || (in.Result == allow && in.DenyMessage == "")
	isEmptyText := func(block object) bool { return block["type"] == "text" && block["text"] == "" }
	switch {
	case !slices.Contains(clientTypes, in.Type):
		return invalid("a client cannot send type %q", in.Type)
	case in.Type == userConfirmation && !validResult:
		return invalid("result must be allow or deny, and deny_message goes only with deny")
	case isMessage && len(in.Content) == 0:
		return invalid("a message needs content")
	case len(in.Rest) > 0 && in.Type != userOutcome:
		return invalid("unknown fields %s", in.Rest)
	case in.Thread != "" && in.Type != userInterrupt:
		return invalid("only an interrupt takes session_thread_id")
	case in.CustomToolUseID != "" && in.Type != userCustomResult, in.ToolUseID != "" && in.Type == userCustomResult:
		return invalid("a custom result names its call in custom_tool_use_id, and other answers in tool_use_id")
	case slices.ContainsFunc(in.Content, isEmptyText):
		return invalid("a text block is empty")
	}
	return nil
}

// checkBatch refuses a batch as a whole, before any of it takes effect.
func (s *Session) checkBatch(batch []clientEvent) error {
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
			err = s.checkConfirmation(in)
		case userResult, userCustomResult:
			err = s.checkResult(in)
		case userInterrupt:
			if t := s.threads[in.Thread]; in.Thread != "" && (t == nil || t.status == terminated) {
				err = invalid("no live thread %q", in.Thread)
			}
			if in.Thread == "" || in.Thread == s.primary.ID {
				paused = false
			}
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

func (s *Session) checkConfirmation(in clientEvent) error {
	switch c := s.findCall(in.callID()); {
	case c == nil || c.Permission != ask:
		return invalid("no call %q has asked", in.callID())
	case s.sim.quirks.RefuseLate && (!c.undecided() || len(c.queued) > 0):
		return invalid("call %q no longer waits for a confirmation", c.ID)
	}
	return nil
}

func (s *Session) checkResult(in clientEvent) error {
	switch c := s.findCall(in.callID()); {
	case c == nil || !c.byClient || c.clientResultType() != in.Type:
		return invalid("no call %q takes a %s", in.callID(), in.Type)
	case c.thread.status == terminated:
		return invalid("the thread of call %q is terminated", c.ID)
	case c.Permission == ask && c.undecided():
		return invalid("call %q has not been confirmed", c.ID)
	}
	return nil
}

// applyBatch applies a checked batch and returns the events that it stored.
// However many messages the batch holds, they make one turn.
func (s *Session) applyBatch(batch []clientEvent) (stored [][]byte) {
	var touched []*Thread
	startsTurn := false
	for _, in := range batch {
		var e *event
		c := s.findCall(in.callID())
		switch in.Type {
		case userConfirmation:
			e = c.confirm(in)
			touched = append(touched, c.thread)
		case userResult, userCustomResult:
			e = c.takeResult(in)
			touched = append(touched, c.thread)
		case userInterrupt:
			var reached []*Thread
			e, reached = s.interrupt(in)
			touched = append(touched, reached...)
		default:
			e = s.primary.emit(in.Type, in.fields())
			startsTurn = startsTurn || in.Type != systemMessage
		}
		if e != nil {
			stored = append(stored, e.body)
		}
	}
	for _, t := range slices.Compact(touched) {
		t.advance()
	}
	if startsTurn {
		s.primary.playSteps(s.replyTo(batch))
	}
	return stored
}

// discardBatch answers a checked batch as if it were queued, and stores nothing.
func (s *Session) discardBatch(batch []clientEvent) (claimed [][]byte) {
	for _, in := range batch {
		id := s.sim.newID("sevt")
		if in.Type == userConfirmation {
			received := s.findCall(in.callID()).receive(id, in)
			received.Vanished = true
		}
		claimed = append(claimed, s.sim.newEvent(in.Type, id, time.Time{}, in.fields()).body)
	}
	return claimed
}

// takeResult returns nil for a closed call, whose result is ignored.
func (c *call) takeResult(in clientEvent) *event {
	c.Results++
	if c.Outcome != Open {
		return nil
	}
	t := c.thread
	e := t.publishAnswer(in.Type, t.sim.newID("sevt"), t.sim.now(), in.fields())
	c.Runs++
	c.close(Ran)
	t.setRunning()
	return e
}

func (s *Session) interrupt(in clientEvent) (e *event, reached []*Thread) {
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
		t.setRunning()
		t.dropScript()
		open := t.openCalls()
		for _, c := range open {
			c.fail(Interrupted, "The call was interrupted. It can be tried again.")
		}
		for _, c := range open {
			t.processConfirmations(c)
		}
		reached = append(reached, t)
	}
	return e, reached
}

func (sim *Simulator) sendEvents(r *request) ([]byte, error) {
	if err := r.session.checkBatch(r.batch); err != nil {
		return nil, err
	}
	apply := r.session.applyBatch
	if r.fault.Vanish {
		apply = r.session.discardBatch
	}
	stored := apply(r.batch)
	if r.fault.EmptyData {
		stored = nil
	}
	return dataField(stored).object(), nil
}
