package dossier

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Report is a worker's own word on what came of its grant. Nothing in the log confirms it.
type Report struct {
	call.Report
	Result Raw `json:"result,omitzero"`
}

// claimedOutcome is the outcome of a call that a worker has claimed. It is empty where the
// platform's pause still says it all.
func claimedOutcome(c *call.Call, succeeded, denied bool) Outcome {
	switch {
	case succeeded && c.Grant == nil:
		return Contradicted
	case succeeded, c.Report != nil && !c.Report.Failed:
		return Executed
	case c.Report != nil:
		return Failed
	case c.Overdue:
		return OutcomeUnknown
	case c.Grant != nil: // whatever error result it has, which may be another worker's
		return Granted
	case denied, c.Answerable(), c.Class == call.ClosedUnanswered, c.Asked() && c.Effective() == nil:
		return ""
	case !c.Open(), c.Withheld != "", c.Decision != nil && c.Decision.Result != wire.Allow:
		return NotGranted
	case c.Decision != nil:
		return Grantable
	}
	return Waiting
}

// executionItem says who did what in an entry of the execution gate.
func executionItem(e evidence.Entry) (kind Kind, who, text string) {
	switch e.Kind {
	case call.KindClaim:
		claim := data[call.Claim](e.Data)
		if claim.Refused != "" {
			return KindClaim, Worker, "The worker " + claim.Worker + " claimed the call, and was turned away: " + claim.Refused
		}
		return KindClaim, Worker, "The worker " + claim.Worker + " claimed the call, to run it."
	case call.KindGrant:
		g := data[call.Grant](e.Data)
		return KindGrant, Holdpoint, "Granted to the worker " + g.Worker + ", once, with the idempotency key " + g.Key + "."
	case call.KindUnreported:
		return KindError, Holdpoint, "The worker's report is overdue, so the outcome is unknown."
	}
	text = Reported(data[call.Report](e.Data))
	if len(e.Body) > 0 {
		text += "\n" + string(e.Body)
	}
	return KindReport, Worker, text
}

// Reported says what a worker made of its run.
func Reported(r call.Report) string {
	if r.Failed {
		return "The worker reported that the tool failed."
	}
	return "The worker reported that the tool succeeded."
}
