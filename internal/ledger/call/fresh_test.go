package call_test

import (
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

func TestLookupIsNotFreshForAClockThatSteppedBack(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.NewSystem(t).Policy(), false)
	c := f.Ask("update", `{"id": "DEV-1", "auto": true, "expected": 7}`).LookUp().Now()
	now := f.Store.Now()
	if !c.Cleared(time.Time{}, now) || !c.Cleared(now.Add(time.Hour), now) || c.Cleared(time.Time{}, now.Add(-time.Hour)) {
		t.Errorf("the lookup is %+v", c.Lookup)
	}
}
