package call

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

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
	CauseOutcomeUnknown Cause = "outcome_unknown"
	CauseLookup         Cause = "lookup_failed"
	CauseDrift          Cause = "drift"
	CauseFormer         Cause = "earlier_release"
)

// Causes lists them.
var Causes = []Cause{
	CauseUnknownValue, CauseOutside, CauseContradiction, CauseUndeliverable, CauseGap, CauseConflict,
	CauseServerDenial, CauseMissingTool, CauseUndeclaredTool, CauseRanUnasked, CauseDrift, CauseOutcomeUnknown, CauseLookup,
	CauseFormer,
}

// Exception is something that a person has to look at. Only a signed disposition closes it.
type Exception struct {
	ID       string   `json:"id"`
	Session  string   `json:"session_id"`
	Cause    Cause    `json:"cause"`
	Summary  string   `json:"summary"`
	Opened   Stamp    `json:"opened"`
	Reopened Stamp    `json:"reopened,omitzero"` // the first occurrence after its latest disposition
	Latest   Stamp    `json:"latest"`
	Count    int      `json:"count"`            // how often it happened
	Calls    []string `json:"calls,omitzero"`   // the first of the calls concerned
	Entries  []int64  `json:"entries,omitzero"` // the first of the entries with the raw payloads

	Differences []agentconfig.Difference `json:"differences,omitzero"` // of a drift

	Owner        string               `json:"owner,omitzero"`
	Due          time.Time            `json:"due,omitzero"`
	Dispositions []evidence.Signature `json:"dispositions,omitzero"`
}

// Open reports whether the exception has happened since its last disposition, if it has one.
func (x *Exception) Open() bool {
	return len(x.Dispositions) == 0 || x.Dispositions[len(x.Dispositions)-1].Seq < x.Latest.Seq
}

// Since is when the exception last opened.
func (x *Exception) Since() Stamp { return cmp.Or(x.Reopened, x.Opened) }

func (l *Ledger) dispose(x *Exception, s evidence.Signature) {
	x.Dispositions = append(x.Dispositions, s)
	for hash, d := range l.Drifts {
		switch {
		case d.Exception != x.ID:
		case s.Decision == evidence.Accept:
			d.Accepted = true
			l.Drifts[hash] = d
		default: // it is said to be gone; if it is not, or comes back, it opens again
			delete(l.Drifts, hash)
		}
	}
}

// maxExamples bounds the calls and entries that one exception lists. Each call keeps its own
// link to the exception, however many there are.
const maxExamples = 50

// finding is one occurrence of an exception. Findings with the same cause and group in a session
// share an exception.
type finding struct {
	cause   Cause
	group   string
	summary string
	entries []int64
}

func (f finding) id(session string) string {
	return exceptionPrefix + wire.Digest([]byte(session + "\n" + string(f.cause) + "\n" + f.group))[:20]
}

const exceptionPrefix = "exc_"

// IsExceptionID tells an exception's id from a call's.
func IsExceptionID(id string) bool { return strings.HasPrefix(id, exceptionPrefix) }

// UnknownValueException is the id of the exception that e's unknown values open in a session.
func UnknownValueException(session string, e wire.Event) string {
	return finding{cause: CauseUnknownValue, group: unknownGroup(e)}.id(session)
}

func unknownGroup(e wire.Event) string {
	if e.Call != nil {
		return e.ID
	}
	return "event " + e.Type
}

// HasUnraisedFindings reports whether the call will open an exception unless history explains it.
func (c *Call) HasUnraisedFindings() bool { return len(c.findings()) > 0 }

// findings lists what is wrong with the call and has not been raised.
func (c *Call) findings() []finding {
	if c.Seq == 0 {
		return nil
	}
	var found []finding
	add := func(cause Cause, group, summary string, entries ...int64) {
		f := finding{cause, group, summary, append([]int64{c.Seq}, entries...)}
		if !slices.Contains(c.Raised, f.id(c.Session)) && !slices.ContainsFunc(found, func(g finding) bool { return g.cause == cause }) {
			found = append(found, f)
		}
	}
	tool := c.Tool.String()

	switch {
	case len(c.Unknown) > 0 && c.CoveredBy == "":
		add(CauseUnknownValue, c.ID, strings.Join(c.Unknown, " "))
	case len(c.Unknown) == 0 && c.Class == Unknown && c.Permission == wire.Deny && c.Listed != 0:
		add(CauseUnknownValue, c.ID, "The platform denied "+tool+" with no evaluation, and no configuration shows the tool to be missing.")
	}
	switch {
	case c.Listed == 0: // the configuration is not certain until history has been read
	case c.Class == ServerDenied:
		add(CauseServerDenial, tool, "The platform denied "+tool+" by its own judgement.")
	case c.Class == MissingTool:
		add(CauseMissingTool, tool, "The agent called "+tool+", which it does not have.")
	case c.undeclared():
		add(CauseUndeclaredTool, c.ID, "The call names "+tool+", which the agent does not declare.")
	}
	for _, f := range c.Confirmations {
		if !f.Ours {
			group, summary := c.outside(f)
			add(CauseOutside, group, summary, f.Seq)
		}
	}
	if summary := c.contradiction(); summary != "" {
		add(CauseContradiction, c.ID, summary, c.success().Seq)
	}
	if summary := c.undeliverable(); summary != "" {
		entries := []int64{c.Decision.Seq}
		if n := len(c.Attempts); n > 0 {
			entries = append(entries, cmp.Or(c.Attempts[n-1].Reply.Seq, c.Attempts[n-1].Seq))
		}
		add(CauseUndeliverable, c.ID, summary, entries...)
	}
	return found
}

// outside describes a confirmation that we did not send. Where we had no say in a session, all
// of its confirmations are expected to be such, and share one exception.
func (c *Call) outside(f Confirmation) (group, summary string) {
	first := c.Effective()
	unjudged := c.Verdict == nil || c.Verdict.Ungoverned() || c.Verdict.Observing
	switch {
	case unjudged && c.Decision == nil && c.Bypass == nil:
		return "", "Someone outside Holdpoint answered calls that Holdpoint was not deciding."
	case first != nil && first.Ours:
		return c.ID, fmt.Sprintf("Someone outside Holdpoint also answered %s, with %q. Our answer came first.", c.Tool, f.Result)
	case c.Decision != nil:
		return c.ID, fmt.Sprintf("Someone outside Holdpoint answered %s with %q. Our decision to %s was not applied.", c.Tool, f.Result, c.Decision.Result)
	}
	return c.ID, fmt.Sprintf("Someone outside Holdpoint answered %s with %q.", c.Tool, f.Result)
}

func (c *Call) contradiction() string {
	success, first := c.success(), c.Effective()
	switch {
	case success == nil:
	case c.Permission == wire.Deny:
		return fmt.Sprintf("The platform denied %s, yet the call has a successful result.", c.Tool)
	case c.Claim != nil && c.Grant == nil:
		return fmt.Sprintf("The call to %s was claimed and never granted, yet it has a successful result.", c.Tool)
	case !c.Asked():
	case first != nil && first.Result == wire.Deny, first == nil && c.Decision != nil && c.Decision.Result == wire.Deny && success.Listed != 0:
		return fmt.Sprintf("The call to %s was denied, yet it has a successful result.", c.Tool)
	case first != nil && (first.Listed == 0 || success.Listed == 0) && !c.Gap:
		// The platform's clock can step back, and history has yet to give the order.
	case first != nil && success.before(first.Sighting):
		return fmt.Sprintf("The call to %s has a successful result from before it was allowed.", c.Tool)
	case first == nil && success.Listed != 0 && !c.awaitsAllow():
		return fmt.Sprintf("The call to %s has a successful result, though nobody allowed it.", c.Tool)
	}
	return ""
}

func (c *Call) undeliverable() string {
	// History hides whether the answer arrived, and the gap's own exception says so.
	hidden := c.Gap && c.MayHaveBeenSent() && len(c.Confirmations) == 0 && len(c.Results) > 0
	switch {
	case c.Decision == nil, hidden, c.racesAStop():
		return ""
	case c.Class == ClosedUnanswered:
		return fmt.Sprintf("The decision to %s %s was not delivered: the call closed first.", c.Decision.Result, c.Tool)
	case c.Unresolved() && c.Ended != "" && c.Decision.Result == wire.Allow && c.Effective() != nil && c.Effective().Ours && c.Grant == nil:
		return fmt.Sprintf("The platform took the allow for %s, but shows no result, and %s. The allow may have come too late.", c.Tool, c.Ended)
	case c.Claim != nil && !c.Answerable() && c.Withheld != "":
		return fmt.Sprintf("The allow for %s was confirmed, but not granted to its worker. %s", c.Tool, c.Withheld)
	case c.Answerable() && c.Withheld != "":
		return fmt.Sprintf("The allow for %s is not sent again, and the agent waits until it is interrupted. %s", c.Tool, c.Withheld)
	case c.Answerable() && (c.Count(Refused) >= quickRefusals || c.Count(Uncertain)+c.Count(Postponed) >= maxFailed):
		return fmt.Sprintf("The decision to %s %s has not been delivered: %s", c.Decision.Result, c.Tool, c.Attempts[len(c.Attempts)-1].Error)
	case c.Answerable() && c.Abandoned():
		return fmt.Sprintf("The decision to %s %s was accepted %d times, and history has shown none of them.", c.Decision.Result, c.Tool, maxVanished)
	}
	return ""
}

// raise records a finding, about c if it is not nil.
func (l *Ledger) raise(f finding, c *Call) {
	id := f.id(l.ID)
	x := l.Exception(id)
	if x == nil {
		x = &Exception{ID: id, Session: l.ID, Cause: f.cause, Summary: f.summary, Opened: l.now}
		l.exceptions[id] = x
	}
	if x.Cause == CauseFormer { // this fold opens it too, only later
		x.Cause, x.Summary = f.cause, f.summary
	}
	l.changed.exceptions[id] = x
	if !x.Open() {
		x.Reopened = l.now
	}
	x.Latest = l.now
	x.Count++
	for _, seq := range f.entries {
		if len(x.Entries) < maxExamples && !slices.Contains(x.Entries, seq) {
			x.Entries = append(x.Entries, seq)
		}
	}
	if c != nil && !slices.Contains(c.Raised, id) {
		c.Raised = append(c.Raised, id)
		if len(x.Calls) < maxExamples {
			x.Calls = append(x.Calls, c.ID)
		}
	}
}
