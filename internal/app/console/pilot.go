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
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/pilot"
)

// pilotPage shows a plan, one of its results, or the figures so far.
type pilotPage struct {
	documentView
	Pilot  pilotRow
	Plan   *pilot.Plan
	Result *pilot.Result // nil on the plan's own page
	Live   bool          // Result is not frozen
	Seats  []seatRow

	MayFreeze, Opened, Decided bool
	Signing                    signingForm
}

// seatRow is a seat, and who has taken it.
type seatRow struct {
	service.Seat
	Signature *evidence.Signature
	Holders   int // people who could sign in its role now
}

func (c *console) pilot(v *visit) error {
	ctx, now := v.Context(), c.Store.Now()
	page := pilotPage{Plan: &pilot.Plan{}, Live: v.Form.Has("figures"), MayFreeze: authority.Barred(v.account, now) == ""}
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, all, err := stateAndDocuments(ctx, r, evidence.KindPlan, evidence.KindResult)
		if err != nil {
			return err
		}
		d, err := all.At(v.entry())
		if err != nil {
			return err
		}
		plan, err := all.At(cmp.Or(d.Follows, d.Entry))
		if err != nil {
			return err
		}
		page.Pilot, err = pilotRowOf(ctx, r, state, all, plan, now)
		if err != nil {
			return err
		}
		page.Opened = !now.Before(plan.Period.From)
		page.Decided = authority.PilotDecision(all.Following(plan.Entry)...) != ""
		if err := page.read(ctx, r, d, now); err != nil {
			return err
		}
		page.Seats = seatRows(state, d, now)
		page.Signing, err = c.signingOn(v, r, d)
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "pilot", page)
}

func (p *pilotPage) read(ctx context.Context, r store.Reader, d *store.Document, now time.Time) (err error) {
	if i := slices.IndexFunc(p.Pilot.Results, func(f documentView) bool { return f.Document == d }); i >= 0 {
		p.documentView, p.Result, p.Live = p.Pilot.Results[i], &pilot.Result{}, false
		p.Plan = &p.Result.Plan
		return r.ReadDocument(ctx, d, p.Result)
	}
	p.documentView = p.Pilot.documentView
	if p.Live {
		p.Result, err = pilot.Observe(ctx, r, d.Entry, now)
		if err != nil {
			return err
		}
	}
	return r.ReadDocument(ctx, d, p.Plan)
}

func seatRows(state *service.State, d *store.Document, now time.Time) (all []seatRow) {
	for _, seat := range d.Seats {
		p := seatRow{Seat: seat}
		takesSeat := func(s evidence.Signature) bool { return s.Act == evidence.ActPilot && s.Role == seat.Role }
		if i := slices.IndexFunc(d.Signatures, takesSeat); i >= 0 {
			p.Signature = &d.Signatures[i]
		}
		for _, a := range state.Accounts {
			if authority.Barred(a, now) == "" && slices.Contains(a.ApproverRoles(d.Workflow, now), seat.Role) {
				p.Holders++
			}
		}
		all = append(all, p)
	}
	return all
}

func (c *console) freezeResult(v *visit) error {
	entry, err := freeze.Result(v.Context(), c.Gate, v.account.User, v.entry())
	if err != nil {
		return err
	}
	return v.done(fmt.Sprint("/pilots/", entry), "The figures are frozen.", "They now wait for their signatures.")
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

// Downtime is the window's.
func (p pilotPage) Downtime() string {
	return prose.Duration(time.Duration(p.Result.Observed.DownMillis) * time.Millisecond)
}

// Dashboard is the address of the same figures, at the same position, where each leads to its calls.
func (p pilotPage) Dashboard() string {
	window := p.Result.Period
	return "/dashboard?" + url.Values{
		"from": {window.From.Format(time.RFC3339Nano)}, "to": {window.Until.Format(time.RFC3339Nano)}, "zone": {window.Zone},
		"workflow": {p.Result.Workflow}, "at": {strconv.FormatInt(p.Result.Entries, 10)},
	}.Encode()
}
