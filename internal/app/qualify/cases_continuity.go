package qualify

import (
	"fmt"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/simulator"
)

var continuityCases = []Case{
	{ID: "subagent", script: subagent, Title: "A subagent's calls are recorded and gated",
		Risk: "Delegated work escapes the record."},
	{ID: "session-deleted", script: sessionDeleted, Title: "Evidence outlives the platform's session",
		Risk: "Deleting a session erases what its agent did."},
	{ID: "expiry", script: expiry, Title: "Time escalates and denies, and never allows",
		Risk: "A call runs because nobody looked at it."},
	{ID: "emergency-stop", script: emergencyStop, Title: "An emergency stop holds until a signed release",
		Risk: "An agent goes on working after it was stopped."},
	{ID: "restart", script: restart, Title: "A restart catches up, and records the downtime",
		Risk: "Calls or signatures are lost while the server is down."},
	{ID: "store-failure", script: storeFailure, Title: "Nothing is answered that cannot be recorded",
		Risk: "A call runs with no evidence, as on a full disk."},
}

func subagent(b *bench) {
	var ids []string
	b.step("A subagent reads a file, which only its own history shows, and adds a comment.",
		ranUnasked+" "+waits, func() string {
			b.newSession("")
			ids = b.session.Spawn("helper").Attempt(read, comment)
			return b.outcome(ids[0]) + " " + b.outcome(ids[1])
		})
	b.step("QA approves the comment.", signed+ranByPeople+" Tied to the subagent's thread: yes.", func() string {
		said := b.approve(qa, ids[1]) + b.outcome(ids[1])
		tied := b.call(ids[1]).Thread == b.sim.Truth(ids[1]).Thread
		return said + " Tied to the subagent's thread: " + yesNo(tied) + "."
	})
}

func sessionDeleted(b *bench) {
	var id string
	b.step("The agent searches, and gets a result.", ranByRule, func() string {
		found := search
		found.Result = "DEV-1 and DEV-2"
		id = b.attempt(found)
		return b.outcome(id)
	})
	b.step("The session is deleted on the platform. An auditor reads the call.",
		`Input: {"text": "cold room"}. Output: DEV-1 and DEV-2. Open exceptions: history_gap.`, func() string {
			b.session.Delete()
			b.sendWebhook()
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
		b.passTime(d)
		return b.outcome(id) + " Escalated: " + yesNo(b.call(id).Escalated.Seq != 0) + "."
	}
	b.step("A comment is overdue after an hour, and expires after eight. Half an hour passes.",
		waits+" Escalated: no.", func() string {
			id = b.attempt(comment)
			return after(30 * time.Minute)
		})
	b.step("An hour more passes.", waits+" Escalated: yes.", func() string { return after(time.Hour) })
	b.step("Seven hours more pass.",
		"Simulator: never ran (denied), answered deny. Log: system_denied. Escalated: yes.", func() string {
			return after(7 * time.Hour)
		})
	b.step("QA approves.", "Refused: “This call has already been decided, by system: deny.”", func() string {
		return b.approve(qa, id)
	})
}

func emergencyStop(b *bench) {
	b.step("A comment waits. The process owner stops everything.",
		"Simulator: never ran (denied), answered deny. Log: system_denied. Interrupted: yes.", func() string {
			id := b.attempt(comment)
			b.stopEverything(owner)
			outcome := b.outcome(id)
			interrupted := func() bool {
				return strings.Contains(strings.Join(b.session.History(), "\n"), `"user.interrupt"`)
			}
			// An interrupt is logged with the denial that it follows.
			if len(ofKinds(b.entries(b.session.ID), call.KindInstruction)) > 0 {
				b.until("the interrupt arrives", interrupted)
			}
			return outcome + " Interrupted: " + yesNo(interrupted()) + "."
		})
	b.step("The server restarts. A new session searches, which a rule allows.",
		"Simulator: closed: yes; runs: 0.", func() string {
			b.startServer(b.rules)
			b.newSession("")
			return b.searchUnderStop()
		})
	b.step("An administrator signs the release.",
		"Refused: “A release needs an approver's role that the policy names, and that reaches as far as the stop does.”",
		func() string {
			return b.signRelease(admin)
		})
	b.step("QA signs it, and a new session searches.", signed+ranByRule, func() string {
		said := b.signRelease(qa)
		b.newSession("")
		return said + b.outcome(b.attempt(search))
	})
}

func restart(b *bench) {
	var closureID, searchID string
	var first *simulator.Session
	b.step("A closure has one of its two signatures. The server stops, and another session searches.",
		signed+"Simulator: waits, no answer.", func() string {
			closureID, first = b.attempt(closure), b.session
			said := b.approve(qa, closureID)
			b.stopServer()
			b.newSession("")
			searchID = b.session.Attempt(search)[0]
			return said + b.truth(searchID)
		})
	b.step("Ten minutes later the server starts.",
		ranByRule+logIsComplete+" The downtime on record covers those minutes: yes.", func() string {
			stopped := b.store.Now()
			b.passTime(10 * time.Minute)
			b.startServer(b.rules)
			start := must(b.store.ServiceEntries(b.ctx, service.KindStart, 1))[0]
			since := dataOf[service.Start](start).DownSince
			covered := !since.IsZero() && !since.After(stopped) && start.Time.Sub(stopped) >= 10*time.Minute
			said := b.outcome(searchID) + b.completeness()
			return said + " The downtime on record covers those minutes: " + yesNo(covered) + "."
		})
	b.step("The process owner gives the closure its second signature.",
		signed+ranByPeople+" Signers: QA reviewer as qa, Process owner as process-owner.", func() string {
			b.session = first
			said := b.approve(owner, closureID) + b.outcome(closureID)
			return said + " Signers: " + signers(b.call(closureID).Signatures) + "."
		})
}

func storeFailure(b *bench) {
	var id string
	b.step("The database is made to refuse every commit. The agent searches, which a rule allows.",
		"Simulator: waits, no answer.", func() string {
			b.attempt(read)
			b.awaitStream()
			const trigger = `CREATE TRIGGER full BEFORE UPDATE ON head BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`
			b.execSQL(b.dataDir(), trigger)
			id = b.session.Attempt(search)[0]
			b.until("the server has logged the failure", func() bool {
				return strings.Contains(strings.Join(b.warnings.lines(), "\n"), "the disk is full")
			})
			b.reread()
			b.reread()
			return b.truth(id)
		})
	b.step("The database takes commits again.", ranByRule+logIsComplete, func() string {
		b.execSQL(b.dataDir(), `DROP TRIGGER full`)
		return b.outcome(id) + b.completeness()
	})
}
