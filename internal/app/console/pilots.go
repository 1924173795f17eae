package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/pilot"
)

// pilotRow is a plan with its results.
type pilotRow struct {
	filed
	Approved, Beforehand bool
	Results              []filed // latest first
	Decision             badge
}

func pilotRowOf(ctx context.Context, r store.Reader, state *service.State, all store.Documents, plan *store.Document, now time.Time) (row pilotRow, err error) {
	row.Approved = pilot.Approval(plan) != nil
	row.Beforehand, err = pilot.Beforehand(ctx, r, plan)
	standing := badge{Label: "Not signed", Tone: wait}
	switch {
	case row.Beforehand:
		standing = badge{"Signed beforehand", good, true}
	case row.Approved:
		standing = badge{"Signed after its window opened", warn, true}
	case len(plan.Signatures) > 0:
		standing = badge{"Rejected", bad, true}
	}
	row.filed = filed{plan, nameOf(state, plan.By), standing}
	for _, d := range slices.Backward(all.Following(plan.Entry)) {
		standing := badge{Label: fmt.Sprintf("%d of %d have signed", len(d.Signatures), len(d.Seats)), Tone: wait}
		if decision := authority.PilotDecision(d); decision != "" {
			standing = decisions[decision]
			standing.Signed = true
		} else if len(row.Results) > 0 {
			standing = badge{Label: "Replaced by later figures", Tone: info}
		}
		row.Results = append(row.Results, filed{d, nameOf(state, d.By), standing})
	}
	switch {
	case len(row.Results) > 0:
		row.Decision = row.Results[0].Standing
	case !row.Approved:
	case now.Before(plan.Period.From):
		row.Decision = badge{Label: "Not begun", Tone: info}
	case now.Before(plan.Period.Until):
		row.Decision = badge{Label: "Under way", Tone: wait}
	default:
		row.Decision = badge{Label: "To be decided", Tone: wait}
	}
	return row, err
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
		plans := all.Following(0)
		slices.Reverse(plans)
		page.Pager = v.pager(len(plans))
		for _, plan := range within(plans, v.page()) {
			row, err := pilotRowOf(ctx, r, state, all, plan, now)
			if err != nil {
				return err
			}
			page.Rows = append(page.Rows, row)
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "pilots", page)
}

// pilotPage shows a plan, one of its results, or the figures so far.
type pilotPage struct {
	freezing
	filed
	Pilot  pilotRow
	Plan   *pilot.Plan
	Result *pilot.Result // nil on the plan's own page
	Live   bool          // Result is not frozen
	Places []place

	MayFreeze, Opened, Decided bool
	Signing                    signingForm
}

// place is a seat, and who has taken it.
type place struct {
	service.Seat
	Signature *evidence.Signature
	Holders   int // people who could sign in its role now
}

func (c *console) pilot(v *visit) error {
	ctx, now := v.Context(), c.Store.Now()
	page := pilotPage{Plan: &pilot.Plan{}, Live: v.Form.Has("figures"), MayFreeze: authority.Barred(v.account, now) == ""}
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, all, err := stateAndDocuments(ctx, r, evidence.KindPlan, evidence.KindResult)
		d, missing := all.At(v.entry())
		if err := cmp.Or(err, missing); err != nil {
			return err
		}
		plan, err := all.At(cmp.Or(d.Follows, d.Entry))
		if err != nil {
			return err
		}
		if page.Pilot, err = pilotRowOf(ctx, r, state, all, plan, now); err != nil {
			return err
		}
		page.Opened, page.Decided = !now.Before(plan.Period.From), authority.PilotDecision(all.Following(plan.Entry)...) != ""
		if err := page.read(ctx, r, d, now); err != nil {
			return err
		}
		page.Places = places(state, d, now)
		page.Signing, err = c.signingOn(v, r, d)
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "pilot", page)
}

func (p *pilotPage) read(ctx context.Context, r store.Reader, d *store.Document, now time.Time) (err error) {
	if i := slices.IndexFunc(p.Pilot.Results, func(f filed) bool { return f.Document == d }); i >= 0 {
		p.filed, p.Result, p.Live = p.Pilot.Results[i], &pilot.Result{}, false
		p.Plan = &p.Result.Plan
		return r.ReadDocument(ctx, d, p.Result)
	}
	if p.filed = p.Pilot.filed; p.Live {
		if p.Result, err = pilot.Observe(ctx, r, d.Entry, now); err != nil {
			return err
		}
	}
	return r.ReadDocument(ctx, d, p.Plan)
}

func places(state *service.State, d *store.Document, now time.Time) (all []place) {
	for _, seat := range d.Seats {
		p := place{Seat: seat}
		if i := slices.IndexFunc(d.Signatures, func(s evidence.Signature) bool { return s.Act == evidence.ActPilot && s.Role == seat.Role }); i >= 0 {
			p.Signature = &d.Signatures[i]
		}
		for _, a := range state.Accounts {
			if a.Signs(now) && slices.Contains(a.ApproverRoles(d.Workflow, now), seat.Role) {
				p.Holders++
			}
		}
		all = append(all, p)
	}
	return all
}

func (f *freezer) freezeResult(v *visit) error {
	entry, err := f.once(v, func() (int64, error) { return freeze.Result(v.Context(), f.Gate, v.account.User, v.entry()) })
	if err != nil {
		return err
	}
	return v.redirect(fmt.Sprint("/pilots/", entry))
}

// Outcome is that of a criterion or a path, in words.
func (pilotPage) Outcome(outcome string) badge {
	return map[string]badge{
		pilot.Met:        {Label: "Met", Tone: good},
		pilot.NotMet:     {Label: "Not met", Tone: bad},
		pilot.ToJudge:    {Label: "For the signers to judge", Tone: wait},
		pilot.Exercised:  {Label: "Exercised", Tone: good},
		pilot.InPart:     {Label: "In part", Tone: wait},
		pilot.NoEvidence: {Label: "No evidence", Tone: info},
	}[outcome]
}

// Downtime is the window's, to the second.
func (p pilotPage) Downtime() time.Duration {
	return time.Duration(p.Result.Observed.DownMillis/1000) * time.Second
}

// Dashboard is the address of the same figures, at the same position, where each leads to its calls.
func (p pilotPage) Dashboard() string {
	window := p.Result.Period
	return "/dashboard?" + url.Values{
		"from": {window.From.Format(time.RFC3339Nano)}, "to": {window.Until.Format(time.RFC3339Nano)}, "zone": {window.Zone},
		"workflow": {p.Result.Workflow}, "at": {strconv.FormatInt(p.Result.Entries, 10)},
	}.Encode()
}
