package call

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Class says who settled a call, and how. Every call is in exactly one.
type Class string

// The classes. docs/reference/calls.md defines them.
const (
	AutoAllowed      Class = "auto_allowed"
	HumanAllowed     Class = "human_allowed"
	HumanDenied      Class = "human_denied"
	ServerDenied     Class = "server_denied"
	MissingTool      Class = "missing_tool"
	Pending          Class = "pending"
	RuleAllowed      Class = "rule_allowed"
	RuleDenied       Class = "rule_denied"
	SystemDenied     Class = "system_denied"
	OutsideAllowed   Class = "outside_allowed"
	OutsideDenied    Class = "outside_denied"
	ClosedUnanswered Class = "closed_unanswered"
	Unknown          Class = "unknown"
	Ungated          Class = "ungated"       // custom calls only
	NoPermission     Class = "no_permission" // agent and MCP calls only; listed beside the total, not in it
)

// Classes are those that add up to the total of agent and MCP calls, in the order of a report.
var Classes = []Class{
	AutoAllowed, HumanAllowed, HumanDenied, ServerDenied, MissingTool, Pending, RuleAllowed, RuleDenied,
	SystemDenied, OutsideAllowed, OutsideDenied, ClosedUnanswered, Unknown,
}

var labels = map[Class]string{
	HumanAllowed:     "Approved by reviewer",
	HumanDenied:      "Denied by reviewer",
	AutoAllowed:      "Allowed by platform",
	ServerDenied:     "Denied by platform",
	MissingTool:      "Missing tool",
	Pending:          "Pending",
	RuleAllowed:      "Allowed by rule",
	RuleDenied:       "Denied by rule",
	SystemDenied:     "Denied by system",
	OutsideAllowed:   "Allowed outside",
	OutsideDenied:    "Denied outside",
	ClosedUnanswered: "Closed unanswered",
	Unknown:          "Unknown",
	Ungated:          "Ungated",
	NoPermission:     "No permission shown",
}

// Label names the class on a page. It is empty for what is no class.
func (c Class) Label() string { return labels[c] }

// State says how far a call has come.
type State string

// The states, in order.
const (
	StateObserved   State = "observed"
	StatePending    State = "pending"
	StateDecided    State = "decided"
	StateSent       State = "sent"
	StateGranted    State = "granted" // in place of sent, for a custom call that did not ask
	StateReconciled State = "reconciled"
)

// States lists them.
var States = []State{StateObserved, StatePending, StateDecided, StateSent, StateGranted, StateReconciled}

// evaluationsBegan is when events began to carry an evaluation. Before it, a denial without one
// says nothing about its cause.
var evaluationsBegan = time.Date(2026, 9, 10, 0, 0, 0, 0, time.UTC)

func (c *Call) class() Class {
	switch {
	case c.Seq == 0:
		return ""
	case c.Asked():
		return c.askedClass()
	case c.Claim != nil:
		return c.claimedClass()
	case c.Unclear:
		return Unknown
	case c.Permission == wire.Deny:
		return c.deniedClass()
	case c.Custom():
		return c.unaskedCustomClass()
	case c.Permission == wire.Allow:
		return AutoAllowed
	}
	return NoPermission
}

func (c *Call) deniedClass() Class {
	switch {
	case c.Evaluated:
		return ServerDenied
	case c.Enabled != nil && *c.Enabled, c.Enabled == nil && c.At.Before(evaluationsBegan):
		return Unknown
	}
	return MissingTool
}

func (c *Call) unaskedCustomClass() Class {
	switch {
	case c.Open():
		return Pending
	case c.Declined():
		return ClosedUnanswered
	case c.success() != nil, len(c.Results) > 0 && c.Results[0].ByClient && !c.Interrupted:
		return Ungated
	}
	return ClosedUnanswered
}

func (c *Call) askedClass() Class {
	first := c.EffectiveConfirmation()
	if first == nil && c.Grant != nil && len(c.Confirmations) > 0 {
		// A worker was told to run it on this allow, whatever time its error result bears.
		first = &c.Confirmations[0]
	}
	if first != nil {
		return c.confirmedClass(first)
	}
	answerMayHaveArrived := c.lacksConfirmation() && (!c.Gap || c.success() != nil)
	switch {
	case c.Decision != nil && (c.Open() || answerMayHaveArrived):
		return c.Decision.class()
	case c.Open() && c.Permission == wire.Ask:
		return Pending
	case c.Open(), c.success() != nil:
		return Unknown
	}
	return ClosedUnanswered
}

func (c *Call) confirmedClass(first *Confirmation) Class {
	switch {
	case first.Ours:
		return c.Decision.class()
	case first.Result == wire.Allow:
		return OutsideAllowed
	case first.Result == wire.Deny:
		return OutsideDenied
	}
	return Unknown
}

func (d *Decision) class() Class {
	switch allowed := d.Result == wire.Allow; {
	case d.By == ByHuman && allowed:
		return HumanAllowed
	case d.By == ByHuman:
		return HumanDenied
	case d.By == ByRule && allowed:
		return RuleAllowed
	case d.By == ByRule:
		return RuleDenied
	}
	return SystemDenied
}

func (c *Call) state() State {
	settled := len(c.Confirmations) > 0 || len(c.Results) > 0 || c.Ended != "" || c.Permission == wire.Deny
	switch {
	case c.Seq == 0:
		return ""
	case c.Waiting():
		return StatePending
	case c.Decision != nil && c.Class == ClosedUnanswered:
		return StateDecided
	case settled && !c.MissingFromHistory() && !c.Gap:
		return StateReconciled
	case c.MayHaveBeenSent():
		return StateSent
	case c.Grant != nil:
		return StateGranted
	case c.Decision != nil:
		return StateDecided
	}
	return StateObserved
}
