package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

var (
	activeTime  = measure{"active_time", "Active seconds", millis, func(s *covered) int64 { return s.used.ActiveMillis }}
	webSearches = measure{"web_searches", "Web searches", "searches", func(s *covered) int64 { return s.used.WebSearches }}

	usageMeasures = []measure{
		{"input_tokens", "Input tokens", "tokens", func(s *covered) int64 { return s.used.InputTokens }},
		{"output_tokens", "Output tokens", "tokens", func(s *covered) int64 { return s.used.OutputTokens }},
		{"cache_read_tokens", "Cache read tokens", "tokens", func(s *covered) int64 { return s.used.CacheReadTokens }},
		{"cache_write_tokens", "Cache write tokens", "tokens", func(s *covered) int64 { return s.used.CacheWriteTokens }},
		activeTime, webSearches,
		{"list_cost", "The platform's list cost", cents, func(s *covered) int64 { return s.used.ListCents }},
	}
)

// in returns one of usageMeasures in a sum of usage.
func (m measure) in(u wire.Usage) int64 { return m.of(&covered{used: u}) }

// CostSheet returns the report's costs.
func (r *Report) CostSheet() []Section { return []Section{r.usage(), r.charges(), r.peoplesTime()} }

// unmetered reports whether there are sessions and none has stated its usage, so that 0 would mislead.
func (r *Report) unmetered() bool { return r.Sessions > 0 && r.Costs.Unmetered == r.Sessions }

var notStated = Figure{Text: "not stated"}

func (r *Report) usage() Section {
	c := r.Costs
	s := Section{Key: "usage", Title: "Usage"}
	s.Note = "As the platform states it whenever a session falls idle. Its list cost is at public rates, and is not an invoice."
	if c.Unmetered > 0 {
		s.Note += " Sessions that have stated no usage, and add nothing here: " + number(c.Unmetered) + " of " + number(r.Sessions) + "."
	}
	if c.Partial > 0 {
		s.Note += fmt.Sprintf(" Sessions that left out a figure, so that its sum may be too low: %s.", number(c.Partial))
	}
	all, by := Table{}, Table{Title: "Usage by workflow", Head: []string{"Workflow"}, Wide: true}
	for _, m := range usageMeasures {
		figure := m.figure(m.in(c.Usage), r.calls())
		if r.unmetered() {
			figure = notStated
		}
		all.Rows = append(all.Rows, Row{Name: m.title, Figures: []Figure{figure}})
		by.Head = append(by.Head, m.title)
	}
	for _, name := range slices.Sorted(maps.Keys(c.ByWorkflow)) {
		row := Row{Name: cmp.Or(name, dimensionWords[Workflow].none)}
		for _, m := range usageMeasures {
			row.Figures = append(row.Figures, m.figure(m.in(c.ByWorkflow[name]), r.calls(Term{Workflow, name})))
		}
		by.Rows = append(by.Rows, row)
	}
	s.Tables = []Table{all}
	if len(by.Rows) > 1 {
		s.Tables = append(s.Tables, by)
	}
	return s
}

func (r *Report) charges() Section {
	t := Table{Head: []string{"Charge", "Used", "Price", "Amount"}, Wide: true}
	amount := func(cents int64, some bool) Figure {
		if cents == 0 && some {
			return Figure{Text: "under $0.01"}
		}
		return Figure{Text: dollars(cents)}
	}
	for _, k := range r.Costs.Charges {
		p, hint := k.Prices, k.Prices.Source
		if !p.From.IsZero() {
			hint = "From " + r.localTime(p.From) + ": " + hint
		}
		priced := r.during(k.period)
		runtime := activeTime.figure(k.ActiveMillis, priced)
		runtime.Text = duration(k.ActiveMillis)
		runtimeAmount := amount(k.RuntimeCents, k.ActiveMillis > 0 && p.SessionHour > 0)
		searches := webSearches.figure(k.WebSearches, priced)
		searchAmount := amount(k.SearchCents, k.WebSearches > 0 && p.Searches > 0)
		t.Rows = append(t.Rows,
			Row{Name: "Runtime", Hint: hint, Figures: []Figure{runtime, {Text: Price(p.SessionHour) + " an hour"}, runtimeAmount}},
			Row{Name: "Web searches", Hint: hint, Figures: []Figure{searches, {Text: Price(p.Searches) + " per 1,000"}, searchAmount}})
	}
	if r.unmetered() {
		for _, row := range t.Rows {
			row.Figures[0], row.Figures[2] = notStated, notStated
		}
	}
	const note = "A session is billed while it runs, and not while it waits. " +
		"These overlap the platform's list cost, so do not add them to it. Holdpoint puts no price on tokens."
	return Section{"charges", "Charges at your prices", note, []Table{t}}
}

func (r *Report) peoplesTime() Section {
	c := r.Costs
	t := Table{Head: []string{"Measure", "Time", "Calls"}, Wide: true, Rows: []Row{
		{Name: "Queue time", Hint: "How long calls were before people, added up over those that have left the queue.",
			Figures: []Figure{{Text: duration(c.QueueMillis)}, counted(c.QueuedCalls, r.calls(Term{queued, "yes"}))}},
		{Name: "Reviewer time, at most", Hint: "The time during which at least one call that a reviewer went on to sign was waiting.",
			Figures: []Figure{{Text: duration(c.ReviewerMillis)}, {}}},
	}}
	for _, p := range r.Reviewers {
		signed := counted(p.Calls, r.calls(Term{signer, p.User}))
		t.Rows = append(t.Rows, Row{Name: "Of that, " + p.User, Figures: []Figure{{Text: duration(p.Millis)}, signed}})
	}
	const note = "Elapsed time, nights included. Holdpoint cannot see how long anyone works on a call, and puts no price on it."
	return Section{"people", "People's time", note, []Table{t}}
}
