package call

import (
	"maps"
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/declared"
)

func TestEveryKindHasAWholeRow(t *testing.T) {
	for _, name := range append(declared.Strings(t, ".", "Kind"), slices.Collect(maps.Keys(kinds))...) {
		if k := kinds[name]; k.fold == nil || k.tell == nil || k.inRecord == nil {
			t.Errorf("the kind %s has no row in kinds, or one with a gap", name)
		}
	}
	declared.InManual(t, "../../../docs/reference/evidence.md", slices.Collect(maps.Keys(kinds)))
}

func TestEveryCauseHasAWholeRow(t *testing.T) {
	names := declared.Strings(t, ".", "Cause")
	for _, name := range names {
		if cause := Cause(name); cause.Label() == "" || cause.Advice() == "" {
			t.Errorf("the cause %s has no row in causes, or one with a gap", name)
		}
	}
	declared.InManual(t, "../../../docs/reference/calls.md", names)
}
