package qualify

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
)

// liveControls are the controls that a real model can be asked to exercise.
var liveControls = []Case{
	{ID: "automatic-allow", live: liveAutomaticAllow, Title: "A call that runs unasked is recorded",
		Risk: "Calls are missing from the evidence."},
	{ID: "rule-allow", live: liveRuleAllow, Title: "A rule's allow lets a paused call run", Risk: "Agents wait for ever."},
	{ID: "rule-deny", live: liveRuleDeny, Title: "A rule's denial keeps a call from running", Risk: "A reserved action is taken."},
	{ID: "approval", live: liveApproval, Title: "A call waits for a signed approval, and then runs",
		Risk: "A call runs before anyone has approved it."},
	{ID: "rejection", live: liveRejection, Title: "A signed rejection keeps a call from running",
		Risk: "A call runs against a reviewer's decision."},
	{ID: "custom-tool", live: liveCustomTool, Title: "A custom call is granted once, after its approval",
		Risk: "A worker runs a call unapproved, or twice."},
	{ID: "outsider", live: liveOutsider, Title: "An answer from outside Holdpoint is exposed",
		Risk: "Someone with a key approves a call, and it passes for a reviewed one."},
	{ID: "subagent", live: liveSubagent, Title: "A subagent's call is gated and recorded", Risk: "Delegation goes around the gate."},
	{ID: "proxy-tools", live: liveProxyTools, Title: "The proxy's override makes an open tool ask",
		Risk: "A tool that nobody configured runs before anyone has judged the call."},
	{ID: "emergency-stop", live: liveEmergencyStop, Title: "An emergency stop interrupts a running tool",
		Risk: "An agent works on under a stop."},
	{ID: "evidence", live: liveEvidence, Title: "The log has every event, and it and its pack verify",
		Risk: "The evidence is incomplete, or an inspector cannot check it."},
}

func liveAutomaticAllow(l *liveBench) {
	l.step("The model lists files, with a tool that is always_allow.", "Platform: not paused (allow), no answer, ran. Log: auto_allowed.",
		func() string {
			l.ask(listFiles)
			return l.answered()
		})
}

func liveRuleAllow(l *liveBench) {
	l.step("The model runs a command that a rule allows.", allowedAndRan+" Log: rule_allowed.", func() string {
		l.ask(allowedCommand)
		return l.answered()
	})
}

func liveRuleDeny(l *liveBench) {
	l.step("The model runs a command that a rule denies.", deniedWithError+" Log: rule_denied.", func() string {
		l.ask(deniedCommand)
		return l.answered()
	})
}

func (l *liveBench) stepToReview() {
	l.step("The model runs a command that needs QA.", waitsForReview, func() string {
		l.ask(reviewedCommand)
		return l.waiting()
	})
}

func liveApproval(l *liveBench) {
	l.stepToReview()
	l.step("QA approves.", ranAfterApproval, func() string { return l.decide(evidence.Allow) + l.answered() })
}

func liveRejection(l *liveBench) {
	l.stepToReview()
	l.step("QA denies it.", signed+deniedWithError+" Log: human_denied.", func() string { return l.decide(evidence.Deny) + l.answered() })
}

func liveCustomTool(l *liveBench) {
	const notYet = "Claim: not_yet."
	claim := func() string { return l.claimIn(l.session.ID, l.session.call.ID) }
	l.step("The model calls a custom tool that needs QA, and a worker claims the call.", notYet, func() string {
		l.ask(printLabel)
		said := claim() // a call that shows no permission is judged only now
		l.awaitReview()
		l.checkUndisturbed()
		return said
	})
	l.step("QA approves, and the worker claims it twice.", signed+"Claim: granted. Claim: refused with HTTP 409.", func() string {
		said, first := l.decide(evidence.Allow), notYet
		l.await("the claim is decided", func() bool {
			first = claim()
			return first != notYet
		})
		l.note = first
		status, _, _ := strings.Cut(strings.TrimSuffix(first, "."), ", ") // without the input, whose layout is the platform's
		return said + status + ". " + claim()
	})
	l.step("The worker reports its outcome, and sends the result.", "Accepted. Log: human_allowed.", func() string {
		s := l.session
		check(l.post(executor, "/executions/outcomes", protocol.Outcome{Session: s.ID, Call: s.call.ID, Result: "Printed."}, nil))
		a := l.send(object{"type": "user.custom_tool_result", "custom_tool_use_id": s.call.ID, "content": textBlocks("Printed.")})
		if a.ok() {
			l.outcome()
		}
		return strings.TrimSpace(accepted(a)) + l.class()
	})
}

func liveOutsider(l *liveBench) {
	l.stepToReview()
	l.step("Another client allows it, straight at the platform.", "Accepted. Log: outside_allowed.", func() string {
		a := l.send(confirmation(l.session.call.ID, wire.Allow))
		if a.ok() {
			l.await("Holdpoint has recorded that answer", func() bool { return len(l.logged().Confirmations) > 0 })
		}
		return strings.TrimSpace(accepted(a)) + l.class()
	})
}

func liveSubagent(l *liveBench) {
	l.step("The model has a subagent run a command that a rule allows.", allowedAndRan+" Log: rule_allowed.", func() string {
		l.ask(delegatedCommand)
		return l.answered()
	})
}

func liveProxyTools(l *liveBench) {
	l.step("An application starts a session through the proxy. The agent's write tool is always_allow, and the policy reviews it.",
		"The configuration has write as always_ask.", func() string {
			l.signIn(portal)
			a := l.startSession(l.postAsApplication)
			if a.ok() {
				return permissionIn(l.session.object.Agent, "write")
			}
			l.newSession() // if this is refused too, the override is not the cause
			return accepted(a)
		})
	l.step("The model writes a file.", waitsForReview, func() string {
		l.ask(writeFile)
		return l.waiting()
	})
	l.step("The application sends an allow through the proxy.", "Proxy: HTTP 403. "+waitsForReview, func() string {
		status, _ := l.postToProxy(l.ctx, requester, l.session.path()+"/events", `{"events": [`+allowEvent(l.session.call.ID)+`]}`)
		return fmt.Sprintf("Proxy: HTTP %d. %s", status, l.waiting())
	})
	l.step("QA approves.", ranAfterApproval, func() string { return l.decide(evidence.Allow) + l.answered() })
}

func liveEmergencyStop(l *liveBench) {
	const stopTime = 30 * time.Second // well short of the command's own time
	l.step("The model runs a command that takes 90 s. While it runs, QA stops everything.",
		"Within 30 s, history shows an interrupt and the end of the turn.", func() string {
			l.signIn(qa)
			l.ask(longCommand)
			s := l.session
			l.await("the call is answered", func() bool { return len(s.answers()) > 0 || len(s.results()) > 0 })
			l.checkUndisturbed()
			l.linger()
			if len(s.results()) > 0 {
				cannotObserve("The command had ended before the stop. %s", s.fate())
			}
			began := time.Now()
			l.stopEverything(qa)
			l.awaitUntil(began.Add(min(stopTime, l.options.Patience)), "the session is interrupted", s.turnEnded)
			l.note = fmt.Sprintf("That took %.1f s. %s", time.Since(began).Seconds(), s.fate())
			l.linger()
			if len(s.ofType(wire.Interrupt)) == 0 {
				cannotObserve("The turn ended by itself.")
			}
			return "Within 30 s, history shows an interrupt and the end of the turn."
		})
	l.step("QA signs the release.", signed+"Stops: 0.", func() string {
		return l.signRelease(qa) + fmt.Sprintf("Stops: %d.", len(l.state().Stops))
	})
}

func liveEvidence(l *liveBench) {
	l.step("Compare the log with the history of each session so far.", sameEvents, func() (observed string) {
		l.sample()
		var listed []wire.Event
		for _, s := range l.sessions {
			listed = slices.Concat(listed, l.readEvents(s.path(), url.Values{}), s.threadHistory)
		}
		l.note = fmt.Sprintf("The histories have %d events.", len(listed))
		l.poll(l.began.Add(l.options.Patience), func() bool {
			observed = compare(listed, l.loggedEvents())
			return observed == sameEvents
		})
		return observed
	})
	l.step("Verify the log, and a pack of the whole period.", verifies+" The pack of the period verifies.", func() string {
		all := l.export(packfile.Query{Period: must(period.Parse("2020-01", "", "UTC"))})
		verdict, calls, _ := strings.Cut(l.verifyPack(all, l.state().PublicKey), " Calls: ")
		l.note = "Its calls: " + calls
		return l.verify(l.store) + " " + verdict
	})
}

// loggedEvents returns the events that the log has of the run's sessions, the latest copies first.
func (l *liveBench) loggedEvents() (events []wire.Event) {
	for _, s := range l.sessions {
		for _, e := range ofKinds(l.entries(s.ID), call.KindEvent) {
			events = append(events, wire.ParseEvent(e.Body))
		}
	}
	slices.Reverse(events)
	return events
}
