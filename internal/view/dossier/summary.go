package dossier

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Summary is a call as a list shows it.
type Summary struct {
	ID          string     `json:"id"`
	SessionID   string     `json:"session_id"`
	Tool        string     `json:"tool"`
	Class       call.Class `json:"class"`
	State       call.State `json:"state"`
	Outcome     Outcome    `json:"outcome"`
	Imported    bool       `json:"imported,omitzero"`
	Workflow    string     `json:"workflow,omitzero"`
	Agent       wire.Agent `json:"agent,omitzero"` // empty if the configuration is not known
	InputDigest string     `json:"input_digest"`
	Attempted   time.Time  `json:"attempted_at,omitzero"` // the platform's clock
	Recorded    time.Time  `json:"recorded_at"`           // ours
	Record      *Touch     `json:"record,omitzero"`       // nil unless a rule names one

	Erased *call.ErasedCall `json:"erased,omitzero"` // nil unless its session's content was erased

	// The rest is set while the call waits for people.
	Needed    []verdict.Approver `json:"needed,omitzero"`
	Overdue   time.Time          `json:"overdue_at,omitzero"`
	Expires   time.Time          `json:"expires_at,omitzero"`
	Escalated time.Time          `json:"escalated_at,omitzero"`
	Owner     string             `json:"owner,omitzero"`

	MayHaveRun bool `json:"may_have_run,omitzero"` // a restore may have lost its grant
}

// Summarize returns c's summary.
func Summarize(c *call.Call) Summary {
	s := Summary{
		ID: c.ID, SessionID: c.Session, Tool: c.Tool.String(), Class: c.Class, State: c.State, Outcome: outcomeOf(c),
		Imported: c.Imported, Workflow: c.Workflow, Agent: c.Config.Agent, InputDigest: c.InputDigest, Attempted: c.At, Recorded: c.Time,
		Record: touchOf(c), Erased: c.Erased,
	}
	if c.Waiting() && !c.Verdict.Observing {
		s.Needed, s.Overdue, s.Expires = c.Needed(), c.OverdueAt(), c.ExpiresAt()
		s.Escalated, s.Owner, s.MayHaveRun = c.Escalated.Time, c.Owner, c.Verdict.MayHaveRun
	}
	return s
}

// Outcome is the last thing that the evidence shows of a call. The class says who settled it.
type Outcome string

// The outcomes. None of them says that a call did not run, since no event proves that.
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
	Granted        Outcome = "granted"         // a worker may run it, and has not reported
	OutcomeUnknown Outcome = "outcome_unknown" // that report is overdue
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
	if c.Claim != nil {
		if outcome := claimedOutcome(c, succeeded, denied); outcome != "" {
			return outcome
		}
	}
	unanswered := answer == "" && c.Decision != nil
	switch {
	case succeeded && (denied || unanswered && c.Decision.Result == wire.Deny):
		return Contradicted
	case succeeded:
		return Executed
	case denied:
		return Denied
	case unanswered && (c.Class == call.ClosedUnanswered || c.Abandoned()):
		return NotDelivered
	case unanswered && c.MayHaveBeenSent():
		return Sent
	case unanswered:
		return Decided
	case c.Class == call.ClosedUnanswered:
		return Closed
	case len(c.Results) > 0:
		return Failed
	case answer == wire.Allow:
		return Confirmed
	case c.Open() && !c.Imported && answer == "":
		return Waiting
	}
	return NoResult
}
