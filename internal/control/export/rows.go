package export

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/lib/sheet"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

var callColumns = slices.Concat(packfile.CallColumns, []string{
	"attempted_at", "recorded_at", "tool", "state", "outcome", "reason_code", "imported",
	"workflow", "agent_id", "agent_version", "model",
	"record_system", "record_id", "version_before", "version_before_source", "version_after", "audit_id",
	"policy", "tier", "decided_at", "decision_reason", "signatures", "input", "page",
	"values_before", "values_proposed", "confirmed_at", "result_at",
	"application", "started_by", "started_by_basis", "version_after_source", "values_after",
})

func callRow(listed listedCall) []string {
	c, s := listed.Call, listed.Summary
	if s.Record == nil {
		s.Record = &dossier.RecordLink{}
	}
	judged, decision, version := call.Verdict{}, call.Decision{}, ""
	if c.Verdict != nil {
		judged = *c.Verdict
	}
	if c.Decision != nil {
		decision = *c.Decision
	}
	if s.Agent.ID != "" {
		version = strconv.Itoa(s.Agent.Version)
	}
	var result time.Time
	if first := listed.Result(); first != nil {
		result = first.At
	}
	before, proposed, after := valueCells(s.Record.Fields)
	return append(packfile.CallCells(c),
		timeCell(c.At), timeCell(c.Time), s.Tool, string(c.State), string(s.Outcome), c.ReasonCode, strconv.FormatBool(c.Imported),
		c.Workflow, s.Agent.ID, version, s.Agent.Model,
		s.Record.System, s.Record.ID, s.Record.Before.Text, string(s.Record.Before.Source), s.Record.After, s.Record.AuditID,
		judged.Policy, string(judged.Tier), timeCell(decision.Time), visible.Joined(decision.Why), signedBy(c), listed.Input, listed.Page,
		before, proposed, timeCell(listed.Confirmed()), timeCell(result),
		listed.Application, listed.StartedBy, string(listed.Basis), string(s.Record.AfterSource), after)
}

// valueCells words what a record held, what a call proposed and what a lookup then showed, field by field.
func valueCells(fields []dossier.FieldChange) (before, proposed, after string) {
	var befores, proposals, afters []string
	for _, f := range fields {
		current := "not known"
		if f.Current.Source != "" {
			current = fmt.Sprintf("%q (%s)", sheet.Shorten(f.Current.Text, maxValue), f.Current.Source)
		}
		befores = append(befores, f.Name+": "+current)
		proposals = append(proposals, fmt.Sprintf("%s: %q", f.Name, sheet.Shorten(f.Proposed, maxValue)))
		if f.After.Source != "" {
			afters = append(afters, fmt.Sprintf("%s: %q", f.Name, sheet.Shorten(f.After.Text, maxValue)))
		}
	}
	return strings.Join(befores, "; "), strings.Join(proposals, "; "), strings.Join(afters, "; ")
}

// signedBy words a call's signatures, or what an erasure has kept of them.
func signedBy(c *call.Call) string {
	if c.Erased == nil {
		return signatureWords(c.Signatures)
	}
	var all []string
	for _, signer := range c.Erased.Signers {
		all = append(all, signer.Words())
	}
	return strings.Join(all, " ")
}

var signatureColumns = slices.Concat(packfile.SignatureColumns, []string{
	"signed_at", "name", "user", "role", "for_role", "act", "decision", "meaning", "reason", "reference",
	"call_id", "exception_id", "input_digest", "policy", "job_title",
})

func signatureRow(session string, s evidence.Signature) []string {
	return append(packfile.SignatureCells(session, s),
		timeCell(s.Time), s.Name, s.User, s.Role, s.For, string(s.Act), s.Decision, s.Meaning, visible.Joined(s.Reason), s.Reference,
		s.Subject.Call, s.Subject.Exception, s.Subject.InputDigest, s.Subject.Policy, s.JobTitle)
}

var exceptionColumns = slices.Concat(packfile.ExceptionColumns, []string{"owner", "summary", "dispositions"})

func exceptionRow(x *call.Exception) []string {
	return append(packfile.ExceptionCells(x), x.Owner, x.Summary, signatureWords(x.Dispositions))
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(evidence.TimeLayout)
}

func signatureWords(signatures []evidence.Signature) string {
	var all []string
	for _, s := range signatures {
		all = append(all, s.String())
	}
	return strings.Join(all, " ")
}
