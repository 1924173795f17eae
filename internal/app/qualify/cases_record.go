package qualify

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/examples/worker"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/simulator"
)

var recordCases = []Case{
	{ID: "record-change", script: recordChange, Title: "An approved change reaches the record once, and is traced to it",
		Risk: "The evidence and the quality system tell different stories."},
	{ID: "record-moved", script: recordMoved, Title: "An approval ends when its record moves",
		Risk: "A change lands on a version that its approver never saw."},
}

// startWorker runs the example worker on the session, with the SDK's runner and the library's gate.
func (b *bench) startWorker() {
	w := worker.Worker{
		Platform: b.sim.Client(option.WithoutOpenTelemetry()), Tool: b.tool, Logger: slog.New(slog.DiscardHandler),
		Gate: &holdpoint.Remote{URL: b.url, Token: b.signIn(executor)},
	}
	session := b.session.ID
	stop := b.background(func(ctx context.Context) error { return w.Serve(ctx, session) })
	b.atEnd(func() error {
		_ = stop() // it ends by being cancelled, and a failure before that shows in the steps
		return nil
	})
}

// qualityRecord says what the quality system holds.
func (b *bench) qualityRecord() string {
	r := b.system.Records()[deviation]
	return fmt.Sprintf(" Quality system: version %d, root cause “%s”, audit entries: %d.",
		r.Version, r.Fields["root_cause"], len(b.system.Trail()))
}

// auditEntry says what the quality system's first audit entry holds of a call.
func (b *bench) auditEntry(id string) string {
	e := b.system.Trail()[0]
	return fmt.Sprintf("%s, approved by %s. It cites the call: %s.", e.AuditID, join(e.Approvers), yesNo(e.Reference == id))
}

func recordChange(b *bench) {
	var id string
	const amended = " Quality system: version 4, root cause “Door left open”, audit entries: 1."
	b.step("A worker serves the session. The agent amends DEV-1.",
		waits+" Quality system: version 3, root cause “Not recorded”, audit entries: 0.", func() string {
			b.newSession("")
			b.startWorker()
			id = b.attempt(change(amendTool, 3, "Door left open"))
			return b.outcome(id) + b.qualityRecord()
		})
	b.step("Read what a reviewer is shown.",
		"Version 3 (fetched). root_cause: “Not recorded” (fetched) becomes “Door left open”.", func() string {
			r := get[dossier.Summary](b, "calls", b.session.ID, id).Record
			fields := list(r.Fields, func(f dossier.FieldChange) string {
				return fmt.Sprintf("%s: “%s” (%s) becomes “%s”", f.Name, f.Current.Text, f.Current.Source, f.Proposed)
			})
			return fmt.Sprintf("Version %s (%s). %s.", r.Before.Text, r.Before.Source, fields)
		})
	b.step("QA approves.", signed+ranByPeople+amended, func() string {
		said := b.approve(qa, id)
		b.until("the worker has answered", func() bool { return b.sim.Truth(id).Outcome != simulator.Open })
		return said + b.outcome(id) + b.qualityRecord()
	})
	b.step("Read the quality system's own audit entry.",
		"AUD-0001, approved by QA reviewer (qa), as qa. It cites the call: yes.", func() string { return b.auditEntry(id) })
	b.step("QA signs a review of the call's output.", signed+"Notes: no_issues.", func() string {
		draft := api.Draft{Act: evidence.ActNote, Decision: evidence.NoIssues, Reason: reason}
		said := b.signAct(qa, draft, url.Values{"session_id": {b.session.ID}, "call_id": {id}})
		return said + "Notes: " + list(b.call(id).Notes, func(s evidence.Signature) string { return s.Decision }) + "."
	})
	b.step("The agent amends DEV-1 again, and QA denies that.", signed+deniedByQA+amended, func() string {
		again := b.attempt(change(amendTool, 4, "Unknown"))
		return b.deny(qa, again) + b.outcome(again) + b.qualityRecord()
	})
	b.step("An auditor asks for everything that touched DEV-1.",
		"human_denied (from version “4” to “”, audit id “”), human_allowed (from version “3” to “4”, audit id “AUD-0001”).",
		func() string {
			calls := get[api.List[dossier.Summary]](b, "records", call.RecordKey("qms", deviation), "calls").Items
			return list(calls, func(c dossier.Summary) string {
				return fmt.Sprintf("%s (from version “%s” to “%s”, audit id “%s”)",
					c.Class, c.Record.Before.Text, c.Record.After, c.Record.AuditID)
			}) + "."
		})
}

func recordMoved(b *bench) {
	var ids []string
	edit := func(version int) {
		c := qms.Change{ExpectedVersion: version, Fields: map[string]string{"severity": "major"}, By: "An investigator"}
		must(b.system.Apply(deviation, fmt.Sprint("edit-", version), c))
	}
	b.step("QA reads a change to version 3 of DEV-1. Someone edits the record, and then QA approves.",
		"Refused: “The record is at version 4, and the agent expects version 3. "+
			"While that is so, the call can only be denied.” "+waits,
		func() string {
			id := b.attempt(change(updateTool, 3, "Door left open"))
			statement := b.prepareApproval(qa, id)
			edit(3)
			return b.signStatement(qa, statement) + b.outcome(id)
		})
	b.step("In a new session, QA approves a change to version 4, whose answer waits behind a comment.",
		signed+"Simulator: waits, no answer. Log: human_allowed.", func() string {
			b.newSession("")
			ids = b.attemptTogether(comment, change(updateTool, 4, "Door left open"))
			return b.approve(qa, ids[1]) + b.outcome(ids[1])
		})
	b.step("Someone edits the record again. QA denies the comment, which clears the way.",
		signed+waits+" Voided approvals: 1. Standing signatures: none.", func() string {
			edit(4)
			observed := b.deny(qa, ids[0]) + b.outcome(ids[1])
			c := b.call(ids[1])
			return observed + fmt.Sprintf(" Voided approvals: %d. Standing signatures: %s.",
				len(c.Voided), signers(c.Signatures))
		})
}
