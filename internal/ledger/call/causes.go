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

// causeWords is what people are told of a cause: its name, what happened, and what to do about it.
type causeWords struct {
	cause                  Cause
	label, meaning, advice string
}

// causes is in the order in which lists and reviews show them.
var causes = []causeWords{
	{CauseUnknownValue, "Unknown value", "The platform sent something that Holdpoint does not understand.",
		"No rule allows a call that it concerns, so a person must decide that call. Ask your administrator whether a newer release " +
			"understands it. This exception also stands for every later event with the same value."},
	{CauseOutside, "Outside confirmation", "Someone answered a call without going through Holdpoint.",
		"Open the call, and check what it did. The platform does not say who answered, so ask your administrator who holds the " +
			"workspace's API keys."},
	{CauseContradiction, "Contradiction", "A tool may have run without permission.",
		"Look in the system that the tool acts on, and see what changed. Ask your administrator to check the program that runs the " +
			"tool. If it goes on, stop the session."},
	{CauseUndeliverable, "Undeliverable", "A decision or a stop did not reach the agent.",
		"Open the session. If the agent still waits, interrupt it. If the work is still needed, someone must ask the agent again. " +
			"If a stop did not work, tell your administrator now."},
	{CauseGap, "History gap", "Part of this session may be missing from the evidence.",
		"Compare the session's calls with the audit trail of each system that it used. Say in your reason what you could confirm " +
			"there."},
	{CauseConflict, "Conflicting copies", "The platform gave two different accounts of one event.",
		"Both are kept under Raw payloads. Compare them, and ask your administrator which is right. Until then, approve no call " +
			"that it concerns."},
	{CauseServerDenial, "Server denial", "The platform's own check refused a call.",
		"Nobody can override that. Open the call, and read what the agent was trying to do. If that was outside its task, tell the " +
			"agent's owner."},
	{CauseMissingTool, "Missing tool", "The agent tried to use a tool that it does not have.",
		"The platform refused the call. Read what the agent was trying to do, and tell its owner. Look at the policy before anyone " +
			"adds the tool: the proxy takes away the tools that are reserved for people."},
	{CauseUndeclaredTool, "Undeclared tool", "A call names a tool that the agent was not set up with.",
		"No rule allows such a call. If it still waits, deny it. Ask the agent's owner where the tool came from."},
	{CauseRanUnasked, "Ran unasked", "A tool was used without the check that the policy asks for.",
		"Open each call, and check in its system what it did. Then ask the agent's owner to make the tool ask first. Sessions that " +
			"have already started keep the old setting, so stop them if need be."},
	{CauseDetour, "Around the proxy", "A session ran outside the control of Holdpoint's proxy.",
		"Its tools may have run without a check, and it is not certain who asked for it. Read its calls. Ask your administrator who " +
			"still holds the workspace's API keys."},
	{CauseDrift, "Drift", "The agent is not set up as it was approved.",
		"Until that is settled, no rule allows this session's calls. Read the differences below with the agent's owner. If they are " +
			"wanted, have them retested, and accept them with that record. If not, have them undone."},
	{CauseOutcomeUnknown, "Outcome unknown", "A call was allowed to run, and nobody reported what came of it.",
		"Look in the system that the tool writes to, and see whether the change was made. The call's page has the idempotency key " +
			"by which to find it. Do that before anyone repeats the call."},
	{CauseLookup, "Lookup failed", "Holdpoint could not read the record that a call is about.",
		"Check the record's id, and ask your administrator whether its system can be reached. A call that has not run waits until " +
			"then, unless you interrupt its session. If it has run, check the record by hand."},
	{CauseMismatch, "Record mismatch", "After a call, the record is not as it should be.",
		"Read the record's own audit trail. The tool may have done something other than it was allowed to, or someone changed the " +
			"record at the same time. Have the record corrected if need be."},
	{CauseUnmatched, "Unmatched request", "The gateway refused a request that belongs to no call.",
		"Nothing reached the system. It may be a repeat, or an agent that knows the system by another name. Ask your administrator " +
			"to find the sender, and to replace the connector's token if it is a stranger."},
	{CauseFormer, "From an earlier release", "An earlier release of Holdpoint opened this exception.",
		"It is kept for its owner and its signatures. If the matter still needs a look, it has another exception. Close this one, " +
			"and refer to that."},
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

// Meaning says what happened, in a reviewer's words.
func (c Cause) Meaning() string { return c.words().meaning }

// Advice says what a reviewer does next.
func (c Cause) Advice() string { return c.words().advice }
