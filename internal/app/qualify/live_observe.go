package qualify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/store"
)

// What many live steps expect.
const (
	pausedAndWaits   = "Platform: paused, no answer, no result."
	allowedAndRan    = "Platform: paused, answered allow, ran."
	deniedWithError  = "Platform: paused, answered deny, ended in an error."
	waitsForReview   = pausedAndWaits + " Log: pending."
	ranAfterApproval = signed + allowedAndRan + " Log: human_allowed."
)

// answers returns the confirmations of the session's call that the platform has processed.
func (s *liveSession) answers() []wire.Event {
	return where(s.history, func(e wire.Event) bool { return e.Answer != nil && e.Answer.Call == s.call.ID && !e.At.IsZero() })
}

// results returns the results of the session's call, from its own thread if that is a subagent's.
func (s *liveSession) results() []wire.Event {
	history := s.history
	if s.call.Thread != "" {
		history = s.threadHistory
	}
	return where(history, func(e wire.Event) bool { return e.Result != nil && e.Result.Call == s.call.ID })
}

func (s *liveSession) paused() bool { return s.call.Call.Permission == wire.Ask }

// pause says whether the platform held the session's call for an answer.
func (s *liveSession) pause() string {
	if s.paused() {
		return "paused"
	}
	return fmt.Sprintf("not paused (%.50s)", cmp.Or(s.call.Call.Permission, "no permission shown"))
}

// fate says what history shows of the session's call.
func (s *liveSession) fate() string {
	answers, results := "no answer", "no result"
	if len(s.answers()) > 0 {
		answers = "answered " + list(s.answers(), func(e wire.Event) string { return fmt.Sprintf("%.50s", e.Answer.Result) })
	}
	if len(s.results()) > 0 {
		results = list(s.results(), func(e wire.Event) string {
			if e.Result.Failed {
				return "ended in an error"
			}
			return "ran"
		})
	}
	return fmt.Sprintf("Platform: %s, %s, %s.", s.pause(), answers, results)
}

func (s *liveSession) ran() string {
	return "It ran: " + yesNo(slices.ContainsFunc(s.results(), func(e wire.Event) bool { return !e.Result.Failed })) + "."
}

// logged returns the session's call as the store has it. Its class is empty until Holdpoint has seen it.
func (l *liveBench) logged() *call.Call {
	c, err := l.store.Call(l.ctx, l.session.ID, l.session.call.ID)
	if errors.Is(err, store.ErrNotFound) {
		return &call.Call{}
	}
	return must(c, err)
}

// awaitResult waits until history shows the call's result, and the answer that led to it.
func (l *liveBench) awaitResult() {
	s := l.session
	l.await("history shows the call's answer and its result", func() bool {
		return len(s.results()) > 0 && (!s.paused() || len(s.answers()) > 0)
	})
	l.note = fmt.Sprintf("The result was: “%.200s”", s.results()[0].Text())
}

// outcome says what became of the call once it has ended: on the platform, and by the log.
func (l *liveBench) outcome() string {
	l.awaitResult()
	if l.session.call.Thread != "" {
		ctx, cancel := context.WithTimeout(l.ctx, requestTime)
		defer cancel()
		_ = l.watcher.Search(ctx, l.session.ID) // this only saves the wait for the next read of every thread
	}
	l.await("Holdpoint has recorded the call's end", func() bool {
		c := l.logged()
		return c.Class != "" && len(c.Results) > 0 && len(c.Confirmations) >= len(l.session.answers())
	})
	return l.session.fate() + l.class()
}

// awaitReview waits until the call is in the queue for people, or never will be.
func (l *liveBench) awaitReview() {
	l.await("Holdpoint has judged the call", func() bool {
		c := l.logged()
		return c.Class != "" && (c.Waiting() || !c.Open() || c.Decision != nil)
	})
}

// waiting is outcome for a call that should wait for people.
func (l *liveBench) waiting() string {
	l.awaitReview()
	l.linger()
	l.checkUndisturbed()
	return l.session.fate() + l.class()
}

// checkUndisturbed ends the step if another client, such as a second Holdpoint, answered before this one had tried to.
func (l *liveBench) checkUndisturbed() {
	if len(l.session.answers()) > 0 && len(l.logged().Attempts) == 0 {
		cannotObserve("Another client answered the call first.")
	}
}

// answered is outcome for a call that Holdpoint should answer.
func (l *liveBench) answered() string {
	observed := l.outcome()
	l.checkUndisturbed()
	return observed
}

func (l *liveBench) class() string { return fmt.Sprintf(" Log: %s.", l.logged().Class) }

// decide has QA sign a decision on the call.
func (l *liveBench) decide(decision string) string {
	said := l.sign(qa, draftOn(l.logged(), decision))
	if said != signed {
		panic(errors.New(said))
	}
	return said
}

// permissionIn says how an agent's configuration, which may be nil, has a built-in tool.
func permissionIn(shown *wire.Agent, tool string) string {
	if shown == nil {
		return "No configuration is shown."
	}
	enabled, permission := must(agentconfig.Parse(shown.Raw)).Permission(agentconfig.Tool{Kind: agentconfig.Builtin, Name: tool})
	if !enabled {
		permission = "disabled"
	}
	return fmt.Sprintf("The configuration has %s as %.50s.", tool, permission)
}

// sample is a session that has made one call and been archived. The cases that only read share it.
type sample struct {
	session       *liveSession
	before, after wire.Snapshot // its turn
	problem       error         // why there is none
}

// sample plays that session, unless that has been tried.
func (l *liveBench) sample() *sample {
	if l.sampled == nil {
		l.sampled = &sample{}
		l.sampled.problem = caught(l.playSample)
	}
	if l.sampled.problem != nil {
		cannotObserve("%v", l.sampled.problem)
	}
	return l.sampled
}

func (l *liveBench) playSample() {
	l.newSession()
	s := l.session
	l.sampled.session, l.sampled.before = s, s.object
	l.ask(listFiles)
	l.await("the turn has ended", s.turnEnded)
	l.linger()
	l.sampled.after = s.object
	l.endSession()
}

// compare says how many of some events another read lacks, or shows differently. Queued events may come and go.
func compare(events, other []wire.Event) string {
	var missing, changed int
	for _, e := range where(events, func(e wire.Event) bool { return !e.At.IsZero() }) {
		i := slices.IndexFunc(other, func(o wire.Event) bool { return o.ID == e.ID })
		if i < 0 {
			missing++
		} else if !wire.Agree(e, other[i]) {
			changed++
		}
	}
	return fmt.Sprintf("Events missing: %d. Events changed: %d.", missing, changed)
}

const sameEvents = "Events missing: 0. Events changed: 0."
