package period_test

import (
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/lib/period"
)

func TestBoundsMeanTheirZone(t *testing.T) {
	for _, c := range [][4]string{
		{"", "", "", "all time"},
		{"", "2026-12-01T09:00:00.5+05:45", "", "until 2026-12-01 09:00:00.5 +05:45"},
		{"2026-10", "2026-10", "Europe/Dublin", "from 2026-10-01 00:00:00 +01:00 until 2026-11-01 00:00:00 +00:00"},
		{"2026-10-25", "2026-10-25", "Europe/Berlin", "from 2026-10-25 00:00:00 +02:00 until 2026-10-26 00:00:00 +01:00"},
		{"2026-09-06", "", "America/Santiago", "from 2026-09-06 01:00:00 -03:00"}, // that midnight never comes
		{"2026-12-01", "", "", "needs a time zone"},
		{"2026-12-01T09:00:00", "", "UTC", "a time with its offset"},
		{"01/12/2026", "", "UTC", "is not a month"},
		{"0001-01-01", "", "UTC", "is not a month"},
		{"2026-12", "", "Local", "is not a time zone"},
		{"2026-12", "", "Europe/Cork", "is not a time zone"},
		{"2026-12-02", "2026-12-01", "UTC", "ends before it begins"},
	} {
		p, err := period.Parse(c[0], c[1], c[2])
		if p.Zone = ""; err == nil && p.String() != c[3] || err != nil && !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%q gives %v, %v", c, p, err)
		}
	}
}

func TestWholeDaysAreNamed(t *testing.T) {
	for _, c := range [][4]string{
		{"2026-10", "2026-10", "Europe/Dublin", "October 2026"},
		{"2026-10", "2026-11", "Europe/Dublin", "1 October 2026 to 30 November 2026"},
		{"2026-10", "2026-10-30", "UTC", "1 October 2026 to 30 October 2026"},
		{"2026-10-02", "2026-10", "UTC", "2 October 2026 to 31 October 2026"},
		{"2026-10-25", "2026-10-25", "Europe/Berlin", "25 October 2026"},
		{"2026-09-06", "", "America/Santiago", "from 6 September 2026"},
		{"", "2026-09", "Asia/Tokyo", "up to and including 30 September 2026"},
		{"2026-11-30T15:00:00Z", "2026-12-31T15:00:00Z", "Asia/Tokyo", "December 2026"},
		{"2026-12-01T00:00:00Z", "", "Asia/Tokyo", "from 2026-12-01 00:00:00 +00:00"}, // another zone's midnight
		{"2026-12", "2026-12-31T23:59:59Z", "UTC", "from 2026-12-01 00:00:00 +00:00 until 2026-12-31 23:59:59 +00:00"},
	} {
		if p, err := period.Parse(c[0], c[1], c[2]); err != nil || p.String() != c[3]+" ("+c[2]+")" {
			t.Errorf("%q gives %v, %v", c, p, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("2026-10", "2026-10-25T02:30:00+02:00", "Europe/Berlin")
	f.Fuzz(func(t *testing.T, from, to, zone string) {
		if p, err := period.Parse(from, to, zone); err == nil && (!p.Contains(p.From) || !p.Until.IsZero() && p.Contains(p.Until)) {
			t.Errorf("%v must hold its start and not its end", p)
		}
	})
}
