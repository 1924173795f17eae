package export

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/dossier"
	"github.com/holdpoint/holdpoint/internal/packfile"
)

var callColumns = slices.Concat(packfile.CallColumns, []string{
	"attempted_at", "recorded_at", "tool", "state", "outcome", "reason_code", "imported", "workflow", "agent_id", "agent_version", "model",
	"record_system", "record_id", "version_before", "version_before_source", "version_after", "audit_id",
	"policy", "tier", "decided_at", "decision_reason", "signatures", "input", "page",
})

func callRow(c *call.Call, a attempt) []string {
	s := dossier.Summarize(c)
	if s.Record == nil {
		s.Record = &dossier.Touch{}
	}
	verdict, decision, version := call.Verdict{}, call.Decision{}, ""
	if c.Verdict != nil {
		verdict = *c.Verdict
	}
	if c.Decision != nil {
		decision = *c.Decision
	}
	if s.Agent.ID != "" {
		version = strconv.Itoa(s.Agent.Version)
	}
	return append(packfile.CallCells(c),
		stamp(c.At), stamp(c.Time), s.Tool, string(c.State), string(s.Outcome), c.ReasonCode, strconv.FormatBool(c.Imported), c.Workflow, s.Agent.ID, version, s.Agent.Model,
		s.Record.System, s.Record.ID, s.Record.Before.Text, string(s.Record.Before.Source), s.Record.After, s.Record.AuditID,
		verdict.Policy, string(verdict.Tier), stamp(decision.Time), decision.Why, manifested(c.Signatures), a.Input, a.Page)
}

var signatureColumns = slices.Concat(packfile.SignatureColumns, []string{
	"signed_at", "name", "user", "role", "for_role", "act", "decision", "meaning", "reason", "reference", "call_id", "exception_id", "input_digest", "policy",
})

func signatureRow(session string, s evidence.Signature) []string {
	return append(packfile.SignatureCells(session, s), stamp(s.Time), s.Name, s.User, s.Role, s.For, string(s.Act), s.Decision, s.Meaning, s.Reason, s.Reference,
		s.Subject.Call, s.Subject.Exception, s.Subject.InputDigest, s.Subject.Policy)
}

var exceptionColumns = slices.Concat(packfile.ExceptionColumns, []string{"owner", "summary", "dispositions"})

func exceptionRow(x *call.Exception) []string {
	return append(packfile.ExceptionCells(x), x.Owner, x.Summary, manifested(x.Dispositions))
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(evidence.TimeLayout)
}

func manifested(signatures []evidence.Signature) string {
	var all []string
	for _, s := range signatures {
		all = append(all, s.String())
	}
	return strings.Join(all, " ")
}
