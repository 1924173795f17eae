package prose_test

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

func TestATimeNamesOneInstantInEveryZone(t *testing.T) {
	for _, c := range []struct{ utc, zone, want string }{
		{"2026-10-25 00:30:00", "UTC", "2026-10-25 00:30:00 UTC"},
		{"2026-10-25 00:30:00", "Europe/Berlin", "2026-10-25 02:30:00 CEST (UTC+2)"},
		{"2026-10-25 01:30:00", "Europe/Berlin", "2026-10-25 02:30:00 CET (UTC+1)"},
		{"2026-10-25 00:30:00", "Europe/Dublin", "2026-10-25 01:30:00 IST (UTC+1)"},
		{"2026-10-25 01:30:00", "Europe/Dublin", "2026-10-25 01:30:00 GMT (UTC+0)"},
		{"2026-10-25 00:30:00", "Asia/Kolkata", "2026-10-25 06:00:00 IST (UTC+5:30)"},
		{"2026-10-25 00:30:00", "America/St_Johns", "2026-10-24 22:00:00 NDT (UTC-2:30)"},
		{"2026-10-25 00:30:00", "America/Sao_Paulo", "2026-10-24 21:30:00 UTC-3"},
		{"2014-10-25 21:30:00", "Europe/Moscow", "2014-10-26 01:30:00 MSK (UTC+4)"},
		{"2014-10-25 22:30:00", "Europe/Moscow", "2014-10-26 01:30:00 MSK (UTC+3)"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		got := prose.InZone("Since "+c.utc+" UTC: down.", zone)
		if got != "Since "+c.want+": down." {
			t.Errorf("%s in %s: %s", c.utc, c.zone, got)
		}
		if again := prose.InZone(got, zone); again != got {
			t.Errorf("%q is respelled as %q", got, again)
		}
	}
}
