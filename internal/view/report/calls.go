package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// Slice is the census of the calls that share a value of a dimension, or a part of the period.
type Slice struct {
	Name      string        `json:"name"`            // empty for the calls that have no such value
	Period    period.Period `json:"period,omitzero"` // in the timeline
	Attempted int           `json:"attempted"`
	call.Census

	agent string // of a configuration
}

func (s *Slice) add(t call.ReportDimensions, n int) {
	s.Attempted += n
	s.Add(t.Custom, t.Class, t.ReasonCode, n)
}

// Backlog is the calls in the class pending, custom ones included.
type Backlog struct {
	Count  int       `json:"count"`
	Oldest time.Time `json:"oldest_attempted_at,omitzero"`
	Ages   []Age     `json:"ages"`
}

// Age is the number of pending calls in one band of age.
type Age struct {
	Band  string `json:"band"`
	Count int    `json:"count"`

	attempted period.Period
}

// Wait is the number of calls whose time from pause to confirmation lies in one band, by who answered.
type Wait struct {
	Band   string `json:"band"`
	People int    `json:"people"`
	Rules  int    `json:"rules"`
	Others int    `json:"others"`
}

var confirmers = []string{people, rules, others}

func (w *Wait) by(answerer string) *int {
	switch answerer {
	case people:
		return &w.People
	case rules:
		return &w.Rules
	}
	return &w.Others
}

// confirmed is the number of calls that one of the confirmers answered after a pause.
func (r *Report) confirmed(by string) (n int) {
	for _, w := range r.Waits {
		n += *w.by(by)
	}
	return n
}

// Completeness says how many of the attempted calls are fully joined, and what the others lack.
type Completeness struct {
	Joined int               `json:"joined"`
	Share  *float64          `json:"share,omitzero"` // nil if nothing was attempted
	Lacks  map[call.Lack]int `json:"lacks"`          // a call can lack several things
}

func (b *builder) readCalls(ctx context.Context) error {
	b.Timeline = timeline(b.Period, b.active)
	var parts []period.Period
	for _, s := range b.Timeline {
		parts = append(parts, s.Period)
	}
	b.Completeness.Lacks = map[call.Lack]int{}
	for _, lack := range call.Lacks {
		b.Completeness.Lacks[lack] = 0
	}
	for _, band := range call.Bands {
		b.Waits = append(b.Waits, Wait{Band: band.Name})
	}
	for _, d := range Dimensions {
		b.slices[d] = map[string]*Slice{}
	}
	if err := b.asOf.Tally(ctx, parts, b.Workflow, b.add); err != nil {
		return err
	}
	pending, err := b.asOf.Pending(ctx, b.Period, b.Workflow)
	if err != nil {
		return err
	}
	for _, a := range b.refolded {
		b.add(*a.dimensions, slices.IndexFunc(parts, func(p period.Period) bool { return p.Contains(a.at) }), 1)
		if a.dimensions.Class == call.Pending {
			pending = append(pending, a.at)
		}
	}
	b.countPending(pending)
	b.finishCensus()
	return nil
}

func (b *builder) add(t call.ReportDimensions, part, n int) {
	b.Attempted += n
	b.Add(t.Custom, t.Class, t.ReasonCode, n)
	b.Timeline[part].add(t, n)
	for d, named := range b.slices {
		name := d.of(t)
		if named[name] == nil {
			named[name] = &Slice{Name: name, Census: call.NewCensus(), agent: t.Agent}
		}
		named[name].add(t, n)
	}
	for _, lack := range t.Lacks {
		b.Completeness.Lacks[lack] += n
	}
	if len(t.Lacks) == 0 {
		b.Completeness.Joined += n
	}
	if t.Queued {
		b.Costs.QueuedCalls += n
	}
	if i := slices.IndexFunc(b.Waits, func(w Wait) bool { return w.Band == t.Wait }); i >= 0 {
		*b.Waits[i].by(answerer(t.Class)) += n
	}
}

// finishCensus works out the shares, and puts the largest slices first.
func (b *builder) finishCensus() {
	b.Share()
	if b.Attempted > 0 {
		b.Completeness.Share = new(float64(b.Completeness.Joined) / float64(b.Attempted))
	} else {
		b.Timeline = nil
	}
	b.By = map[Dimension][]*Slice{}
	largestFirst := func(x, y *Slice) int { return cmp.Or(y.Attempted-x.Attempted, cmp.Compare(x.Name, y.Name)) }
	for d, named := range b.slices {
		b.By[d] = slices.SortedFunc(maps.Values(named), largestFirst)
		for _, s := range named {
			s.Share()
		}
	}
	for _, s := range b.Timeline {
		s.Share()
	}
}

func (b *builder) countPending(pending []time.Time) {
	b.Pending.Count = len(pending)
	if len(pending) > 0 {
		b.Pending.Oldest = slices.MinFunc(pending, time.Time.Compare)
	}
	var newer time.Time // where the band before begins
	for _, band := range call.Bands {
		a := Age{Band: band.Name, attempted: period.Period{Until: newer}}
		if band.Under > 0 {
			a.attempted.From = b.Time.Add(time.Microsecond - band.Under)
		}
		for _, at := range pending {
			if a.attempted.Contains(at) {
				a.Count++
			}
		}
		newer = a.attempted.From
		a.attempted = overlap(b.Period, a.attempted)
		b.Pending.Ages = append(b.Pending.Ages, a)
	}
}
