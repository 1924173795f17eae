package audit

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Kind is a kind of item.
type Kind string

// The kinds. All but the first two are warning signs.
const (
	Exception Kind = "exception"
	Decisions Kind = "decisions"

	Retry        Kind = "retry_after_denial"
	FastApproval Kind = "fast_approval"
	StandIn      Kind = "stand_in"
	Refused      Kind = "refused_signing"
	Reserved     Kind = "reserved_attempt"
	Unanswered   Kind = "unanswered"
	Carried      Kind = "across_periods"
	IssueNoted   Kind = "issue_noted"
	Observing    Kind = "observing"
	Erased       Kind = "erased_calls"
	Refrozen     Kind = "frozen_before"

	RoleChange   = Kind(service.SignRoleChange)
	Lockout      = Kind(service.SignLockout)
	ProxyRefusal = Kind(service.SignProxyRefusal)
	Stop         = Kind(service.SignStop)
	Unsigned     = Kind(service.SignUnsignedPolicy)
	PolicyChange = Kind(service.SignPolicyChange)
	Setting      = Kind(service.SignSetting)
	Pilot        = Kind(service.SignPilot)
	Downtime     = Kind(service.SignDowntime)
	Upkeep       = Kind(service.SignUpkeep)
	Retention    = Kind(service.SignRetention)
)

// Sign is a kind of warning sign in words.
type Sign struct {
	Kind        Kind
	Label, Rule string
}

// Signs lists every warning sign that a review looks for.
var Signs = []Sign{
	{Retry, "Retries after a denial",
		"Within a day of a denial: the session's next call to that tool, the same input again, or that tool on the same record."},
	{FastApproval, "Very fast approvals", "Signed within 10 seconds of the call's coming to wait, or of the signer's approval before it."},
	{StandIn, "Approvals by a stand-in", "Signed for another role, after an escalation."},
	{Refused, "Refused attempts to decide", "Someone tried to decide a call, and was turned away."},
	{Reserved, "Attempts at reserved actions", "An agent tried what only a person may do, and was denied."},
	{Unanswered, "Asks that nobody answered", "Expired, denied by a stop, closed first, or still waiting."},
	{Carried, "Decisions across the period's ends", "Signed in the period on a call from outside it, or the reverse."},
	{IssueNoted, "Notes that found issues", "Signed in the period, on the output of any call."},
	{RoleChange, "Role changes",
		"An account was added, confirmed, suspended, disabled or reset, its roles changed or ran out, or access was reviewed."},
	{Lockout, "Lockouts", "An account was locked after failed attempts, or unlocked."},
	{ProxyRefusal, "Refusals at the proxy", "An application's first refusal of each day, for each thing that it asked to do."},
	{Stop, "Emergency stops", "Each stop in force, and each release."},
	{Unsigned, "Unsigned policy changes", "A policy came into force from the host, with no signatures."},
	{PolicyChange, "Signatures on policies", "Each adoption, approval and rejection."},
	{Setting, "Changes of prices and settings",
		"The prices, the store's workspace, a pinned vault, a workflow's criticality, or what a sign-in or a signing login must show."},
	{Pilot, "Signatures on pilots", "Each signature on a plan or a result."},
	{Downtime, "Downtime", "Holdpoint did not run, or could not reach the platform."},
	{Observing, "Time spent only observing", "Holdpoint recorded calls, and answered none."},
	{Upkeep, "Clock changes and reindexing", "The server's clock stepped back or stood apart, or the indexes were rebuilt."},
	{Retention, "Retention periods, holds and erasures", "Each signature on a period or an erasure, and each hold and release."},
	{Erased, "Erased calls", "They are counted, but are in no sample and show no warning sign."},
	{Refrozen, "Earlier reviews of the same calls", "Each drew a sample of its own."},
}

// Signs lists the warning signs that the review looked for when it was frozen.
func (v *Review) Signs() []Sign {
	return slices.DeleteFunc(slices.Clone(Signs), func(s Sign) bool {
		return v.Edition == 0 && slices.Contains([]Kind{Carried, IssueNoted, Setting, Pilot, ProxyRefusal}, s.Kind)
	})
}

func (k Kind) rank() int {
	switch k {
	case Exception:
		return -1
	case Decisions:
		return len(Signs)
	}
	return slices.IndexFunc(Signs, func(s Sign) bool { return s.Kind == k })
}
