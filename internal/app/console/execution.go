package console

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// claimedConsequence says what came of a call that a worker claimed. The worker's word and the
// platform's are kept apart, since they can differ.
func claimedConsequence(d *dossier.Dossier) string {
	switch {
	case d.Claim.Gateway:
		return gatewayConsequence(d)
	case d.Grant != nil:
		return grantConsequence(d)
	case d.Outcome == dossier.Contradicted:
		return "It was never granted to a worker, yet the platform shows a successful result."
	case d.Outcome == dossier.Waiting && !d.Call.Answerable():
		return "A worker has claimed the call, and is granted it only if it is allowed here."
	}
	return consequences[d.Outcome]
}

func grantConsequence(d *dossier.Dossier) string {
	succeeded := hasSuccess(d)
	switch {
	case d.Report == nil && succeeded:
		return "The platform shows a successful result, and the worker has made no report."
	case d.Report == nil && len(d.Results) > 0:
		return consequences[d.Outcome] + " The platform's error result may come from another worker, or from an interrupt."
	case d.Report == nil:
		return consequences[d.Outcome]
	case d.Report.Failed && succeeded:
		return "The worker reported a failure, yet the platform shows a successful result."
	case d.Report.Failed:
		return "The worker reported a failure, which does not show how much of it took effect."
	case succeeded:
		return "The worker reported success, and the platform shows a successful result."
	case len(d.Results) > 0:
		return "The worker reported success, yet the platform shows an error result, so the agent may try again."
	}
	return "The worker reported success, and the platform shows no result."
}

// gatewayConsequence says what came of a call whose request reached the gateway.
func gatewayConsequence(d *dossier.Dossier) string {
	switch {
	case d.Grant == nil && hasSuccess(d):
		return "The gateway did not forward it, yet the platform shows a successful result."
	case d.Outcome == dossier.NotGranted:
		return "The gateway refused it, and sent its system nothing."
	case d.Grant == nil:
		return "Its request has reached the gateway, which has not forwarded it."
	case d.Outcome == dossier.Granted:
		return "The gateway is waiting for its system's answer. It may have run."
	case d.Outcome == dossier.OutcomeUnknown:
		return "The gateway has no answer from its system. It may have run, and is never sent again."
	case d.Report == nil:
		return "The platform shows a successful result, and the gateway recorded no answer."
	case d.Report.Failed && hasSuccess(d):
		return d.Report.Words() + " Yet the platform shows a successful result."
	case !d.Report.Failed && len(d.Results) > 0 && !hasSuccess(d):
		return d.Report.Words() + " Yet the platform shows an error result, so the agent may try again."
	}
	return d.Report.Words()
}

func hasSuccess(d *dossier.Dossier) bool {
	return slices.ContainsFunc(d.Results, func(r call.Result) bool { return !r.Failed })
}
