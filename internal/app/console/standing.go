package console

import (
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// standing says who settled a call and what came of it, and claims no more than the evidence does.
func standing(d *dossier.Dossier) notice {
	n := notice{classTones[d.Class], settledBy(d), consequences[d.Outcome]}
	if d.Claim != nil {
		n.Text = claimedConsequence(d)
	}
	switch {
	case d.Outcome == dossier.Waiting && len(d.Needed) > 0:
		n.Tone, n.Title = wait, "Waiting for "+needs(d.Needed)+" to sign."
		if d.Claim == nil {
			n.Text = "" // the title says it all, and the first screen needs the room
		}
	case d.Call.WaitsUngoverned():
		n = notice{warn, "Waiting, and Holdpoint will not answer.", "The session is in none of the policy's workflows."}
	case d.Outcome == dossier.Waiting && !d.Call.Asked() && d.Claim == nil:
		n = notice{wait, "Waiting for the tool's worker.",
			"The platform did not ask about this call, and no worker has claimed it. One that does not claim can run it ungated."}
	case d.Outcome == dossier.Waiting:
		n.Tone, n.Title = wait, "Waiting for an answer."
	case outcomes[d.Outcome].Tone == warn:
		n.Tone = warn
	}
	if d.Outcome == dossier.Decided && d.Call.AwaitsLookups() {
		n.Text = "The allow leaves once the agent's earlier calls have ended and a lookup shows the record unchanged."
	}
	if b := d.Call.Bypass; b != nil {
		n.Tone, n.Text = warn, n.Text+" "+b.Words(d.Call.Tool)
		if b.Stopped {
			n.Text += " Holdpoint stopped the session for it."
		}
	}
	switch refused := d.Call.TurnedAway; {
	case refused == nil && d.Claim == nil && d.Outcome == dossier.NotGranted:
		n.Text = "The gateway got no request for it, and sent its system nothing. The platform may have failed to connect."
	case refused != nil && refused.Gateway && d.Outcome == dossier.NotGranted:
		n.Text = "The gateway refused it, and sent its system nothing. " + refused.Refused
	case refused != nil && !refused.Gateway:
		n.Text += " Its worker was turned away. " + refused.Refused
	}
	if d.Withheld != "" {
		n.Text += " The allow is withheld. " + d.Withheld
	}
	if d.Ended != "" {
		n.Text += " It closed because " + d.Ended + "."
	}
	if overtaken(d) {
		n.Text += " Holdpoint's decision to " + d.Decision.Result + " was not applied."
	}
	return n
}

// overtaken reports whether an answer from outside settled the call in place of Holdpoint's decision.
// An outside allow does not settle a claimed call, whose worker still needs a grant.
func overtaken(d *dossier.Dossier) bool {
	first := d.Call.EffectiveConfirmation()
	if d.Decision == nil || first == nil || first.Ours {
		return false
	}
	return d.Claim == nil || first.Result != wire.Allow
}

func settledBy(d *dossier.Dossier) string {
	var signers []string
	for _, s := range d.Signatures {
		if d.Decision != nil && s.Decision == d.Decision.Result {
			signers = append(signers, s.Name+" ("+s.Role+")")
		}
	}
	switch d.Class {
	case call.HumanAllowed:
		return "Approved by " + strings.Join(signers, " and ") + "."
	case call.HumanDenied:
		return "Denied by " + strings.Join(signers, " and ") + "."
	case call.AutoAllowed:
		if d.Call.TurnedAway != nil {
			return "The platform allowed this call without asking."
		}
		return "The platform allowed this call without asking. Holdpoint only recorded it."
	case call.ServerDenied:
		return "The platform denied this call by its own judgement, which nobody can override."
	case call.MissingTool:
		return "The platform denied this call, as the agent does not have the tool."
	case call.RuleAllowed:
		return "A rule allowed this call, not a person."
	case call.RuleDenied:
		return "A rule denied this call, not a person."
	case call.SystemDenied:
		return "Holdpoint denied this call by itself. " + d.Decision.Why
	case call.OutsideAllowed:
		return "Someone outside Holdpoint allowed this call."
	case call.OutsideDenied:
		return "Someone outside Holdpoint denied this call."
	case call.ClosedUnanswered:
		if d.Call.Declined() {
			return "The tool's worker had no grant, and answered with an error."
		}
		return "This call closed unanswered."
	case call.Pending:
		return "The history shows no answer to this call."
	case call.Ungated:
		return "The tool's worker handled this call without a decision from Holdpoint."
	case call.NoPermission:
		return "The platform showed no permission for this call."
	default:
		return "The evidence does not show who settled this call."
	}
}

var consequences = map[dossier.Outcome]string{
	dossier.Waiting:      "The platform holds the call until it is answered.",
	dossier.Decided:      "The decision is recorded, and the platform does not have it yet.",
	dossier.Sent:         "The answer has been sent, and the platform has yet to confirm it.",
	dossier.NotDelivered: "The decision is on record, but it was not delivered.",
	dossier.Confirmed:    "The platform has confirmed the answer, and shows no result yet.",
	dossier.Denied:       "The platform shows it as denied.",
	dossier.Executed:     "The platform shows a successful result.",
	dossier.Failed:       "Its result is an error, which does not show how much of it took effect.",
	dossier.Contradicted: "Although it was denied, the platform shows a successful result.",
	dossier.Closed:       "The platform no longer waits for it.",
	dossier.NoResult:     "There is no result on record.",

	dossier.Grantable:      "The decision is recorded, and the call can be granted when a worker next claims it.",
	dossier.NotGranted:     "No worker was granted the call, and none will be.",
	dossier.Granted:        "A worker was granted the call and has yet to report. It may have run.",
	dossier.OutcomeUnknown: "A worker was granted the call and has not reported in time. It may have run, and is never granted again.",
}

// judgement says what the policy made of a call. A verdict is never worded as a decision.
func judgement(c *call.Call) string {
	v := c.Verdict
	if v == nil {
		return ""
	}
	waitedForUs := c.Asked() || c.Claim != nil
	would := v.Observing || !waitedForUs
	switch {
	case v.Ungoverned():
		return "The policy does not govern this call."
	case would && v.Then == verdict.Allow:
		return "The policy would have allowed it."
	case would && v.Then == verdict.Deny:
		return "The policy would have denied it."
	case would && v.HeldByDoubt():
		return "A rule would have allowed it, but a doubt would have sent it to people."
	case would:
		return "The policy would have asked for a review."
	case v.Then == verdict.Allow:
		return "The policy allows it."
	case v.Then == verdict.Deny:
		return "The policy forbids it."
	case v.HeldByDoubt():
		return "A rule would allow it, but a doubt sends it to people."
	}
	return "The policy asks for a review."
}
