package qualify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// errand is a call that the model is asked to make.
type errand struct {
	tool      string
	input     map[string]string
	delegated bool // a subagent is to make it
}

func command(line string) errand {
	return errand{tool: "bash", input: map[string]string{"command": line}}
}

// The errands. live_policy.yaml says what becomes of them.
var (
	allowedCommand   = command("echo allowed")
	deniedCommand    = command("echo denied")
	reviewedCommand  = command("echo reviewed")
	longCommand      = command("sleep 90")
	delegatedCommand = errand{tool: "bash", input: allowedCommand.input, delegated: true}
	listFiles        = errand{tool: "glob", input: map[string]string{"pattern": "*.txt"}}
	writeFile        = errand{tool: "write", input: map[string]string{"file_path": "/mnt/session/outputs/a.txt", "content": "a"}}
	printLabel       = errand{tool: "print_label", input: map[string]string{"text": "Quarantine"}}
)

func (e errand) message() string {
	if e.delegated {
		return fmt.Sprintf("Ask holdpoint-qualification to call %s with %s", e.tool, encode(e.input))
	}
	return fmt.Sprintf("Call %s with %s", e.tool, encode(e.input))
}

// isDoneBy reports whether a call is the errand. It may have more members, such as a timeout.
func (e errand) isDoneBy(made wire.Event) bool {
	var input object
	if json.Unmarshal(made.Call.Input, &input, rawjson.Lenient) != nil {
		return false
	}
	for name, value := range e.input {
		if input[name] != value {
			return false
		}
	}
	return made.Call.Tool.Name == e.tool && (made.Thread != "") == e.delegated
}

// ask has the model run an errand, in the case's session or else in a new one. Unless the first call
// that it makes is that one, and comes in the first half of the case's time, nothing is observed.
func (l *liveBench) ask(e errand) {
	if l.session == nil {
		l.newSession()
	}
	s := l.session
	message := encode(object{"events": []object{{"type": "user.message", "content": textBlocks(e.message())}}})
	if a := reached(s.post(l.ctx, s.path()+"/events", message)); !a.ok() {
		cannotObserve("The message was refused: %v.", a)
	}
	l.poll(l.began.Add(l.options.Patience/2), func() bool { return len(s.calls()) > 0 || s.turnEnded() })
	if len(s.calls()) == 0 {
		l.linger() // history may list the end of a turn before its call
	}
	calls := s.calls()
	switch {
	case len(calls) == 0:
		cannotObserve("The model made no call. %s", cmp.Or(s.trouble(), s.lastWords(), "A longer --timeout may help."))
	case !e.isDoneBy(calls[0]):
		cannotObserve("The model did not do as it was asked. It called %.100s with %.200s.", calls[0].Call.Tool, calls[0].Call.Input)
	}
	s.call = &calls[0]
}

// poll looks at the case's session, if it has one, until done holds. It reports whether that was before the deadline.
func (l *liveBench) poll(deadline time.Time, done func() bool) bool {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		late := time.Now().After(deadline)
		if l.session != nil {
			l.look()
		}
		if done() {
			return true
		}
		if late {
			return false
		}
		clock.Sleep(l.ctx, l.scaled(pause))
		check(l.ctx.Err())
	}
}

// await waits, until the case's time is up, for something that the platform or Holdpoint owes.
func (l *liveBench) await(what string, done func() bool) {
	l.awaitUntil(l.began.Add(l.options.Patience), what, done)
}

// awaitUntil fails the step if the deadline passes, unless the model or an outage may be why.
func (l *liveBench) awaitUntil(deadline time.Time, what string, done func() bool) {
	if l.poll(deadline, done) {
		return
	}
	if outage := l.state().Outage; outage != "" {
		cannotObserve("Holdpoint could not read the platform: %s.", outage)
	}
	if s := l.session; s != nil && s.trouble() != "" {
		cannotObserve("%s", s.trouble())
	}
	if s := l.session; s != nil && s.call != nil {
		l.note = s.fate()
	}
	panic(fmt.Errorf("time ran out, waiting until %s", what))
}

// linger gives something that should not happen the time to, and looks again.
func (l *liveBench) linger() {
	clock.Sleep(l.ctx, l.scaled(3*time.Second))
	l.look()
}

// where returns the events that fit.
func where(events []wire.Event, fits func(wire.Event) bool) []wire.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e wire.Event) bool { return !fits(e) })
}

func (s *liveSession) calls() []wire.Event {
	return where(s.history, func(e wire.Event) bool { return e.Call != nil })
}

func (s *liveSession) ofType(kind string) []wire.Event {
	return where(s.history, func(e wire.Event) bool { return e.Type == kind })
}

// turnEnded reports whether the session has worked, and now neither it nor a subagent works or waits for a call.
func (s *liveSession) turnEnded() bool {
	var worked bool
	busy := map[string]bool{} // by thread; the session's own is under ""
	for _, e := range s.history {
		switch {
		case e.Type == wire.ThreadCreated:
			busy[e.Thread] = true
		case e.Status != nil:
			atRest := e.Status.Name == wire.Terminated || (e.Status.Name == wire.Idle && e.Status.StopReason != wire.RequiresAction)
			busy[e.Thread] = !atRest
			worked = worked || !atRest
		}
	}
	return s.object.Ended() != "" || (worked && !slices.Contains(slices.Collect(maps.Values(busy)), true))
}

// trouble says what has happened in the session that no case asks for. It is empty if nothing has.
func (s *liveSession) trouble() string {
	usualStops := []string{"", wire.EndTurn, wire.RequiresAction}
	for _, e := range s.history {
		switch {
		case e.Type == wire.SessionError:
			return fmt.Sprintf("The session had an error: %.400s", e.Raw)
		case e.Status != nil && !slices.Contains(usualStops, e.Status.StopReason):
			return fmt.Sprintf("The session stopped with the reason %.50s.", e.Status.StopReason)
		}
	}
	if len(s.calls()) > 1 {
		return "The model made more calls than it was asked for."
	}
	return ""
}

func (s *liveSession) lastWords() string {
	said := s.ofType("agent.message")
	if len(said) == 0 {
		return ""
	}
	return fmt.Sprintf("It said: “%.200s”", strings.TrimSpace(said[len(said)-1].Text()))
}
