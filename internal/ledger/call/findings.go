package call

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// HasUnraisedFindings reports whether the call will open an exception unless history explains it.
func (c *Call) HasUnraisedFindings() bool { return len(c.findings()) > 0 }

// findings lists what is wrong with the call and has not been raised, with one finding for each cause.
func (c *Call) findings() []finding {
	if c.Seq == 0 {
		return nil
	}
	var found []finding
	add := func(cause Cause, group, summary string, entries ...int64) {
		f := finding{cause, group, summary, append([]int64{c.Seq}, entries...)}
		hasCause := slices.ContainsFunc(found, func(other finding) bool { return other.cause == cause })
		if !hasCause && !slices.Contains(c.Raised, f.id(c.Session)) {
			found = append(found, f)
		}
	}
	if summary := c.unknownValue(); summary != "" {
		add(CauseUnknownValue, c.ID, summary)
	}
	if c.Listed != 0 { // the configuration is not certain until history has been read
		switch tool := c.Tool.String(); {
		case c.Class == ServerDenied:
			add(CauseServerDenial, tool, "The platform denied "+tool+" by its own judgement.")
		case c.Class == MissingTool:
			add(CauseMissingTool, tool, "The agent called "+tool+", which it does not have.")
		case c.undeclared():
			add(CauseUndeclaredTool, c.ID, "The call names "+tool+", which the agent does not declare.")
		}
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

func (c *Call) unknownValue() string {
	switch {
	case len(c.Unknown) > 0 && c.CoveredBy == "":
		return strings.Join(c.Unknown, " ")
	case len(c.Unknown) == 0 && c.Class == Unknown && c.Permission == wire.Deny && c.Listed != 0:
		return fmt.Sprintf("The platform denied %s with no evaluation, and no configuration shows the tool to be missing.", c.Tool)
	}
	return ""
}

// outside describes a confirmation that we did not send. Where we had no say in a session, all
// of its confirmations are expected to be such, and share one exception.
func (c *Call) outside(f Confirmation) (group, summary string) {
	first := c.EffectiveConfirmation()
	unjudged := c.Verdict == nil || c.Verdict.Ungoverned() || c.Verdict.Observing
	switch {
	case unjudged && c.Decision == nil && c.Bypass == nil:
		return "", "Someone outside Holdpoint answered calls that Holdpoint was not deciding."
	case first != nil && first.Ours:
		return c.ID, fmt.Sprintf("Someone outside Holdpoint also answered %s, with %q. Our answer came first.", c.Tool, f.Result)
	case c.Decision != nil:
		const summary = "Someone outside Holdpoint answered %s with %q. Our decision to %s was not applied."
		return c.ID, fmt.Sprintf(summary, c.Tool, f.Result, c.Decision.Result)
	}
	return c.ID, fmt.Sprintf("Someone outside Holdpoint answered %s with %q.", c.Tool, f.Result)
}

// contradiction says why the call should not have the successful result that it has. It is empty if nothing does.
func (c *Call) contradiction() string {
	success := c.success()
	switch {
	case success == nil:
		return ""
	case c.Permission == wire.Deny:
		return fmt.Sprintf("The platform denied %s, yet the call has a successful result.", c.Tool)
	case c.Claim != nil && c.Grant == nil:
		return fmt.Sprintf("The call to %s was claimed and never granted, yet it has a successful result.", c.Tool)
	case !c.Asked():
		return ""
	}
	const denied = "The call to %s was denied, yet it has a successful result."
	first := c.EffectiveConfirmation()
	if first == nil {
		switch {
		case success.Listed == 0 || c.awaitsAllow():
			return ""
		case c.Denied():
			return fmt.Sprintf(denied, c.Tool)
		}
		return fmt.Sprintf("The call to %s has a successful result, though nobody allowed it.", c.Tool)
	}
	// The platform's clock can step back, so only history gives the order.
	orderIsKnown := (first.Listed != 0 && success.Listed != 0) || c.Gap
	switch {
	case first.Result == wire.Deny:
		return fmt.Sprintf(denied, c.Tool)
	case orderIsKnown && success.before(first.Sighting):
		return fmt.Sprintf("The call to %s has a successful result from before it was allowed.", c.Tool)
	}
	return ""
}

// undeliverable says why the call's decision has not had its effect. It is empty if it has, or still may.
func (c *Call) undeliverable() string {
	hiddenByGap := c.Gap && c.lacksConfirmation() // the gap's own exception says so
	if c.Decision == nil || hiddenByGap || c.racesAStop() {
		return ""
	}
	first := c.EffectiveConfirmation()
	allowWasTaken := c.Allowed() && first != nil && first.Ours
	failsOften := c.Count(Refused) >= quickRefusals || c.Count(Uncertain)+c.Count(Postponed) >= maxFailed
	switch {
	case c.Class == ClosedUnanswered:
		return fmt.Sprintf("The decision to %s %s was not delivered: the call closed first.", c.Decision.Result, c.Tool)
	case allowWasTaken && c.AwaitsResult() && c.Ended != "" && c.Grant == nil:
		const summary = "The platform took the allow for %s, but shows no result, and %s. The allow may have come too late."
		return fmt.Sprintf(summary, c.Tool, c.Ended)
	case c.Claim != nil && !c.Answerable() && c.Withheld != "":
		return fmt.Sprintf("The allow for %s was confirmed, but not granted to its worker. %s", c.Tool, c.Withheld)
	case !c.Answerable():
		return ""
	case c.Withheld != "":
		return fmt.Sprintf("The allow for %s is not sent again, and the agent waits until it is interrupted. %s", c.Tool, c.Withheld)
	case failsOften:
		latest := c.Attempts[len(c.Attempts)-1]
		return fmt.Sprintf("The decision to %s %s has not been delivered: %s", c.Decision.Result, c.Tool, latest.Error)
	case c.Abandoned():
		const summary = "The decision to %s %s was accepted %d times, and history has shown none of them."
		return fmt.Sprintf(summary, c.Decision.Result, c.Tool, maxVanished)
	}
	return ""
}
