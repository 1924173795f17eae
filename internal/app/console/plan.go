package console

import (
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/pilot"
)

// planForm is the page on which a plan is written.
type planForm struct {
	Typed    url.Values
	NoFreeze authority.Refusal

	Workflows, Roles []string
	Policies, Agents []pilot.Setting
	Figures          []pilot.Figure
	Seats            []service.Seat
}

// Limits holds the longest texts.
func (planForm) Limits() map[string]int {
	return map[string]int{"line": pilot.MaxLine, "use": pilot.MaxUse}
}

// Ticked reports whether an agent's configuration has been chosen.
func (f planForm) Ticked(hash string) bool { return slices.Contains(f.Typed["agent"], hash) }

func (c *console) newPlan(v *visit) error {
	form := planForm{Typed: url.Values{}}
	if like, err := strconv.ParseInt(v.typed("like"), 10, 64); err == nil {
		form.Typed, err = c.typedLike(v, like)
		if err != nil {
			return err
		}
	}
	return c.showPlanForm(v, form)
}

// typedLike fills the form in from an earlier plan, since a plan is corrected only by another.
func (c *console) typedLike(v *visit, entry int64) (url.Values, error) {
	plans, err := c.Store.Documents(v.Context(), entry, evidence.KindPlan)
	if err != nil {
		return nil, err
	}
	d, err := plans.At(entry)
	if err != nil {
		return nil, err
	}
	var p pilot.Plan
	if err := c.Store.ReadDocument(v.Context(), d, &p); err != nil {
		return nil, err
	}
	typed := url.Values{
		"title": {p.Title}, "use": {p.IntendedUse}, "workflow": {p.Workflow}, "regulations": {strings.Join(p.Regulations, "\n")},
		"from": {p.Period.From.Format(time.DateOnly)}, "to": {p.Period.Until.Add(-1).Format(time.DateOnly)}, "zone": {p.Period.Zone},
	}
	for _, s := range p.Configuration {
		typed.Add(s.Kind, s.Value)
	}
	for _, seat := range p.Seats {
		typed.Set("seat:"+seat.Name, seat.Role)
	}
	for _, criterion := range p.Criteria {
		if criterion.Figure == "" {
			typed.Set("judged", typed.Get("judged")+criterion.Text+"\n")
		} else {
			typed.Set("limit:"+criterion.Figure, strconv.FormatFloat(criterion.Limit, 'f', -1, 64))
		}
	}
	return typed, nil
}

func (c *console) showPlanForm(v *visit, form planForm) error {
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return err
	}
	uses, _, err := c.Store.ConfigUses(v.Context(), store.Page{Limit: 20})
	if err != nil {
		return err
	}
	for _, use := range uses {
		form.Agents = append(form.Agents, pilot.AgentSetting(use.Config))
	}
	for _, hash := range form.Typed["agent"] {
		if !slices.ContainsFunc(form.Agents, func(s pilot.Setting) bool { return s.Value == hash }) {
			form.Agents = append(form.Agents, pilot.Setting{Value: hash, Label: "Another configuration"})
		}
	}
	form.Policies = []pilot.Setting{{Value: state.Policy, Label: "In force"}}
	if state.Proposal != nil {
		form.Policies = append(form.Policies, pilot.Setting{Value: state.Proposal.Version, Label: "Proposed"})
	}
	if !form.Typed.Has("mode") {
		form.Typed.Set("mode", pilot.ModeOf(state.Observing))
	}
	form.NoFreeze = authority.Barred(v.account, c.Store.Now())
	form.Workflows, form.Roles = v.reach().Among(state.Terms.Workflows), state.Terms.Roles
	form.Figures, form.Seats = pilot.Figures, pilot.Seats
	return c.render(v, http.StatusOK, "plan", form)
}

func (c *console) freezePlan(v *visit) error {
	plan, err := v.plan()
	if err != nil {
		return err
	}
	entry, err := freeze.Plan(v.Context(), c.Gate, v.account.User, plan)
	if err != nil {
		return err
	}
	return v.done(fmt.Sprint("/pilots/", entry), "The plan is frozen.", "It now waits to be approved.")
}

// plan returns the plan that was typed. The package pilot checks it.
func (v *visit) plan() (p pilot.Plan, err error) {
	p.Title, p.Workflow = v.typed("title"), v.typed("workflow")
	p.IntendedUse, p.Regulations = v.typed("use"), v.lines("regulations")
	p.Configuration = []pilot.Setting{{Kind: pilot.Policy, Value: v.typed("policy")}, {Kind: pilot.Mode, Value: v.typed("mode")}}
	hashes := slices.Concat(v.Form["agent"], v.lines("agents"))
	slices.Sort(hashes)
	for _, hash := range slices.Compact(hashes) {
		p.Configuration = append(p.Configuration, pilot.Setting{Kind: pilot.Agent, Value: hash})
	}
	for _, f := range pilot.Figures {
		if typed := v.typed("limit:" + f.ID); typed != "" {
			limit, err := strconv.ParseFloat(typed, 64)
			if err != nil {
				limit = math.NaN()
			}
			p.Criteria = append(p.Criteria, pilot.Criterion{Figure: f.ID, Limit: limit})
		}
	}
	for _, text := range v.lines("judged") {
		p.Criteria = append(p.Criteria, pilot.Criterion{Text: text})
	}
	for _, seat := range pilot.Seats {
		p.Seats = append(p.Seats, service.Seat{Name: seat.Name, Role: v.typed("seat:" + seat.Name)})
	}
	p.Period, err = v.period()
	return p, err
}
