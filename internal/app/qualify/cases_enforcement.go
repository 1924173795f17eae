package qualify

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// enforcementCases show that the gate still holds after a forgotten flag, a bypass, and at the write limit.
var enforcementCases = []Case{
	{ID: "policy-kept", script: policyKept, Title: "A restart without the policy keeps the one in force",
		Risk: "A forgotten flag lets one reviewer approve what is reserved, or what needs two."},
	{ID: "bypass-stop", script: bypassStop, Title: "A call that goes around the gate stops its session",
		Risk: "An agent goes on working by a route that nobody approves."},
	{ID: "stop-at-limit", script: stopAtLimit, Title: "At the platform's write limit, a stop goes first",
		Risk: "Agents work on while their interrupts wait behind routine answers."},
}

func policyKept(b *bench) {
	var id string
	b.step("A closure waits for QA and the process owner. The server restarts with no policy, and QA approves.",
		signed+waits, func() string {
			id = b.attempt(closure)
			b.startServer("")
			return b.approve(qa, id) + b.outcome(id)
		})
	b.step("The process owner approves.", signed+ranByPeople, func() string {
		return b.approve(owner, id) + b.outcome(id)
	})
	b.step("The agent tries to release a batch, which is reserved.", deniedByRule, func() string {
		return b.outcome(b.attempt(release))
	})
}

func bypassStop(b *bench) {
	b.step("A comment, which needs QA, runs unasked since its tool is always_allow.",
		ranUnasked+" Open exceptions: ran_unasked. Stops: this session, by (system).", func() string {
			b.newSession(qmsTools(openComment))
			return b.outcome(b.attempt(comment)) + b.exceptions() + b.stops()
		})
	var stopped *simulator.Session
	b.step("The session searches, which a rule allows.", "Simulator: closed: yes; runs: 0.", func() string {
		stopped = b.session
		return b.searchUnderStop()
	})
	b.step("Another session searches.", ranByRule, func() string {
		b.newSession("")
		return b.outcome(b.attempt(search))
	})
	b.step("QA signs the release, and the first session searches.", signed+ranByRule+" Stops: none.", func() string {
		b.session = stopped
		said := b.signRelease(qa)
		b.settle()
		return said + b.outcome(b.attempt(search)) + b.stops()
	})
	b.step("In a new session, a comment waits for QA. Another client allows it straight at the platform.",
		"Simulator: ran once, answered allow. Log: outside_allowed. Stops: this session, by (system).", func() string {
			b.newSession("")
			id := b.attempt(comment)
			check(b.session.Confirm(id, true))
			return b.outcome(id) + b.stops()
		})
}

func stopAtLimit(b *bench) {
	const askers, workers = 30, 3
	var working []string
	b.writesPerMinute = 300
	b.step("Under a limit of 300 writes a minute, 30 sessions search without pause, and 3 work on a long task.",
		"Answers wait for the limit: yes.", func() string {
			b.signIn(owner) // signs in now, so that the stop takes no time
			for range workers {
				b.newSession("")
				b.session.Play(simulator.Sleep(time.Hour))
				working = append(working, b.session.ID)
				b.until("Holdpoint sees the session work", func() bool {
					s, err := b.store.Session(b.ctx, b.session.ID)
					return err == nil && s.Working()
				})
			}
			for range askers {
				b.newSession("")
				b.session.Play(simulator.Repeat(10_000, simulator.Attempt(search)))
			}
			waiting := func() int { return must(b.store.Outbox(b.ctx)).Calls }
			b.until("nearly every session waits for its answer", func() bool { return waiting() > askers-5 })
			return "Answers wait for the limit: " + yesNo(waiting() > askers/2) + "."
		})
	b.step("The process owner stops everything.",
		"The working sessions were interrupted before most of the others had an answer: yes. Requests turned away: 0. "+
			"Exceptions: none.",
		func() string {
			b.stopEverything(owner)
			since := len(b.sim.Requests())
			var answered int
			b.until("the working sessions are interrupted", func() (done bool) {
				answered, done = answeredBefore(b.sim.Requests(), since, working)
				return done || answered >= askers/2
			})
			turnedAway := b.countRequests(func(r simulator.Request) bool { return r.Status == http.StatusTooManyRequests })
			exceptions, _, err := b.store.Exceptions(b.ctx, store.ExceptionFilter{}, store.Page{Limit: 3})
			check(err)
			summaries := list(exceptions, func(x *call.Exception) string { return x.Summary })
			return fmt.Sprintf("The working sessions were interrupted before most of the others had an answer: %s. "+
				"Requests turned away: %d. Exceptions: %s.", yesNo(answered < askers/2), turnedAway, summaries)
		})
}

// answeredBefore counts the answers in requests[since:] that were sent before every one of the sessions
// had been sent something. done says whether every one has.
func answeredBefore(requests []simulator.Request, since int, sessions []string) (answered int, done bool) {
	unreached := slices.Clone(sessions)
	for i, r := range requests {
		if r.Route != simulator.RouteSend || len(unreached) == 0 {
			continue
		}
		unreached = slices.DeleteFunc(unreached, func(id string) bool { return id == r.Session })
		if i >= since && len(r.Calls) > 0 {
			answered++
		}
	}
	return answered, len(unreached) == 0
}
