package call_test

import (
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

func TestFigureThatIsNeverGivenIsNoOmission(t *testing.T) {
	var m call.Meter
	for i, c := range []struct {
		usage wire.Usage
		omits bool
	}{
		{wire.Usage{InputTokens: 1, ListCents: 1}, false}, {wire.Usage{InputTokens: 2, ListCents: 2}, false},
		{wire.Usage{InputTokens: 3}, true},
	} {
		if m.Note(wire.Reading{Usage: c.usage, Partial: true}, time.Unix(int64(i+1), 0)); m.Omits() != c.omits {
			t.Errorf("after reading %d, the meter is %+v", i, m)
		}
	}
}
