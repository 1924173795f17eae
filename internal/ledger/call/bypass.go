package call

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Route is a way by which a call comes to run without Holdpoint's allow.
type Route string

// The routes.
const (
	Unasked   Route = "unasked"   // the platform ran it without asking
	Unclaimed Route = "unclaimed" // its worker ran it without a claim
	Outsider  Route = "outsider"  // someone else allowed it
	Despite   Route = "despite"   // it succeeded although it was denied, refused or still waited
	Reported  Route = "reported"  // the same, by a result that the proxy refused; no rule need match
)

// Bypass says that a call which a review or deny rule matches has run without Holdpoint's allow.
type Bypass struct {
	Stamp
	Route   Route         `json:"route"`
	Policy  string        `json:"policy"`
	Rule    verdict.Match `json:"rule"`
	Setting string        `json:"setting,omitzero"` // the one to change, for a call that did not ask
	Doubt   string        `json:"doubt,omitzero"`   // why it may be no bypass after all
	Stopped bool          `json:"stopped,omitzero"` // a stop on the session follows from it
}

// RouteAround says how the call ran without Holdpoint's allow, and is empty if it did not. doubt says
// why that is not certain, if it is not. needsGrant says that the platform's leave alone does not run the tool.
func (c *Call) RouteAround(needsGrant bool) (route Route, doubt string) {
	if c.Seq == 0 || c.Imported || c.Erased != nil || c.hadOurAllow() {
		return "", ""
	}
	first, succeeded := c.EffectiveConfirmation(), c.success() != nil
	byOutsider := first != nil && !first.Ours && first.Result == wire.Allow
	heldBack := c.Asked() || c.Permission == wire.Deny || c.Claim != nil
	// An error result is written for a call that failed, and also for one that was closed unrun.
	failed := len(c.Results) > 0 && !succeeded && !c.Declined()
	const mayNotHaveRun = "Its result is an error, so it may not have run."

	switch {
	case byOutsider && (succeeded || !needsGrant):
		return Outsider, ""
	case byOutsider && failed:
		return Outsider, mayNotHaveRun
	case heldBack && succeeded && !c.awaitsAllow():
		return Despite, ""
	case heldBack:
		return "", ""
	case c.Custom() && succeeded:
		return Unclaimed, ""
	case c.Custom() && c.Class == Ungated:
		return Unclaimed, mayNotHaveRun
	case !c.Custom() && (succeeded || (c.Permission == wire.Allow && !needsGrant)):
		return Unasked, ""
	case !c.Custom() && failed:
		return Unasked, mayNotHaveRun
	}
	return "", ""
}

// hadOurAllow reports whether c, if it ran, did so with Holdpoint's leave. An allow that was withheld
// after the platform had taken it still is that, except for a worker that then asked and was refused.
func (c *Call) hadOurAllow() bool {
	first := c.EffectiveConfirmation()
	confirmed := first != nil && first.Ours && first.Result == wire.Allow
	workerAsked := c.Claim != nil || c.TurnedAway != nil
	allowStands := c.Allowed() && c.Withheld == ""
	return c.Grant != nil || allowStands || (confirmed && !workerAsked)
}

// Words says what happened to a call to the given tool, and which rule it went around.
func (b Bypass) Words(tool agentconfig.Tool) string {
	how := map[Route]string{
		Unasked:   "The platform allowed %s unasked",
		Unclaimed: "A worker answered %s without a claim",
		Outsider:  "Someone outside Holdpoint allowed %s",
		Despite:   "The call to %s has a successful result without Holdpoint's allow",
		Reported:  "An application sent a successful result for %s without Holdpoint's allow",
	}[b.Route]
	would, effect := "would have", "sent it to a person"
	if b.Rule.Unsure {
		would = "cannot tell whether it applies, so it would have"
	}
	if b.Rule.Then == verdict.Deny {
		effect = "denied it"
	}
	happened := fmt.Sprintf(cmp.Or(how, "The call to %s went around Holdpoint"), tool)
	if b.Rule.Name == "" {
		return happened + "."
	}
	return strings.TrimSpace(fmt.Sprintf("%s, and the rule %s %s %s. %s", happened, b.Rule.Name, would, effect, b.Doubt))
}

// finding shares its exception with the session's other calls to the tool that did not ask. For a call
// that did, it is the exception that the confirmation or the result opens anyway.
func (b Bypass) finding(c *Call) finding {
	f := finding{CauseRanUnasked, c.Tool.String() + " " + b.Rule.Name, b.Words(c.Tool), []int64{c.Seq, b.Seq}}
	if b.Doubt != "" {
		f.group += " in doubt"
	}
	switch {
	case b.Route == Outsider && c.EffectiveConfirmation() != nil:
		f.cause, f.group, f.entries = CauseOutside, c.ID, []int64{c.Seq, c.EffectiveConfirmation().Seq}
	case b.Route == Despite && c.success() != nil:
		f.cause, f.group, f.entries = CauseContradiction, c.ID, []int64{c.Seq, c.success().Seq}
	case b.Route == Reported:
		f.cause, f.group = CauseContradiction, c.ID
	case b.Route == Unclaimed:
		f.summary += fmt.Sprintf(" Wrap the tool in its worker, and set %s to %s.", b.Setting, agentconfig.AlwaysAsk)
	case c.Permission == wire.Allow:
		ranUnder := cmp.Or(c.Setting, agentconfig.AlwaysAllow)
		f.summary += fmt.Sprintf(" It ran under %s. Set %s to %s.", ranUnder, b.Setting, agentconfig.AlwaysAsk)
	}
	return f
}

func (l *Ledger) bypassed(c *Call, b Bypass) {
	b.Stamp = l.now
	c.Bypass = &b
	f := b.finding(c)
	if !slices.Contains(c.Raised, f.id(l.ID)) {
		l.raise(f, c)
	}
}
