package report_test

import (
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

func TestDowntimeOfEachKindRunsFromItsFirstEntryToItsEnd(t *testing.T) {
	hour := func(n int) time.Time { return time.Date(2027, 1, 12, n, 0, 0, 0, time.UTC) }
	var f report.DowntimeFold
	for i, e := range []struct {
		kind string
		data any
	}{
		0: {service.KindStart, service.Start{Observing: true}},
		1: {service.KindOutage, service.Outage{Cause: "503"}},
		2: {service.KindStart, service.Start{Observing: true, DownSince: hour(1)}},
		3: {service.KindOutage, service.Outage{}},
		4: {service.KindRestore, evidence.Restore{Taken: hour(3), Move: true}},
		5: {service.KindRestore, evidence.Restore{Taken: hour(4)}},
		6: {service.KindStart, service.Start{DownSince: hour(4)}},
		7: {service.KindOutage, service.Outage{Cause: "502"}},
	} {
		data, err := json.Marshal(e.data)
		if err == nil {
			err = f.Next(evidence.Entry{Seq: int64(i), Time: hour(i), Kind: e.kind, Payload: evidence.Payload{Data: data}})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	want := []report.DowntimeSpan{
		{Kind: report.NotYetStarted, Entry: 0, Until: hour(0)},
		{Kind: report.NotRunning, Entry: 2, From: hour(1), Until: hour(2)},
		{Kind: report.Unreachable, Entry: 1, From: hour(1), Until: hour(3), Cause: "503"},
		{Kind: report.LostInRestore, Entry: 5, From: hour(4), Until: hour(5)},
		{Kind: report.NotRunning, Entry: 6, From: hour(4), Until: hour(6)},
		{Kind: report.OnlyObserving, Entry: 0, From: hour(0), Until: hour(6)},
		{Kind: report.Unreachable, Entry: 7, From: hour(7), Cause: "502"},
	}
	if got := f.Spans(); !slices.Equal(got, want) || !f.FirstStart.Equal(hour(0)) {
		t.Errorf("since %s, the spans are %+v", f.FirstStart, got)
	}
}
