package console

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/pilot"
)

// pilotRow is a plan with its results.
type pilotRow struct {
	documentView
	Approved, Beforehand bool
	Results              []documentView // latest first
	Decision             badge
}

// pilotRowOf takes a plan's results from all.
func pilotRowOf(
	ctx context.Context, r store.Reader, state *service.State, all store.Documents, plan *store.Document, now time.Time,
) (pilotRow, error) {
	beforehand, err := pilot.Beforehand(ctx, r, plan)
	if err != nil {
		return pilotRow{}, err
	}
	row := pilotRow{Approved: pilot.Approval(plan) != nil, Beforehand: beforehand}
	row.documentView = documentView{plan, nameOf(state, plan.By), row.planBadge(plan)}
	for _, d := range slices.Backward(all.Following(plan.Entry)) {
		replaced := len(row.Results) > 0
		row.Results = append(row.Results, documentView{d, nameOf(state, d.By), resultBadge(d, replaced)})
	}
	row.Decision = row.decisionBadge(now)
	return row, nil
}

func (row pilotRow) planBadge(plan *store.Document) badge {
	switch {
	case row.Beforehand:
		return badge{"Signed beforehand", good, true}
	case row.Approved:
		return badge{"Signed after its window opened", warn, true}
	case len(plan.Signatures) > 0:
		return badge{"Rejected", bad, true}
	}
	return badge{Label: "Not signed", Tone: wait}
}

func resultBadge(result *store.Document, replaced bool) badge {
	if decision := authority.PilotDecision(result); decision != "" {
		return signedBadge(decision)
	}
	if replaced {
		return badge{Label: "Replaced by later figures", Tone: info}
	}
	return badge{Label: fmt.Sprintf("%d of %d have signed", len(result.Signatures), len(result.Seats)), Tone: wait}
}

// decisionBadge is empty for a plan that is not approved.
func (row pilotRow) decisionBadge(now time.Time) badge {
	switch {
	case len(row.Results) > 0:
		return row.Results[0].Badge
	case !row.Approved:
		return badge{}
	case now.Before(row.Period.From):
		return badge{Label: "Not begun", Tone: info}
	case now.Before(row.Period.Until):
		return badge{Label: "Under way", Tone: wait}
	}
	return badge{Label: "To be decided", Tone: wait}
}

type pilotsPage struct {
	MayFreeze bool
	Rows      []pilotRow
	Pager     pager
}

func (c *console) pilots(v *visit) error {
	ctx, now := v.Context(), c.Store.Now()
	page := pilotsPage{MayFreeze: authority.Barred(v.account, now) == ""}
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, all, err := stateAndDocuments(ctx, r, evidence.KindPlan, evidence.KindResult)
		if err != nil {
			return err
		}
		plans := all.Following(0)
		slices.Reverse(plans)
		plans, page.Pager = pageOf(v, plans)
		for _, plan := range plans {
			row, err := pilotRowOf(ctx, r, state, all, plan, now)
			if err != nil {
				return err
			}
			page.Rows = append(page.Rows, row)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "pilots", page)
}
