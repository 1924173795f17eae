package console

import (
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// tone picks a colour and a sign. The words beside them say the same.
type tone string

const (
	good tone = "good"
	bad  tone = "bad"
	wait tone = "wait"
	warn tone = "warn"
	info tone = "info"
)

// badge is a short label with a tone.
type badge struct {
	Label  string
	Tone   tone
	Signed bool // people decided here; no other badge looks like this
}

var classTones = map[call.Class]tone{
	call.HumanAllowed:     good,
	call.HumanDenied:      bad,
	call.AutoAllowed:      info,
	call.ServerDenied:     bad,
	call.MissingTool:      bad,
	call.Pending:          wait,
	call.RuleAllowed:      good,
	call.RuleDenied:       bad,
	call.SystemDenied:     bad,
	call.OutsideAllowed:   warn,
	call.OutsideDenied:    warn,
	call.ClosedUnanswered: info,
	call.Unknown:          warn,
	call.Ungated:          warn,
	call.NoPermission:     info,
}

func classBadge(c call.Class) badge {
	return badge{c.Label(), classTones[c], c == call.HumanAllowed || c == call.HumanDenied}
}

var outcomes = map[dossier.Outcome]badge{
	dossier.Waiting:      {Label: "Waiting", Tone: wait},
	dossier.Decided:      {Label: "Decided", Tone: wait},
	dossier.Sent:         {Label: "Sent", Tone: wait},
	dossier.NotDelivered: {Label: "Not delivered", Tone: warn},
	dossier.Confirmed:    {Label: "Confirmed", Tone: good},
	dossier.Denied:       {Label: "Denied", Tone: bad},
	dossier.Executed:     {Label: "Executed", Tone: good},
	dossier.Failed:       {Label: "Failed", Tone: warn},
	dossier.Contradicted: {Label: "Contradicted", Tone: warn},
	dossier.Closed:       {Label: "Closed", Tone: info},
	dossier.NoResult:     {Label: "No result", Tone: info},
	dossier.Erased:       {Label: "Erased", Tone: info},

	dossier.Grantable:      {Label: "Grantable", Tone: wait},
	dossier.NotGranted:     {Label: "Not granted", Tone: bad},
	dossier.Granted:        {Label: "Granted", Tone: wait},
	dossier.OutcomeUnknown: {Label: "Outcome unknown", Tone: warn},
}

// cause is a kind of exception in words.
type cause struct{ Label, Advice string }

var causes = map[call.Cause]cause{
	call.CauseUnknownValue:   {"Unknown value", "The platform sent something that this release does not understand. No rule allows a call that it concerns. A new value opens one exception, which stands for every later event that has it."},
	call.CauseOutside:        {"Outside confirmation", "Anyone with a workspace API key can answer a call, and the platform does not say who did. Check who holds the keys."},
	call.CauseContradiction:  {"Contradiction", "The tool may have run without leave. Check the system that it acts on, and the worker that runs it."},
	call.CauseUndeliverable:  {"Undeliverable", "The decision is on record, and the platform has not applied it."},
	call.CauseGap:            {"History gap", "The evidence for this session may be incomplete."},
	call.CauseConflict:       {"Conflicting copies", "Both copies are kept. Compare them below."},
	call.CauseServerDenial:   {"Server denial", "Nobody can override such a denial. Check what the agent was trying to do."},
	call.CauseMissingTool:    {"Missing tool", "Check whether the agent's instructions ask for something that its configuration leaves out."},
	call.CauseRanUnasked:     {"Ran unasked", "Holdpoint can hold back only the calls that the platform pauses or a worker claims. Check what these calls did, then change the setting. Running sessions keep the old one."},
	call.CauseOutcomeUnknown: {"Outcome unknown", "Look in the system that the tool writes to, by the grant's idempotency key."},
	call.CauseLookup:         {"Lookup failed", "Holdpoint keeps trying, and lets no allow through until it succeeds. Check the system, its token and the record's id. Interrupting the session ends the wait."},
	call.CauseDrift:          {"Drift", "No rule allows this session's asks until that is settled. Retest the paths below, then add the configuration to the workflow's baseline."},
	call.CauseFormer:         {"From an earlier release", "It is kept for its owner and its signatures. What it was about has an exception under its present cause, if it still needs one."},
	call.CauseUndeclaredTool: {"Undeclared tool", "No rule allows such a call. Check the agent's configuration."},
}
