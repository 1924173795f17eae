package pilot

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

// Result is the body of an entry of evidence.KindResult.
type Result struct {
	service.Heading
	Plan       Plan                `json:"plan"`
	Approval   *evidence.Signature `json:"plan_approval,omitzero"` // it has the plan's digest
	Beforehand bool                `json:"signed_beforehand"`
	OtherPlans []OtherPlan         `json:"other_plans,omitempty"` // for any of the same calls

	Observed      Observed  `json:"observed"`
	Findings      []Finding `json:"criteria"`
	Configuration []Use     `json:"configuration"`
	Paths         []Path    `json:"paths"`

	uses map[string]int // places in Configuration, until that is sorted
}

// OtherPlan names a plan, so that nobody picks the kindest of several unseen.
type OtherPlan struct {
	Entry int64  `json:"entry"`
	Title string `json:"title"`
}

// Use is a setting that was planned, or seen in the window, or both.
type Use struct {
	Setting
	Planned bool `json:"planned"`
	Seen    bool `json:"seen"`
	Calls   int  `json:"calls,omitzero"` // under an agent's configuration
}

// Approval returns the signature that approved a plan, or nil.
func Approval(plan *store.Document) *evidence.Signature {
	if len(plan.Signatures) == 0 || plan.Signatures[0].Decision != evidence.Approve {
		return nil
	}
	return &plan.Signatures[0]
}

// Beforehand reports whether a plan was approved before its window opened.
func Beforehand(ctx context.Context, r store.Reader, plan *store.Document) (bool, error) {
	s := Approval(plan)
	if s == nil {
		return false, nil
	}
	return authority.Beforehand(ctx, r, plan, s.Time, s.Seq)
}

// CompileResult returns a plan's figures under a user's name, ready to be frozen.
func CompileResult(ctx context.Context, s store.Viewer, user string, plan int64) (*Result, error) {
	var result *Result
	err := s.View(ctx, func(r store.Reader) (err error) {
		result, err = Observe(ctx, r, plan, s.Now())
		return err
	})
	if err != nil {
		return nil, err
	}
	if result.Frozen.Before(result.Period.From) {
		return nil, authority.Refusal("The window has not opened.")
	}
	result.By = user
	return result, nil
}

// Observe sets what r holds against the plan in an entry. r must be inside a View.
func Observe(ctx context.Context, r store.Reader, entry int64, now time.Time) (*Result, error) {
	plans, err := r.Documents(ctx, 0, evidence.KindPlan)
	if err != nil {
		return nil, err
	}
	plan, err := plans.At(entry)
	if err != nil {
		return nil, err
	}
	figures, err := report.In(ctx, r, report.Query{Period: plan.Period, Workflow: plan.Workflow})
	if err != nil {
		return nil, err
	}
	v := &Result{
		Heading: service.Heading{
			Title: plan.Title, Scope: plan.Scope, Frozen: now, Entries: figures.Entries, Follows: entry, Seats: plan.Seats,
		},
		Approval: Approval(plan),
		Observed: Observed{figures.Coverage, figures.Attempted, figures.Census, figures.Waits, figures.Completeness},
	}
	if err := r.ReadDocument(ctx, plan, &v.Plan); err != nil {
		return nil, err
	}
	v.Beforehand, err = Beforehand(ctx, r, plan)
	if err != nil {
		return nil, err
	}
	for _, other := range plans {
		if other != plan && Approval(other) != nil && other.Overlaps(plan.Scope) {
			v.OtherPlans = append(v.OtherPlans, OtherPlan{other.Entry, other.Title})
		}
	}
	for _, c := range v.Plan.Criteria {
		v.Findings = append(v.Findings, measure(c, &v.Observed))
	}
	for _, s := range v.Plan.Configuration {
		v.use(s).Planned = true
	}
	if err := v.readService(ctx, r); err != nil {
		return nil, err
	}
	tracer := newTracer(figures.Downtime)
	err = r.EachCallIn(ctx, plan.Scope, func(c *call.Call) {
		use := v.use(AgentSetting(c.Config))
		use.Seen = true
		use.Calls++
		tracer.next(c)
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(v.Configuration, func(a, b Use) int {
		order := []string{Policy, Mode, Agent}
		return slices.Index(order, a.Kind) - slices.Index(order, b.Kind)
	})
	v.listDepartures()
	v.Paths, err = tracer.paths(ctx, r, plan.Scope)
	return v, err
}

// use returns the result's row for a setting, which it adds if need be.
func (v *Result) use(s Setting) *Use {
	key := s.Kind + " " + s.Value
	if v.uses == nil {
		v.uses = map[string]int{}
	}
	i, known := v.uses[key]
	if !known {
		i = len(v.Configuration)
		v.uses[key] = i
		v.Configuration = append(v.Configuration, Use{Setting: s})
	}
	if s.Label != "" {
		v.Configuration[i].Label = s.Label
	}
	return &v.Configuration[i]
}

// readService notes each policy and mode that was in force at some time in the window.
func (v *Result) readService(ctx context.Context, r store.Reader) error {
	if v.Frozen.Before(v.Period.From) {
		return nil
	}
	opening := map[string]string{}
	set := func(e evidence.Entry, kind, value string) {
		if !e.Time.After(v.Period.From) {
			opening[kind] = value
		} else if v.Period.Contains(e.Time) {
			v.use(Setting{Kind: kind, Value: value}).Seen = true
		}
	}
	err := r.EachServiceEntry(ctx, 0, []string{service.KindPolicy, service.KindStart}, func(e evidence.Entry) error {
		if e.Kind == service.KindPolicy {
			return fold.With(e, func(p service.Policy) { set(e, Policy, p.Version) })
		}
		return fold.With(e, func(s service.Start) { set(e, Mode, ModeOf(s.Observing)) })
	})
	for kind, value := range opening {
		v.use(Setting{Kind: kind, Value: value}).Seen = true
	}
	return err
}

// ModeOf names a mode.
func ModeOf(observing bool) string {
	if observing {
		return Observing
	}
	return Live
}

// listDepartures lists all that a go would be given in spite of.
func (v *Result) listDepartures() {
	add := func(when bool, text string) {
		if when {
			v.Departures = append(v.Departures, text)
		}
	}
	add(!v.Beforehand, "The plan was not signed before its window opened.")
	add(v.Frozen.Before(v.Period.Until), "The window had not ended.")
	add(v.Observed.Attempted == 0, "The window had no calls.")
	started := v.Observed.WatchedSince
	add(started.IsZero() || started.After(v.Period.From), "Holdpoint had not started when the window opened.")
	add(!v.Observed.DownSince.IsZero(), "An outage had not ended, so the downtime is not final.")
	add(v.Observed.Behind > 0, "History had yet to show all events, so the figures are provisional.")
	unplanned := slices.ContainsFunc(v.Configuration, func(u Use) bool { return !u.Planned })
	unused := slices.ContainsFunc(v.Configuration, func(u Use) bool { return !u.Seen })
	add(unplanned, "The window had a configuration that the plan does not name.")
	add(unused, "A planned configuration was never used.")
	for _, f := range v.Findings {
		add(f.Outcome == NotMet, fmt.Sprintf("Not met: %s. Observed: %s.", f.Text, f.Observed))
		add(f.Outcome == NoEvidence, "No evidence: "+f.Text+".")
	}
}
