package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

// inOneCell puts several things in one cell.
func inOneCell[T any](all []T, words func(T) string) string {
	texts := make([]string, len(all))
	for i, item := range all {
		texts[i] = words(item)
	}
	return strings.Join(texts, "; ")
}

func signaturesCell(all []evidence.Signature) string {
	return inOneCell(all, evidence.Signature.String)
}

func callsTable(rows []row) table {
	record := func(r row) call.Link { return *cmp.Or(r.Call.Link, &call.Link{}) }
	signer := func(s call.Signer) string { return s.User + " " + s.Decision + " " + cellText(s.Signed) }
	return tableOf(rows, []column[row]{
		{"attempted_at", func(r row) any { return r.Call.When() }},
		{"session_id", func(r row) any { return r.SessionID }},
		{"call_id", func(r row) any { return r.ID }},
		{"tool", func(r row) any { return r.Tool }},
		{"class", func(r row) any { return r.Class }},
		{"outcome", func(r row) any { return r.Outcome }},
		{"workflow", func(r row) any { return r.Workflow }},
		{"agent", func(r row) any { return r.Agent.Name }},
		{"application", func(r row) any { return r.Session.Application }},
		{"record_system", func(r row) any { return record(r).System }},
		{"record_id", func(r row) any { return record(r).ID }},
		{"signers", func(r row) any { return inOneCell(r.Call.Signers(), signer) }},
		{"owner", func(r row) any { return r.Owner }},
		{"overdue_at", func(r row) any { return r.Overdue }},
		{"expires_at", func(r row) any { return r.Expires }},
		{"input", func(r row) any { return r.input }},
	}...)
}

func (p callsPage) list() table  { return callsTable(p.Rows) }
func (p recordPage) list() table { return callsTable(p.Rows) }

func (p queuePage) list() table {
	rows := make([]row, len(p.Rows))
	for i, waiting := range p.Rows {
		rows[i] = waiting.row
	}
	return callsTable(rows)
}

func (p signaturesPage) list() table {
	return tableOf(p.Rows, []column[signatureRow]{
		{"signed_at", func(s signatureRow) any { return s.Time }},
		{"user", func(s signatureRow) any { return s.User }},
		{"name", func(s signatureRow) any { return s.Name }},
		{"role", func(s signatureRow) any { return s.Role }},
		{"job_title", func(s signatureRow) any { return s.JobTitle }},
		{"act", func(s signatureRow) any { return s.Act }},
		{"subject", func(s signatureRow) any { return s.What }},
		{"decision", func(s signatureRow) any { return s.Decision }},
		{"meaning", func(s signatureRow) any { return s.Meaning }},
		{"reason", func(s signatureRow) any { return visible.Joined(s.Reason) }},
		{"method", func(s signatureRow) any { return s.Method }},
		{"signed_with", func(s signatureRow) any { return s.Means() }},
		{"passkey", func(s signatureRow) any { return s.KeyName }},
		{"session_id", func(s signatureRow) any { return s.Subject.Session }},
		{"call_id", func(s signatureRow) any { return s.Subject.Call }},
		{"exception_id", func(s signatureRow) any { return s.Subject.Exception }},
		{"entry", func(s signatureRow) any { return s.Seq }},
		{"erased", func(s signatureRow) any { return s.Erased }},
	}...)
}

func (p recordsPage) list() table {
	return tableOf(p.Rows, []column[dossier.RecordSummary]{
		{"record_system", func(r dossier.RecordSummary) any { return r.System }},
		{"record_id", func(r dossier.RecordSummary) any { return r.ID }},
		{"calls", func(r dossier.RecordSummary) any { return r.Calls }},
		{"latest_tool", func(r dossier.RecordSummary) any { return r.Latest.Tool }},
		{"latest_class", func(r dossier.RecordSummary) any { return r.Latest.Class }},
		{"latest_attempted_at", func(r dossier.RecordSummary) any { return r.Latest.Attempted }},
	}...)
}

func (p sessionsPage) list() table {
	return tableOf(p.Rows, []column[sessionRow]{
		{"session_id", func(s sessionRow) any { return s.ID }},
		{"title", func(s sessionRow) any { return s.Title }},
		{"agent", func(s sessionRow) any { return s.Config().Agent.Name }},
		{"workflow", func(s sessionRow) any { return s.Workflow }},
		{"application", func(s sessionRow) any { return s.Application }},
		{"started_by", func(s sessionRow) any { return s.StartedBy }},
		{"state", func(s sessionRow) any { return s.Badge.Label }},
		{"created_at", func(s sessionRow) any { return s.Created }},
		{"heard_at", func(s sessionRow) any { return s.Heard }},
	}...)
}

func (p sharesPage) list() table {
	return tableOf(p.Rows, []column[shareRow]{
		{"session_id", func(s shareRow) any { return s.ID }},
		{"title", func(s shareRow) any { return s.Title }},
		{"workflow", func(s shareRow) any { return s.Workflow }},
		{"figure", func(shareRow) any { return p.Title }},
		{"amount", func(s shareRow) any { return s.Text }},
		{"last_active_at", func(s shareRow) any { return s.Active.Last }},
	}...)
}

func (p exceptionsPage) list() table {
	return tableOf(p.Rows, []column[exceptionRow]{
		{"opened_at", func(x exceptionRow) any { return x.Opened.Time }},
		{"exception_id", func(x exceptionRow) any { return x.ID }},
		{"session_id", func(x exceptionRow) any { return x.Session }},
		{"cause", func(x exceptionRow) any { return string(x.Cause) }},
		{"summary", func(x exceptionRow) any { return x.Summary }},
		{"times", func(x exceptionRow) any { return x.Count }},
		{"state", func(x exceptionRow) any { return x.Badge.Label }},
		{"owner", func(x exceptionRow) any { return x.Owner }},
		{"due_at", func(x exceptionRow) any { return x.Due }},
		{"dispositions", func(x exceptionRow) any { return signaturesCell(x.Dispositions) }},
	}...)
}

func (p peoplePage) list() table {
	return tableOf(p.Holders, []column[holder]{
		{"user", func(h holder) any { return h.User }},
		{"name", func(h holder) any { return h.Name }},
		{"job_title", func(h holder) any { return h.JobTitle }},
		{"email", func(h holder) any { return h.Email }},
		{"roles", func(h holder) any { return inOneCell(h.GrantsInForce, service.RoleGrant.String) }},
		{"token", func(h holder) any { return h.Token }},
		{"issuer", func(h holder) any { return h.Issuer }},
		{"standing", func(h holder) any { return h.Badge.Label }},
	}...)
}

func (p applicationsPage) list() table {
	return tableOf(slices.Concat(p.Working, p.Ended, p.Connectors), []column[application]{
		{"name", func(a application) any { return a.User }},
		{"connector", func(a application) any { return a.Connector }},
		{"workflow", func(a application) any { return a.Workflow }},
		{"standing", func(a application) any { return a.Badge.Label }},
		{"expires_at", func(a application) any { return a.Expires() }},
		{"last_used_at", func(a application) any { return a.LastUse }},
	}...)
}

func (p agentsPage) list() table {
	type agent = *inspect.Configuration
	return tableOf(p.Rows, []column[agent]{
		{"agent_id", func(a agent) any { return a.Agent.ID }},
		{"name", func(a agent) any { return a.Agent.Name }},
		{"version", func(a agent) any { return a.Agent.Version }},
		{"model", func(a agent) any { return a.Agent.Model }},
		{"config_hash", func(a agent) any { return a.Hash }},
		{"findings", func(a agent) any { return a.Findings }},
		{"sessions", func(a agent) any { return a.Sessions }},
		{"last_seen_at", func(a agent) any { return a.Seen }},
	}...)
}

func (p stopsPage) list() table {
	return tableOf(p.Stops, []column[dossier.Stop]{
		{"stopped_at", func(s dossier.Stop) any { return s.Time }},
		{"entry", func(s dossier.Stop) any { return s.Entry }},
		{"scope", func(s dossier.Stop) any { return s.Scope() }},
		{"by", func(s dossier.Stop) any { return s.By }},
		{"reason", func(s dossier.Stop) any { return visible.Joined(s.Reason) }},
		{"released_at", func(s dossier.Stop) any { return cmp.Or(s.Release, &evidence.Signature{}).Time }},
		{"released_by", func(s dossier.Stop) any { return cmp.Or(s.Release, &evidence.Signature{}).User }},
	}...)
}

func (p policyPage) list() table {
	return tableOf(p.Changes, []column[dossier.Change]{
		{"recorded_at", func(c dossier.Change) any { return c.Time }},
		{"entry", func(c dossier.Change) any { return c.Seq }},
		{"version", func(c dossier.Change) any { return c.Version }},
		{"standing", func(c dossier.Change) any { return c.Status }},
		{"by", func(c dossier.Change) any { return c.By }},
		{"signatures", func(c dossier.Change) any { return signaturesCell(c.Signatures) }},
	}...)
}

func documentsTable(documents []documentView) table {
	return tableOf(documents, []column[documentView]{
		{"frozen_at", func(d documentView) any { return d.Frozen }},
		{"entry", func(d documentView) any { return d.Entry }},
		{"kind", func(d documentView) any { return d.Kind }},
		{"title", func(d documentView) any { return d.Title }},
		{"by", func(d documentView) any { return d.By }},
		{"standing", func(d documentView) any { return d.Badge.Label }},
		{"signatures", func(d documentView) any { return signaturesCell(d.Signatures) }},
		{"digest", func(d documentView) any { return d.Digest }},
	}...)
}

func (p retentionPage) list() table { return documentsTable(p.Documents) }

func (l documentList) list() table { return documentsTable(l.Documents) }

func (p auditsPage) list() table {
	var documents []documentView
	for _, review := range p.Rows {
		documents = append(append(documents, review.documentView), review.Addenda...)
	}
	return documentsTable(documents)
}

func (p pilotsPage) list() table {
	var documents []documentView
	for _, pilot := range p.Rows {
		documents = append(append(documents, pilot.documentView), pilot.Results...)
	}
	return documentsTable(documents)
}

// list has the items of the group that was asked for, or else all of the review's.
func (p auditPage) list() table {
	items := p.Review.Items
	if p.Only != nil {
		items = p.Only.all
	}
	return tableOf(items, []column[audit.Item]{
		{"time", func(i audit.Item) any { return i.Time }},
		{"entry", func(i audit.Item) any { return i.Entry }},
		{"kind", func(i audit.Item) any { return i.Kind }},
		{"text", func(i audit.Item) any { return i.Text }},
		{"session_id", func(i audit.Item) any { return i.Session }},
		{"call_id", func(i audit.Item) any { return i.Call }},
		{"exception_id", func(i audit.Item) any { return i.Exception }},
	}...)
}
