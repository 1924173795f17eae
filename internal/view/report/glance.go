package report

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// HowCountsDiffer goes wherever exceptions or downtime are counted for a period, since each reader needs other ones.
const HowCountsDiffer = "Counts of one period's gaps can differ. " +
	"The dashboard counts the exceptions of the sessions that were active in the period, whenever those opened. " +
	"A pack adds the sessions of which anything was recorded in the period, such as a late signature. " +
	"An audit-trail review lists the exceptions that stood open during the period, in any session, and those that its calls raised. " +
	"For downtime, the dashboard adds up the part that lies in the period. A review and a pack tell each time whole, " +
	"and also the time before the first start and time spent only observing. Both stay as they were made."

// Glance is the few figures that someone in QA asks for first.
type Glance struct {
	Attempted, ByPeople, Approved, Denied, Waiting Figure
	Sessions, Exceptions                           Figure

	Concerns []Row // reasons to look closer; none is zero
}

// Glance picks those figures from the report.
func (r *Report) Glance() Glance {
	g := Glance{
		Attempted: counted(r.Attempted, r.calls()),
		Approved:  r.ofClass(call.HumanAllowed), Denied: r.ofClass(call.HumanDenied), Waiting: r.ofClass(call.Pending),
		Sessions: r.ofCoverage("sessions"), Exceptions: r.ofCoverage("open_exceptions"),
	}
	g.ByPeople = counted(g.Approved.Count+g.Denied.Count, r.calls(Term{answered, people}))
	concern := func(f Figure, name, hint string) {
		if !f.IsZero() {
			g.Concerns = append(g.Concerns, Row{Name: name, Hint: hint, Figures: []Figure{f}})
		}
	}
	concern(r.ofClass(call.OutsideAllowed), "Calls allowed outside Holdpoint", "Someone else answered the platform first.")
	concern(r.ofClass(call.OutsideDenied), "Calls denied outside Holdpoint", "Someone else answered the platform first.")
	concern(r.ofClass(call.Ungated), "Custom calls that never asked", "Their worker did not ask Holdpoint.")
	concern(r.ofClass(call.Unknown), "Calls that fit no class", "Each has an exception.")
	concern(r.ofClass(call.ClosedUnanswered), "Calls that closed unanswered", "The platform stopped waiting for a decision.")
	concern(counted(r.Attempted-r.Completeness.Joined, r.calls(Term{joined, "incomplete"})),
		"Calls with incomplete evidence", "Something, such as the result, is not in the log. Waiting calls are among them.")
	concern(r.ofCoverage("history_gaps"), "Gaps in history", "The evidence for these sessions may be incomplete.")
	concern(r.ofCoverage("sessions_behind"), "Sessions not yet read in full", "The figures may still grow.")
	concern(r.ofCoverage("sessions_lost"), "Sessions no longer readable", "They were deleted, or the platform refuses their history.")
	switch {
	case len(r.Downtime) > 0:
		length := prose.Duration(time.Duration(r.DownMillis) * time.Millisecond)
		concern(Figure{Text: length}, "Downtime", "Holdpoint did not run, or could not reach the platform.")
	case !r.watched():
		concern(r.downtime(), "Downtime", "Holdpoint had not yet started.")
	}
	return g
}

// ofClass counts a class's calls, custom ones included.
func (r *Report) ofClass(c call.Class) Figure {
	return counted(r.Calls.Classes[c]+r.Custom.Classes[c], r.calls(Term{class, string(c)}))
}

// ofCoverage returns the figure of one of coverageMeasures.
func (r *Report) ofCoverage(key string) Figure {
	i := slices.IndexFunc(coverageMeasures, func(m measure) bool { return m.key == key })
	return coverageMeasures[i].figure(int64(*r.counts()[i]), r.calls())
}
