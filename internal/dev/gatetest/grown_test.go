package gatetest_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestAGrownStoreVerifiesInPostgreSQL(t *testing.T) {
	if v, err := storetest.Open(t, gatetest.GrownInPostgres(t, 100)).Verify(t.Context()); err != nil || v.Rows < 100 {
		t.Fatalf("%d rows: %v", v.Rows, err)
	}
}

// BenchmarkGrow fills the stores that other benchmarks find in HOLDPOINT_BENCH_DIR.
func BenchmarkGrow(b *testing.B) {
	gatetest.GrownOnBoth(b, gatetest.YearOfCalls, func(b *testing.B, config store.Config) { b.Log(config.Dir) })
}

func TestAGrownStoreVerifiesAndHasEveryKindOfCall(t *testing.T) {
	s := storetest.Open(t, gatetest.Grown(t, 700))
	if _, err := s.Verify(t.Context()); err != nil {
		t.Fatal(err)
	}
	sum := 0
	for _, class := range []call.Class{
		call.AutoAllowed, call.HumanAllowed, call.HumanDenied, call.RuleAllowed, call.RuleDenied,
		call.ServerDenied, call.MissingTool, call.Pending,
	} {
		_, n, err := s.Calls(t.Context(), store.CallFilter{Class: class}, store.Page{Limit: 1})
		if sum += n; n == 0 || err != nil {
			t.Errorf("%d calls are %s: %v", n, class, err)
		}
	}
	if n, err := s.CountCallsOn(t.Context(), call.RecordKey("qms", gatetest.BusyRecord)); sum != 700 || n == 0 {
		t.Errorf("%d calls in those classes, %d on the busy record: %v", sum, n, err)
	}
}
