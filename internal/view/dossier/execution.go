package dossier

import (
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
	case denied, c.Answerable(), c.Class == call.ClosedUnanswered, c.Asked() && c.EffectiveConfirmation() == nil:
		return ""
	case !c.Open(), c.Withheld != "", c.Decision != nil && c.Decision.Result != wire.Allow:
		return NotGranted
	case c.Decision != nil:
		return Grantable
	}
	return Waiting
}
