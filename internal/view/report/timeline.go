package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// maxParts is the most that a timeline has: enough for the days of a month and a half.
const maxParts = 48

// steps are the lengths that a timeline's parts can have, shortest first.
var steps = []struct {
	months, days int
	length       time.Duration
	layout       string
}{
	{length: time.Minute, layout: "2006-01-02 15:04 -07:00"},
	{length: 5 * time.Minute, layout: "2006-01-02 15:04 -07:00"},
	{length: time.Hour, layout: "2006-01-02 15:04 -07:00"},
	{days: 1, layout: time.DateOnly},
	{days: 7, layout: "week of 2006-01-02"},
	{months: 1, layout: "2006-01"},
	{months: 12, layout: "2006"},
}

// zoneOf is the zone in which a period's days begin.
func zoneOf(p period.Period) *time.Location {
	if zone, err := time.LoadLocation(p.Zone); err == nil {
		return zone
	}
	return time.UTC
}

// timeline divides a period into parts of the calendar. Where the period is open, they go as far
// as active does, and the outermost part is open too.
func timeline(p period.Period, active call.Span) []*Slice {
	first, last := cmp.Or(p.From, active.First).In(zoneOf(p)), active.Last
	if !p.Until.IsZero() {
		last = p.Until.Add(-time.Microsecond)
	}
	for _, step := range steps {
		y, m, d := first.Date()
		switch {
		case step.months == 12:
			m, d = 1, 1
		case step.months == 1:
			d = 1
		case step.days == 7:
			d -= (int(first.Weekday()) + 6) % 7 // back to Monday
		}
		start := func(i int) time.Time {
			day := time.Date(y, m+time.Month(i*step.months), d+i*step.days, 0, 0, 0, 0, time.UTC)
			whole, _ := period.Parse(day.Format(time.DateOnly), "", first.Location().String()) // zero in a year that no period can name
			t := whole.From
			if step.length > 0 {
				t = t.Add(first.Sub(t).Truncate(step.length) + time.Duration(i)*step.length)
			}
			return t
		}
		if start(0).Year() < 1971 || !start(maxParts).After(last) {
			continue
		}
		var parts []*Slice
		for i := 0; i == 0 || !start(i).After(last); i++ {
			part := period.Period{From: start(i), Until: start(i + 1)}
			parts = append(parts, &Slice{Name: part.From.Format(step.layout), Period: part, Census: call.NewCensus()})
		}
		parts[0].Period.From, parts[len(parts)-1].Period.Until = p.From, p.Until
		return parts
	}
	return []*Slice{{Name: p.String(), Period: p, Census: call.NewCensus()}}
}

// overlap is the part of p that q covers too.
func overlap(p, q period.Period) period.Period {
	p.From = clock.Later(p.From, q.From)
	if p.Until.IsZero() || (!q.Until.IsZero() && q.Until.Before(p.Until)) {
		p.Until = q.Until
	}
	return p
}

// interval is a start and an end, in microseconds since 1970.
type interval struct{ from, until int64 }

// union returns how many microseconds at least one of the intervals covers.
func union(all []interval) (micros int64) {
	slices.SortFunc(all, func(a, b interval) int { return cmp.Compare(a.from, b.from) })
	var reached int64
	for _, s := range all {
		micros += max(s.until-max(s.from, reached), 0)
		reached = max(reached, s.until)
	}
	return micros
}
