package dossier

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Outcome is the last thing that the evidence shows of a call. The class says who settled it.
type Outcome string

// The outcomes. None of the platform's events proves that a call did not run.
const (
	Waiting      Outcome = "waiting"       // the platform waits, and nobody has decided
	Decided      Outcome = "decided"       // our answer has not left
	Sent         Outcome = "sent"          // our answer has left, and the platform has not shown it
	NotDelivered Outcome = "not_delivered" // the call closed before our answer, or we gave up sending
	Confirmed    Outcome = "confirmed"     // the platform has processed an allow, and shows no result
	Denied       Outcome = "denied"        // the platform has denied the call, or processed a denial
	Executed     Outcome = "executed"      // the call has a successful result
	Failed       Outcome = "failed"        // the call was free to run, and its result is an error
	Contradicted Outcome = "contradicted"  // the call was denied, or claimed and never granted, yet has a successful result
	Closed       Outcome = "closed"        // the platform stopped waiting before anyone decided
	NoResult     Outcome = "no_result"     // nothing shows what became of the call
	Erased       Outcome = "erased"        // what showed it was erased

	// For a call that a worker has claimed, the worker's report counts as a result too.
	Grantable      Outcome = "grantable"       // it is allowed, and no worker has claimed it since
	NotGranted     Outcome = "not_granted"     // it was denied, withheld or closed before any grant
	NotSent        Outcome = "not_sent"        // it was granted, and the gateway could not reach its system
	Granted        Outcome = "granted"         // a worker may run it, and has not reported
	OutcomeUnknown Outcome = "outcome_unknown" // that report is overdue, or will never come
)

func outcomeOf(c *call.Call) Outcome {
	if c.Erased != nil {
		return Erased
	}
	var answer string
	if first := c.EffectiveConfirmation(); first != nil {
		answer = first.Result
	}
	denied := c.Permission == wire.Deny || answer == wire.Deny
	succeeded := slices.ContainsFunc(c.Results, func(r call.Result) bool { return !r.Failed })
	if c.TurnedAway != nil && c.TurnedAway.Gateway && c.Grant == nil && !succeeded {
		return NotGranted
	}
	if c.Claim != nil {
		if outcome := claimedOutcome(c, succeeded, denied); outcome != "" {
			return outcome
		}
	}
	unconfirmed := answer == "" && c.Decision != nil
	switch {
	case succeeded && (denied || (unconfirmed && c.Decision.Result == wire.Deny)):
		return Contradicted
	case succeeded:
		return Executed
	case denied:
		return Denied
	case unconfirmed && (c.Class == call.ClosedUnanswered || c.Abandoned()):
		return NotDelivered
	case unconfirmed && c.MayHaveBeenSent():
		return Sent
	case unconfirmed:
		return Decided
	case c.Class == call.ClosedUnanswered:
		return Closed
	case len(c.Results) > 0 && c.Verdict != nil && c.Verdict.ViaGateway && c.Grant == nil:
		return NotGranted
	case len(c.Results) > 0:
		return Failed
	case answer == wire.Allow:
		return Confirmed
	case c.Open() && !c.Imported && answer == "":
		return Waiting
	}
	return NoResult
}

// claimedOutcome is the outcome of a call that a worker has claimed. It is empty where the
// platform's pause still says it all.
func claimedOutcome(c *call.Call, succeeded, denied bool) Outcome {
	switch {
	case succeeded && c.Grant == nil:
		return Contradicted
	case succeeded, c.Report != nil && !c.Report.Failed:
		return Executed
	case c.Report != nil && c.Report.NotSent:
		return NotSent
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
