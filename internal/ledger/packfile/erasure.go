package packfile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
)

// Erasure says how much of a pack one signed act has erased.
type Erasure struct {
	evidence.Mark
	Sessions int   `json:"sessions"`
	Entries  int64 `json:"entries"` // 0 in a record's pack, which leaves erased entries out
}

func (x Erasure) String() string {
	what := fmt.Sprintf("%d of its sessions", x.Sessions)
	if x.Entries > 0 {
		what += fmt.Sprintf(", and %d of its entries", x.Entries)
	}
	const words = "Erased under the list in entry %d, by the signature in entry %d: %s. Their ids, classes and signers stay."
	return fmt.Sprintf(words, x.Erasure, x.Signature, what)
}

// Erasures counts the erased entries of one session after another.
type Erasures struct {
	All       []Erasure // in the order of their signatures
	Uncovered int64     // erased entries that no mark has followed yet
}

// Next takes a session's next entry.
func (t *Erasures) Next(e evidence.Entry) error {
	if e.Erased() {
		t.Uncovered++
	}
	if e.Erased() || e.Kind != evidence.KindErased {
		return nil
	}
	return fold.With(e, func(m evidence.Mark) {
		i, found := slices.BinarySearchFunc(t.All, m, func(x Erasure, m evidence.Mark) int { return cmp.Compare(x.Signature, m.Signature) })
		if !found {
			t.All = slices.Insert(t.All, i, Erasure{Mark: m})
		}
		t.All[i].Sessions++
		t.All[i].Entries += t.Uncovered
		t.Uncovered = 0
	})
}
