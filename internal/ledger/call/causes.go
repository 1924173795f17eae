package call

// Cause is the kind of an exception.
type Cause string

// The causes.
const (
	CauseUnknownValue   Cause = "unknown_value"
	CauseOutside        Cause = "outside_confirmation"
	CauseContradiction  Cause = "contradiction"
	CauseUndeliverable  Cause = "undeliverable"
	CauseGap            Cause = "history_gap"
	CauseConflict       Cause = "conflicting_copies"
	CauseServerDenial   Cause = "server_denial"
	CauseMissingTool    Cause = "missing_tool"
	CauseUndeclaredTool Cause = "undeclared_tool"
	CauseRanUnasked     Cause = "ran_unasked"
	CauseDetour         Cause = "around_proxy"
	CauseDrift          Cause = "drift"
	CauseOutcomeUnknown Cause = "outcome_unknown"
	CauseLookup         Cause = "lookup_failed"
	CauseMismatch       Cause = "record_mismatch"
	CauseUnmatched      Cause = "unmatched_request"
	CauseFormer         Cause = "earlier_release"
)

// causeWords is what people are told of a cause: its name, and what to do about it.
type causeWords struct {
	cause         Cause
	label, advice string
}

// causes is in the order in which lists and reviews show them.
var causes = []causeWords{
	{CauseUnknownValue, "Unknown value", "The platform sent something that this release does not understand. " +
		"No rule allows a call that it concerns. A new value opens one exception, which stands for every later event that has it."},
	{CauseOutside, "Outside confirmation", "Anyone with a workspace API key can answer a call, and the platform does not say who did. " +
		"Check who holds the keys."},
	{CauseContradiction, "Contradiction", "The tool may have run without leave. " +
		"Check the system that it acts on, and the worker that runs it."},
	{CauseUndeliverable, "Undeliverable", "The decision is on record, and the platform has not applied it."},
	{CauseGap, "History gap", "The evidence for this session may be incomplete."},
	{CauseConflict, "Conflicting copies", "Both copies are kept. Compare them below."},
	{CauseServerDenial, "Server denial", "Nobody can override such a denial. Check what the agent was trying to do."},
	{CauseMissingTool, "Missing tool", "Check whether the agent's instructions ask for something that its configuration leaves out."},
	{CauseUndeclaredTool, "Undeclared tool", "No rule allows such a call. Check the agent's configuration."},
	{CauseRanUnasked, "Ran unasked", "Holdpoint can hold back only the calls that the platform pauses or a worker claims. " +
		"Check what these calls did, then change the setting. Running sessions keep the old one."},
	{CauseDetour, "Around the proxy", "The session's tools may run unasked, and its requester is not known for sure. " +
		"Find out who still has a key of the workspace."},
	{CauseDrift, "Drift", "No rule allows this session's asks until that is settled. " +
		"Retest the paths below, then add the configuration to the workflow's baseline."},
	{CauseOutcomeUnknown, "Outcome unknown", "Look in the system that the tool writes to, by the grant's idempotency key."},
	{CauseLookup, "Lookup failed", "Before a call, Holdpoint keeps trying, and lets no allow through until it succeeds. " +
		"Check the system, its token and the record's id. Interrupting the session ends the wait."},
	{CauseMismatch, "Record mismatch", "Compare the record with its own audit trail. " +
		"The tool may have done something else than it was allowed to, or someone changed the record at the same time."},
	{CauseUnmatched, "Unmatched request", "Nothing reached the system. It may be a repeated request, an agent that has the system " +
		"under another name, or someone else who holds the connector's token."},
	{CauseFormer, "From an earlier release", "It is kept for its owner and its signatures. " +
		"What it was about has an exception under its present cause, if it still needs one."},
}

// Causes lists them.
var Causes = func() (all []Cause) {
	for _, row := range causes {
		all = append(all, row.cause)
	}
	return all
}()

func (c Cause) words() causeWords {
	for _, row := range causes {
		if row.cause == c {
			return row
		}
	}
	return causeWords{}
}

// Label names the cause on a page. It is empty for what is no cause.
func (c Cause) Label() string { return c.words().label }

// Advice says what an exception with the cause means, and what to do about it.
func (c Cause) Advice() string { return c.words().advice }
