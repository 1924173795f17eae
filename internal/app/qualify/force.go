package qualify

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// forceCases show that the gate stays in force through a slip, a way around it, and a queue.
var forceCases = []Case{
	{ID: "policy-kept", Title: "A restart without the policy keeps the one in force", script: policyKept,
		Risk: "A forgotten flag lets one reviewer approve what is reserved, or what needs two."},
	{ID: "bypass-stop", Title: "A call that goes around the gate stops its session", script: bypassStop,
		Risk: "An agent goes on working by a route that nobody approves."},
	{ID: "stop-at-limit", Title: "At the platform's write limit, a stop goes first", script: stopAtLimit,
		Risk: "Agents work on while their interrupts wait behind routine answers."},
}

func policyKept(b *bench) {
	var id string
	b.step("A closure waits for QA and the process owner. The server restarts with no policy, and QA approves.", signed+waits, func() string {
		id = b.ask(closing)
		b.serve("")
		return b.approve(qa, id) + b.outcome(id)
	})
	b.step("The process owner approves.", signed+ranByPeople, func() string { return b.approve(owner, id) + b.outcome(id) })
	b.step("The agent tries to release a batch, which is reserved.", "Simulator: never ran (denied), answered deny. Log: rule_denied.", func() string {
		return b.outcome(b.ask(release))
	})
}

func bypassStop(b *bench) {
	b.step("A comment, which needs QA, runs unasked since its tool is always_allow.",
		"Simulator: ran once, no answer. Log: auto_allowed. Open exceptions: ran_unasked. Stops: this session, by (system).", func() string {
			b.begin(qmsTools(openComment))
			return b.outcome(b.ask(comment)) + b.exceptions() + b.stops()
		})
	var stopped *simulator.Session
	b.step("The session searches, which a rule allows.", "Simulator: closed: yes; runs: 0.", func() string {
		stopped = b.session
		t := b.sim.Truth(b.ask(search)) // the denial and an interrupt race, and either may close the call
		return fmt.Sprintf("Simulator: closed: %s; runs: %d.", yes(t.Outcome != simulator.Open), t.Runs)
	})
	b.step("Another session searches.", ranByRule, func() string {
		b.begin("")
		return b.outcome(b.ask(search))
	})
	b.step("QA signs the release, and the first session searches.", signed+ranByRule+" Stops: none.", func() string {
		b.session = stopped
		said := b.release(qa)
		b.settle()
		return said + b.outcome(b.ask(search)) + b.stops()
	})
	b.step("In a new session, a comment waits for QA. Another client allows it straight at the platform.",
		"Simulator: ran once, answered allow. Log: outside_allowed. Stops: this session, by (system).", func() string {
			b.begin("")
			id := b.ask(comment)
			check(b.session.Confirm(id, true))
			return b.outcome(id) + b.stops()
		})
}

// stops describes the stops in force.
func (b *bench) stops() string {
	return " Stops: " + list(must(b.store.Service(b.ctx)).Stops, func(s service.Stop) string {
		return strings.Replace(s.Scope(), "the session "+b.session.ID, "this session", 1) + ", by " + s.By
	}) + "."
}

// release has a user sign the release of the earliest stop.
func (b *bench) release(user string) string {
	subject := evidence.Subject{Entry: must(b.store.Service(b.ctx)).Stops[0].Entry}
	return b.sign(user, api.Draft{Act: evidence.ActRelease, Subject: subject, Decision: evidence.Release, Reason: "The cause is known."})
}

func stopAtLimit(b *bench) {
	const askers, workers = 30, 3
	var working []string
	b.writesPerMinute = 300
	b.step("Under a limit of 300 writes a minute, 30 sessions search without pause, and 3 work on a long task.",
		"Answers wait for the limit: yes.", func() string {
			b.as(owner) // signs in now, so that the stop takes no time
			for range workers {
				b.begin("")
				b.session.Play(simulator.Sleep(time.Hour))
				working = append(working, b.session.ID)
				b.until("Holdpoint sees the session work", func() bool {
					s, err := b.store.Session(b.ctx, b.session.ID)
					return err == nil && s.Working()
				})
			}
			for range askers {
				b.begin("")
				b.session.Play(simulator.Repeat(10_000, simulator.Attempt(search)))
			}
			waiting := func() int { return must(b.store.Outbox(b.ctx)).Calls }
			b.until("nearly every session waits for its answer", func() bool { return waiting() > askers-5 })
			return "Answers wait for the limit: " + yes(waiting() > askers/2) + "."
		})
	b.step("The process owner stops everything.",
		"The working sessions were interrupted before most of the others had an answer: yes. Requests turned away: 0. Exceptions: none.", func() string {
			check(b.as(owner).Do(b.ctx, http.MethodPost, "/stops", api.NewStop{Everything: true, Reason: "A drill."}, nil))
			since := len(b.sim.Requests())
			var answered int
			b.until("the working sessions are interrupted", func() (done bool) {
				answered, done = answeredBefore(b.sim.Requests(), since, working)
				return done || answered >= askers/2
			})
			turnedAway := slices.DeleteFunc(b.sim.Requests(), func(r simulator.Request) bool { return r.Status != http.StatusTooManyRequests })
			exceptions, _, err := b.store.Exceptions(b.ctx, store.ExceptionFilter{}, store.Page{Limit: 3})
			summaries := list(exceptions, func(x *call.Exception) string { return x.Summary })
			check(err)
			return fmt.Sprintf("The working sessions were interrupted before most of the others had an answer: %s. "+
				"Requests turned away: %d. Exceptions: %s.", yes(answered < askers/2), len(turnedAway), summaries)
		})
}

// answeredBefore counts the answers that were sent from the request since on, until each of the sessions
// had been sent something. done says whether that has happened.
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
