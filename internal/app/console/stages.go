package console

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// stage is one of the steps from our decision to its effect.
type stage struct {
	badge
	Reached bool
}

func goodStage(label string, reached bool) stage {
	return stage{badge{Label: label, Tone: good}, reached}
}

// stages follows a decision as far as the evidence does. It is empty without a decision.
func stages(d *dossier.Dossier) []stage {
	if d.Decision == nil {
		return nil
	}
	if d.Claim != nil {
		return claimedStages(d)
	}
	all := []stage{
		goodStage("Decided", true),
		goodStage("Sent", d.Call.MayHaveBeenSent()),
		goodStage("Confirmed", d.Decision.Applied),
	}
	switch {
	case d.Outcome == dossier.NotDelivered:
		return append(all[:2], stage{outcomes[d.Outcome], true})
	case d.Call.EffectiveConfirmation() != nil && !d.Decision.Applied:
		return append(all[:2], stage{badge{Label: "Not applied", Tone: warn}, true})
	case slices.Contains([]dossier.Outcome{dossier.Executed, dossier.Failed, dossier.Denied, dossier.Contradicted}, d.Outcome):
		return append(all, stage{outcomes[d.Outcome], true})
	case d.Outcome == dossier.Confirmed:
		return append(all, stage{badge{Label: "Result unknown", Tone: wait}, true})
	case d.Decision.Result == wire.Allow && !d.Call.MayHaveBeenSent():
		return append(all, stage{outcomes[dossier.Executed], false})
	}
	return all
}

// claimedStages follows a decision to the worker. Only a call that asked goes by the platform.
func claimedStages(d *dossier.Dossier) []stage {
	all := []stage{goodStage("Decided", true)}
	if first := d.Call.EffectiveConfirmation(); d.Call.Asked() && (first == nil || first.Ours) {
		all = append(all, goodStage("Sent", d.Call.MayHaveBeenSent()), goodStage("Confirmed", first != nil))
	}
	granted := goodStage("Granted", d.Grant != nil)
	switch {
	case d.Outcome == dossier.Granted:
		return append(all, granted, stage{badge{Label: "Reported"}, false})
	case d.Grant != nil:
		return append(all, granted, stage{outcomes[d.Outcome], true})
	case !slices.Contains([]dossier.Outcome{dossier.Decided, dossier.Sent, dossier.Grantable}, d.Outcome):
		return append(all, stage{outcomes[d.Outcome], true})
	case d.Decision.Result == wire.Allow:
		return append(all, granted)
	}
	return all
}
