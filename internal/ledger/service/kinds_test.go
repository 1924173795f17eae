package service

import (
	"maps"
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/declared"
)

func TestEveryKindHasAWholeRow(t *testing.T) {
	names := slices.Concat(declared.Strings(t, ".", "Kind"), declared.Strings(t, "../../../evidence", "Kind"),
		slices.Collect(maps.Keys(kinds)))
	for _, name := range names {
		k := kinds[name]
		inASession := name == evidence.KindErased
		if !inASession && (k.fold == nil || k.tell == nil || k.inPack == nil || k.sign == "") {
			t.Errorf("the kind %s has no row in kinds, or one with a gap", name)
		}
	}
	declared.InManual(t, "../../../docs/reference/evidence.md", slices.Collect(maps.Keys(kinds)))
}
