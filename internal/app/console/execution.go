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
	succeeded := slices.ContainsFunc(d.Results, func(r call.Result) bool { return !r.Failed })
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
