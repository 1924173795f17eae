package call

import (
	"maps"
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/declared"
)

func TestEveryKindHasAWholeRow(t *testing.T) {
	names := append(declared.Strings(t, ".", "Kind"), slices.Collect(maps.Keys(kinds))...)
	for _, name := range names {
		if k := kinds[name]; k.fold == nil || k.tell == nil || k.inRecord == nil {
			t.Errorf("the kind %s needs a whole row {fold, tell, inHistory, inRecord} in kinds.go", name)
		}
	}
	declared.InManual(t, "../../../docs/reference/evidence.md", names)
}

func TestEveryCauseHasAWholeRow(t *testing.T) {
	names := declared.Strings(t, ".", "Cause")
	for _, name := range names {
		if cause := Cause(name); cause.Label() == "" || cause.Meaning() == "" || cause.Advice() == "" {
			t.Errorf("the cause %s has no row in causes, or one with a gap", name)
		}
	}
	declared.InManual(t, "../../../docs/reference/calls.md", names)
}
