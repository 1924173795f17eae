package qualify

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/simulator"
)

var continuityCases = []Case{
	{ID: "subagent", Title: "A subagent's calls are recorded and gated", Risk: "Delegated work escapes the record.", script: subagent},
	{ID: "session-deleted", Title: "Evidence outlives the platform's session", Risk: "Deleting a session erases what its agent did.", script: sessionDeleted},
	{ID: "expiry", Title: "Time escalates and denies, and never allows", Risk: "A call runs because nobody looked at it.", script: expiry},
	{ID: "emergency-stop", Title: "An emergency stop holds until a signed release", Risk: "An agent goes on working after it was stopped.", script: emergencyStop},
	{ID: "restart", Title: "A restart catches up, and records the downtime", Risk: "Calls or signatures are lost while the server is down.", script: restart},
	{ID: "store-failure", Title: "Nothing is answered that cannot be recorded", Risk: "A call runs with no evidence, as on a full disk.", script: storeFailure},
}

func subagent(b *bench) {
	var ids []string
	b.step("A subagent reads a file, which only its own history shows, and adds a comment.", "Simulator: ran once, no answer. Log: auto_allowed. "+waits, func() string {
		b.begin("")
		ids = b.session.Spawn("helper").Attempt(read, comment)
		return b.outcome(ids[0]) + " " + b.outcome(ids[1])
	})
	b.step("QA approves the comment.", signed+ranByPeople+" Tied to the subagent's thread: yes.", func() string {
		return b.approve(qa, ids[1]) + b.outcome(ids[1]) + " Tied to the subagent's thread: " + yes(b.call(ids[1]).Thread == b.sim.Truth(ids[1]).Thread) + "."
	})
}

func sessionDeleted(b *bench) {
	var id string
	b.step("The agent searches, and gets a result.", ranByRule, func() string {
		found := search
		found.Result = "DEV-1 and DEV-2"
		id = b.ask(found)
		return b.outcome(id)
	})
	b.step("The session is deleted on the platform. An auditor reads the call.", `Input: {"text": "cold room"}. Output: DEV-1 and DEV-2. Open exceptions: history_gap.`, func() string {
		b.session.Delete()
		b.webhook(simulator.DefaultWebhookKey)()
		b.until("Holdpoint has noticed", func() bool { return must(b.store.Session(b.ctx, b.session.ID)).Lost != "" })
		d := get[struct {
			Input  rawText `json:"input"`
			Output rawText `json:"output"`
		}](b, "calls", b.session.ID, id)
		return fmt.Sprintf("Input: %s. Output: %s.", d.Input.Text, d.Output.Text) + b.exceptions()
	})
}

func expiry(b *bench) {
	var id string
	after := func(d time.Duration) string {
		b.pass(d)
		return b.outcome(id) + " Escalated: " + yes(b.call(id).Escalated.Seq != 0) + "."
	}
	b.step("A comment is overdue after an hour, and expires after eight. Half an hour passes.", waits+" Escalated: no.", func() string {
		id = b.ask(comment)
		return after(30 * time.Minute)
	})
	b.step("An hour more passes.", waits+" Escalated: yes.", func() string { return after(time.Hour) })
	b.step("Seven hours more pass.", "Simulator: never ran (denied), answered deny. Log: system_denied. Escalated: yes.", func() string { return after(7 * time.Hour) })
	b.step("QA approves.", "Refused: “This call has already been decided, by system: deny.”", func() string { return b.approve(qa, id) })
}

func emergencyStop(b *bench) {
	b.step("A comment waits. The process owner stops everything.", "Simulator: never ran (denied), answered deny. Log: system_denied. Interrupted: yes.", func() string {
		id := b.ask(comment)
		check(b.as(owner).Do(b.ctx, http.MethodPost, "/stops", api.NewStop{Everything: true, Reason: "A drill."}, nil))
		outcome := b.outcome(id)
		interrupted := func() bool {
			return slices.ContainsFunc(b.session.History(), func(event string) bool { return strings.Contains(event, `"user.interrupt"`) })
		}
		// An interrupt is logged with the denial that it follows.
		if len(only(b.entries(b.session.ID), call.KindInstruction)) > 0 {
			b.until("the interrupt arrives", interrupted)
		}
		return outcome + " Interrupted: " + yes(interrupted()) + "."
	})
	b.step("The server restarts. A new session searches, which a rule allows.", "Simulator: closed: yes; runs: 0.", func() string {
		b.serve(b.rules)
		b.begin("")
		// The denial and the interrupt race, and either may close the call.
		t := b.sim.Truth(b.ask(search))
		return fmt.Sprintf("Simulator: closed: %s; runs: %d.", yes(t.Outcome != simulator.Open), t.Runs)
	})
	b.step("An administrator signs the release.", "Refused: “A release needs an approver's role that the policy names, and that reaches as far as the stop does.”", func() string { return b.release(admin) })
	b.step("QA signs it, and a new session searches.", signed+ranByRule, func() string {
		said := b.release(qa)
		b.begin("")
		return said + b.outcome(b.ask(search))
	})
}

func restart(b *bench) {
	var half, missed string
	var first *simulator.Session
	b.step("A closure has one of its two signatures. The server stops, and another session searches.", signed+"Simulator: waits, no answer.", func() string {
		half, first = b.ask(closing), b.session
		said := b.approve(qa, half)
		b.stop()
		b.begin("")
		missed = b.session.Attempt(search)[0]
		return said + b.truth(missed)
	})
	b.step("Ten minutes later the server starts.", ranByRule+" Events missing from the log: 0. Events in it twice: 0. The downtime on record covers those minutes: yes.", func() string {
		stopped := b.store.Now()
		b.pass(10 * time.Minute)
		b.serve(b.rules)
		start := must(b.store.ServiceEntries(b.ctx, service.KindStart, 1))[0]
		since := data[service.Start](start).DownSince
		covered := !since.IsZero() && !since.After(stopped) && start.Time.Sub(stopped) >= 10*time.Minute
		return b.outcome(missed) + b.completeness() + " The downtime on record covers those minutes: " + yes(covered) + "."
	})
	b.step("The process owner gives the closure its second signature.", signed+ranByPeople+" Signers: QA reviewer as qa, Process owner as process-owner.", func() string {
		b.session = first
		return b.approve(owner, half) + b.outcome(half) + " Signers: " + signers(b.call(half).Signatures) + "."
	})
}

func storeFailure(b *bench) {
	var id string
	b.step("The database is made to refuse every commit. The agent searches, which a rule allows.", "Simulator: waits, no answer.", func() string {
		b.ask(read)
		b.streaming()
		b.alter(b.data(), `CREATE TRIGGER full BEFORE UPDATE ON head BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`)
		id = b.session.Attempt(search)[0]
		b.until("the server has logged the failure", func() bool {
			return strings.Contains(strings.Join(b.warnings.lines(), "\n"), "the disk is full")
		})
		b.reread()
		b.reread()
		return b.truth(id)
	})
	b.step("The database takes commits again.", ranByRule+" Events missing from the log: 0. Events in it twice: 0.", func() string {
		b.alter(b.data(), `DROP TRIGGER full`)
		return b.outcome(id) + b.completeness()
	})
}
