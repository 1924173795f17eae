// Package period reads the stretch of time that a report, a review or a pack is about.
package period

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // so that a zone means the same on every machine
)

// Period runs from From up to, but not including, Until. A zero bound is open.
type Period struct {
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
	Zone  string    `json:"zone,omitzero"` // in which its days were given; may be empty
}

// Parse reads two bounds, either of which may be empty. Each is an RFC 3339 time, or a day or a
// month in zone. A day or a month given as to belongs to the period; a time does not.
func Parse(from, to, zone string) (Period, error) {
	zone = strings.TrimSpace(zone)
	location, err := Zone(zone)
	if zone != "" && err != nil {
		return Period{}, err
	}
	start, _, err := parseBound(from, location)
	if err != nil {
		return Period{}, err
	}
	_, end, err := parseBound(to, location)
	if err != nil {
		return Period{}, err
	}
	if !end.IsZero() && !end.After(start) {
		return Period{}, fmt.Errorf("the period from %s to %s ends before it begins", from, to)
	}
	return Period{From: start, Until: end, Zone: zone}, nil
}

// Zone returns the time zone with a name such as Europe/Dublin.
func Zone(name string) (*time.Location, error) {
	location := locationOf(name)
	if location == nil {
		return nil, fmt.Errorf("%.60q is not a time zone; write one as in UTC or Europe/Dublin, with its capitals", name)
	}
	return location, nil
}

// locationOf returns nil unless zone names a place. "Local" does not, since it depends on the machine.
func locationOf(zone string) *time.Location {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "" || zone == "Local" {
		return nil
	}
	return location
}

// boundForms are the ways to write a bound, each with the length of time that it stands for.
var boundForms = []struct {
	layout       string
	months, days int
}{{time.RFC3339, 0, 0}, {time.DateOnly, 0, 1}, {"2006-01", 1, 0}}

// parseBound returns where the time, day or month in text starts and ends.
func parseBound(text string, zone *time.Location) (start, end time.Time, err error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return start, end, nil
	}
	for _, form := range boundForms {
		t, err := time.Parse(form.layout, text)
		if err != nil || t.Year() < 1971 || t.Year() > 9998 {
			continue
		}
		if form.layout == time.RFC3339 {
			t = t.Truncate(time.Microsecond)
			return t, t, nil
		}
		if zone == nil {
			return start, end, fmt.Errorf("%s needs a time zone, such as UTC or Europe/Dublin", text)
		}
		return startOfDay(t, zone), startOfDay(t.AddDate(0, form.months, form.days), zone), nil
	}
	return start, end, fmt.Errorf("%.60q is not a month (2026-12), a day (2026-12-01) "+
		"or a time with its offset (2026-12-01T09:00:00+01:00)", text)
}

// startOfDay returns the first instant of a day in zone, where summer time may skip midnight.
func startOfDay(day time.Time, zone *time.Location) time.Time {
	t := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, zone)
	if t.Day() != day.Day() {
		_, t = t.ZoneBounds()
	}
	return t
}

// Contains reports whether t is in the period.
func (p Period) Contains(t time.Time) bool {
	return (p.From.IsZero() || !t.Before(p.From)) && (p.Until.IsZero() || t.Before(p.Until))
}

// Bounded reports whether the period leaves any time out.
func (p Period) Bounded() bool { return !p.From.IsZero() || !p.Until.IsZero() }

// String says what the period covers: in days if it has whole days of its zone, or else with the
// offset of each bound.
func (p Period) String() string {
	if !p.Bounded() {
		return "all time"
	}
	if days := p.wholeDays(); days != "" {
		return days + " (" + p.Zone + ")"
	}
	const layout = "2006-01-02 15:04:05.999999 -07:00"
	var parts []string
	if !p.From.IsZero() {
		parts = append(parts, "from "+p.From.Format(layout))
	}
	if !p.Until.IsZero() {
		parts = append(parts, "until "+p.Until.Format(layout))
	}
	if p.Zone != "" {
		parts = append(parts, "("+p.Zone+")")
	}
	return strings.Join(parts, " ")
}

// wholeDays names a bounded period by its month or its days. It is empty unless each bound is the
// start of a day in the period's zone.
func (p Period) wholeDays() string {
	zone := locationOf(p.Zone)
	if zone == nil {
		return ""
	}
	from, until := p.From.In(zone), p.Until.In(zone)
	for _, t := range []time.Time{from, until} {
		if !t.IsZero() && !t.Equal(startOfDay(t, zone)) {
			return ""
		}
	}
	const day, month = "2 January 2006", "January 2006"
	last := until.Add(-1)
	switch {
	case until.IsZero():
		return "from " + from.Format(day)
	case from.IsZero():
		return "up to and including " + last.Format(day)
	case from.Format(day) == last.Format(day):
		return from.Format(day)
	case from.Day() == 1 && until.Day() == 1 && from.Format(month) == last.Format(month):
		return from.Format(month)
	}
	return from.Format(day) + " to " + last.Format(day)
}
