package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// family is the agent and MCP calls, or the custom ones.
type family struct {
	key, title string
	classes    []call.Class
	of         func(call.Census) call.Counts
}

var families = []family{
	{"calls", "Agent and MCP calls", call.Classes, func(c call.Census) call.Counts { return c.Calls }},
	{"custom", "Custom calls", call.CustomClasses, func(c call.Census) call.Counts { return c.Custom }},
}

// Sections returns all of the report but its costs.
func (r *Report) Sections() []Section {
	all := []Section{r.coverage(), r.classes(), r.overTime(), r.waiting(), r.completeness(), r.reviewers(), r.breakdowns()}
	return slices.DeleteFunc(all, func(s Section) bool { return len(s.Tables) == 0 })
}

func (r *Report) coverage() Section {
	s := Section{Key: "coverage", Title: "Coverage"}
	s.Note = "What the figures rest on: the sessions that were active in the period, and their exceptions."
	var rows []Row
	for i, count := range r.counts() {
		m := coverageMeasures[i]
		rows = append(rows, Row{Name: m.title, Figures: []Figure{m.figure(int64(*count), r.calls())}})
	}
	s.Tables = []Table{{Rows: append(rows, Row{Name: "Downtime", Figures: []Figure{r.downtime()}})}}
	if r.WatchedSince.IsZero() {
		s.Note += " Holdpoint has never watched the platform."
	} else {
		s.Note += " Holdpoint began to watch on " + r.localTime(r.WatchedSince) + "."
	}
	down := Table{Title: "Downtime", Head: []string{"Cause", "From", "For"}, Wide: true}
	down.Note = "No ask is answered meanwhile. History is read afterwards."
	for _, d := range slices.Backward(r.Downtime) {
		length := duration(d.Until.Sub(d.From).Milliseconds())
		down.Rows = append(down.Rows, Row{Name: d.Cause, Figures: []Figure{{Text: r.localTime(d.From)}, {Text: length}}})
	}
	if len(down.Rows) > 0 {
		s.Tables = append(s.Tables, down)
	}
	return s
}

// watched reports whether Holdpoint had started by the end of the period.
func (r *Report) watched() bool { return !r.WatchedSince.IsZero() && r.beforeEnd(r.WatchedSince) }

func (r *Report) downtime() Figure {
	switch {
	case r.DownMillis == 0 && !r.watched():
		return Figure{Text: "not watched"}
	case !r.DownSince.IsZero():
		return Figure{Text: duration(r.DownMillis) + " so far"}
	}
	return Figure{Text: duration(r.DownMillis)}
}

func (r *Report) classes() Section {
	s := Section{Key: "classes", Title: "Classes", Note: fmt.Sprintf(
		"Attempted calls: %s = %s agent and MCP + %s with no permission shown + %s custom. "+
			"A share says who settled the calls. It is no score of quality or compliance.",
		number(r.Attempted), number(r.Calls.Total), number(r.NoPermission), number(r.Custom.Total))}
	var denials []Table
	for _, f := range families {
		counts, in, added := f.of(r.Census), Term{group, f.key}, 0
		t := Table{Title: f.title + ": " + number(counts.Total), Head: []string{"Class", "Calls", "Share"}, Bars: true}
		for _, c := range f.classes {
			added += counts.Classes[c]
			t.Rows = append(t.Rows, classRow(c, counts.Classes[c], counts.Total, r.calls(in, Term{class, string(c)})))
		}
		t.Rows = append(t.Rows, sumRow(shareRow("Sum of the classes", added, counts.Total, r.calls(in))))
		if f.key == "custom" && counts.Total == 0 {
			t.Rows = nil
		}
		if f.key == "calls" && r.NoPermission > 0 {
			t.Rows = append(t.Rows, classRow(call.NoPermission, r.NoPermission, 0, r.calls(Term{group, string(call.NoPermission)})))
		}
		s.Tables = append(s.Tables, t)

		codes := Table{Title: f.title + " that the platform denied, by reason code", Head: []string{"Reason code", "Calls", "Share"}}
		for _, code := range slices.Sorted(maps.Keys(counts.ServerDenials)) {
			calls := r.calls(in, Term{class, string(call.ServerDenied)}, Term{reason, code})
			row := shareRow(code, counts.ServerDenials[code], counts.Classes[call.ServerDenied], calls)
			row.Label = prose.Spaced(code)
			codes.Rows = append(codes.Rows, row)
		}
		if len(codes.Rows) > 0 {
			denials = append(denials, codes)
		}
	}
	s.Tables = append(s.Tables, denials...)
	return s
}

var answerers = []struct{ name, title string }{
	{platform, "By the platform"}, {rules, "By rule"}, {people, "By people"}, {others, "Otherwise, or not yet"},
}

// settled divides the calls of a census by who settled them, in the order of answerers.
func settled(c call.Census) (counts [4]int) {
	for i, a := range answerers {
		for _, class := range call.CustomClasses {
			if answerer(class) == a.name {
				counts[i] += c.Calls.Classes[class] + c.Custom.Classes[class]
			}
		}
	}
	counts[3] += c.NoPermission // among the others
	return counts
}

// during selects calls in a part of the report's period.
func (r *Report) during(part period.Period, terms ...Term) *Selection {
	s := r.calls(terms...)
	s.Period = overlap(s.Period, part)
	return s
}

func (r *Report) overTime() Section {
	s := Section{Key: "timeline", Title: "Over time"}
	s.Note = "All attempted calls, by who settled them. Days and hours are those of " + zoneOf(r.Period).String() + "."
	t := Table{Title: "Calls over time", Head: []string{"From", "Attempted"}, Wide: true}
	for _, a := range answerers {
		t.Head = append(t.Head, a.title)
	}
	for _, part := range r.Timeline {
		row := Row{Name: part.Name, Figures: []Figure{counted(part.Attempted, r.during(part.Period))}}
		for i, n := range settled(part.Census) {
			row.Figures = append(row.Figures, counted(n, r.during(part.Period, Term{answered, answerers[i].name})))
		}
		if part.Attempted > 0 {
			t.Rows = append(t.Rows, row)
		}
	}
	if len(t.Rows) < len(r.Timeline) {
		t.Note = "Times with no calls are left out."
	}
	if len(t.Rows) > 0 {
		s.Tables = []Table{t}
	}
	return s
}

func (r *Report) waiting() Section {
	pending := Term{class, string(call.Pending)}
	ages := Table{Title: "Pending: " + number(r.Pending.Count), Head: []string{"Age", "Calls", "Share"}, Bars: true}
	if r.Pending.Count > 0 {
		ages.Note = fmt.Sprintf("The oldest was attempted on %s, %s before the last entry that this report counts.",
			r.localTime(r.Pending.Oldest), duration(max(r.Time.Sub(r.Pending.Oldest).Milliseconds(), 0)))
		for _, a := range r.Pending.Ages {
			ages.Rows = append(ages.Rows, shareRow(a.Band, a.Count, r.Pending.Count, r.during(a.attempted, pending)))
		}
		ages.Rows = append(ages.Rows, sumRow(shareRow("All", r.Pending.Count, r.Pending.Count, r.calls(pending))))
	}
	s := Section{Key: "waiting", Title: "Waiting", Tables: []Table{ages}}
	s.Note = "A pause runs from the call to its first processed confirmation, by the platform's clock. Custom calls are included."
	var unanswered []Table // that people have answered nothing is a figure too
	for _, by := range confirmers {
		total := r.confirmed(by)
		title := "Pause to confirmation, answered by " + by + ": " + number(total)
		t := Table{Title: title, Head: []string{"Time", "Calls", "Share"}, Bars: true}
		for _, w := range r.Waits {
			t.Rows = append(t.Rows, shareRow(w.Band, *w.by(by), total, r.calls(Term{answered, by}, Term{wait, w.Band})))
		}
		if total > 0 {
			s.Tables = append(s.Tables, t)
		} else if by == people {
			unanswered = []Table{{Title: t.Title, Head: t.Head}}
		}
	}
	s.Tables = append(s.Tables, unanswered...)
	return s
}

var lackWords = map[call.Lack]struct{ name, hint string }{
	call.LacksHistory:       {"No proof in history", "History has not shown all of the call's events."},
	call.LacksConfiguration: {"No configuration", "It is not known what the agent was set up to do."},
	call.LacksPermission:    {"No permission", "The platform showed none, or one that Holdpoint does not know."},
	call.LacksDecision:      {"No decision", "The call still waits, or was settled without Holdpoint."},
	call.LacksConfirmation:  {"No confirmation", "The call asked, and the platform has shown no answer."},
	call.LacksResult:        {"No result", "Nothing shows what came of the call."},
	call.LacksRecord:        {"No record", "A rule names a record, and the call does not show its id."},
}

func (r *Report) completeness() Section {
	c := r.Completeness
	title := "Fully joined: " + number(c.Joined) + " of " + number(r.Attempted)
	t := Table{Title: title, Head: []string{"Evidence", "Calls", "Share"}, Bars: true, Rows: []Row{
		shareRow("Fully joined", c.Joined, r.Attempted, r.calls(Term{joined, "joined"})),
		shareRow("Incomplete", r.Attempted-c.Joined, r.Attempted, r.calls(Term{joined, "incomplete"})),
	}}
	for _, lack := range call.Lacks {
		if c.Lacks[lack] > 0 {
			row := shareRow(lackWords[lack].name, c.Lacks[lack], r.Attempted, r.calls(Term{lacks, string(lack)}))
			row.Hint = lackWords[lack].hint
			t.Rows = append(t.Rows, row)
		}
	}
	const note = "A call is fully joined when the log holds all that belongs to it. An incomplete call can lack several things. " +
		"A share describes the log, and is no score of quality or compliance."
	return Section{"completeness", "Evidence completeness", note, []Table{t}}
}

func (r *Report) reviewers() Section {
	s := Section{Key: "reviewers", Title: "Reviewers"}
	s.Note = "Times run from when a call was put to people to this person's signature, nights included. They do not measure care or effort."
	t := Table{Head: []string{"User", "Calls signed", "Denied", "Median time", "90th percentile"}, Wide: true}
	for _, p := range r.Reviewers {
		denied := counted(p.Denied, r.calls(Term{signer, p.User}, Term{signedAs, "deny"}))
		denied.Share = percent(p.Denied, p.Calls)
		t.Rows = append(t.Rows, Row{Name: p.User, Figures: []Figure{
			counted(p.Calls, r.calls(Term{signer, p.User})), denied, {Text: duration(p.MedianMillis)}, {Text: duration(p.P90Millis)},
		}})
	}
	if len(t.Rows) > 0 {
		s.Tables = []Table{t}
	}
	return s
}

// dimensionWords has each dimension's title, and the name for the calls that have no value of it.
var dimensionWords = map[Dimension]struct{ title, none string }{
	Tool: {"tool", "(unnamed)"}, Connector: {"connector", "(none)"}, Tier: {"tier", "(no rule)"}, Workflow: {"workflow", "(none)"},
	Agent: {"agent version", "(not known)"}, Configuration: {"configuration version", "(not known)"},
}

func (r *Report) breakdowns() Section {
	s := Section{Key: "by", Title: "Breakdowns", Note: "Each share is of the row's calls."}
	for _, f := range families {
		for _, d := range Dimensions {
			if t := r.breakdown(f, d); len(t.Rows) > 0 {
				s.Tables = append(s.Tables, t)
			}
		}
	}
	return s
}

// breakdown has a row for each value of a dimension, and a column for each of a family's classes that has calls.
func (r *Report) breakdown(f family, d Dimension) Table {
	classes := slices.DeleteFunc(slices.Clone(f.classes), func(c call.Class) bool { return f.of(r.Census).Classes[c] == 0 })
	withNoPermission := f.key == "calls" && r.NoPermission > 0
	words := dimensionWords[d]
	t := Table{Title: f.title + " by " + words.title, Head: []string{capital(words.title), "Calls"}, Wide: true}
	for _, c := range classes {
		t.Head = append(t.Head, string(c))
	}
	if withNoPermission {
		t.Head = append(t.Head, string(call.NoPermission))
	}
	for _, slice := range r.By[d] {
		counts, inFamily, inSlice := f.of(slice.Census), Term{group, f.key}, Term{d, slice.Name}
		row := Row{Name: cmp.Or(slice.Name, words.none), Figures: []Figure{counted(counts.Total, r.calls(inFamily, inSlice))}}
		if d == Configuration && slice.Name != "" {
			row.Name, row.Hint = slice.Name[:12], slice.agent
		}
		for _, c := range classes {
			figure := counted(counts.Classes[c], r.calls(inFamily, inSlice, Term{class, string(c)}))
			if figure.Count > 0 {
				figure.Share = percent(figure.Count, counts.Total)
			}
			row.Figures = append(row.Figures, figure)
		}
		if withNoPermission {
			row.Figures = append(row.Figures, counted(slice.NoPermission, r.calls(Term{group, string(call.NoPermission)}, inSlice)))
		}
		if counts.Total > 0 || (withNoPermission && slice.NoPermission > 0) {
			t.Rows = append(t.Rows, row)
		}
	}
	return t
}
