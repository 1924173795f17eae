package wire_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

func FuzzAReadingIsNeverNegativeOrHuge(f *testing.F) {
	for _, usage := range []string{
		`{"input_tokens": 23, "active_seconds": 25.532, "list_cost": {"amount": "2", "currency": "USD"}}`,
		`{"input_tokens": -1, "output_tokens": 1e999, "active_seconds": "7", "list_cost": {"amount": "NaN", "currency": "USD"}}`,
		`null`, `[`,
	} {
		f.Add(usage)
	}
	f.Fuzz(func(t *testing.T, usage string) {
		e := wire.ParseEvent([]byte(`{"type": "session.usage", "usage": ` + usage + `}`))
		r := e.Reading()
		if r == nil {
			return
		}
		for _, n := range []int64{
			r.InputTokens, r.OutputTokens, r.CacheReadTokens, r.CacheWriteTokens, r.ActiveMillis, r.WebSearches, r.ListCents,
		} {
			if n < 0 || n > 2e12 {
				t.Errorf("the reading is %+v", r)
			}
		}
	})
}
