package console

import (
	"github.com/holdpoint/holdpoint/evidence"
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
	dossier.NotSent:        {Label: "Not sent", Tone: warn},
	dossier.Granted:        {Label: "Granted", Tone: wait},
	dossier.OutcomeUnknown: {Label: "Outcome unknown", Tone: warn},
}

var decisions = map[string]badge{
	evidence.Allow:   {Label: "Approve", Tone: good},
	evidence.Deny:    {Label: "Deny", Tone: bad},
	evidence.Accept:  {Label: "Accept", Tone: good},
	evidence.Correct: {Label: "Corrected", Tone: good},
	evidence.Release: {Label: "Release", Tone: good},
	evidence.Adopt:   {Label: "Adopt", Tone: good},
	evidence.Approve: {Label: "Approve", Tone: good},
	evidence.Reject:  {Label: "Reject", Tone: bad},
	evidence.Confirm: {Label: "Confirm", Tone: good},
	evidence.Erase:   {Label: "Erase", Tone: bad},

	evidence.NoIssues: {Label: "No issues", Tone: good},
	evidence.Issues:   {Label: "Issues found", Tone: warn},
	evidence.Receipt:  {Label: "Receipt", Tone: good},

	evidence.Go:   {Label: "Go", Tone: good},
	evidence.NoGo: {Label: "No-go", Tone: bad},
}

// signedBadge shows a decision that people have signed.
func signedBadge(decision string) badge {
	b := decisions[decision]
	b.Signed = true
	return b
}
