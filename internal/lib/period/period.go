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
func Parse(from, to, zone string) (p Period, err error) {
	var location *time.Location
	if p.Zone = strings.TrimSpace(zone); p.Zone != "" {
		if location, err = time.LoadLocation(p.Zone); err != nil || p.Zone == "Local" {
			return Period{}, fmt.Errorf("%.60q is not a time zone; name one such as UTC or Europe/Dublin", p.Zone)
		}
	}
	if p.From, _, err = bound(from, location); err != nil {
		return Period{}, err
	}
	if _, p.Until, err = bound(to, location); err != nil {
		return Period{}, err
	}
	if !p.Until.IsZero() && !p.Until.After(p.From) {
		return Period{}, fmt.Errorf("the period from %s to %s ends before it begins", from, to)
	}
	return p, nil
}

// bound returns where the time, day or month in text starts and ends.
func bound(text string, zone *time.Location) (start, end time.Time, err error) {
	if text = strings.TrimSpace(text); text == "" {
		return start, end, nil
	}
	months, days := 0, 0
	if start, err = time.Parse(time.RFC3339, text); err != nil {
		if start, err = time.Parse(time.DateOnly, text); err == nil {
			days = 1
		} else if start, err = time.Parse("2006-01", text); err == nil {
			months = 1
		}
	}
	switch {
	case err != nil || start.Year() < 1971 || start.Year() > 9998:
		return start, end, fmt.Errorf("%.60q is not a month (2026-12), a day (2026-12-01) or a time with its offset (2026-12-01T09:00:00+01:00)", text)
	case months+days == 0:
		start = start.Truncate(time.Microsecond)
		return start, start, nil
	case zone == nil:
		return start, end, fmt.Errorf("%s needs a time zone, such as UTC or Europe/Dublin", text)
	}
	return dawn(start, zone), dawn(start.AddDate(0, months, days), zone), nil
}

// dawn returns the first instant of a day in zone, where summer time may skip midnight.
func dawn(day time.Time, zone *time.Location) time.Time {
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
	zone, err := time.LoadLocation(p.Zone)
	if err != nil || p.Zone == "" || p.Zone == "Local" {
		return ""
	}
	from, until := p.From.In(zone), p.Until.In(zone)
	for _, t := range []time.Time{from, until} {
		if !t.IsZero() && !t.Equal(dawn(t, zone)) {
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
