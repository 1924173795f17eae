package evidence

import (
	"bytes"
	"fmt"
)

// BadEntry names the first entry at which a log departs from what was written.
type BadEntry struct {
	Seq     int64
	Problem string
}

func (e *BadEntry) Error() string { return fmt.Sprintf("entry %d %s", e.Seq, e.Problem) }

// Verifier checks a log, an entry at a time, against a checkpoint that its caller trusts.
type Verifier struct {
	Want Checkpoint
	tree Tree
}

// Next checks the next entry against the hashes that Tree.Append returned when it was written.
// Those hashes prove nothing, since anyone can compute them. They only locate the damage.
func (v *Verifier) Next(e Entry, hashes []byte) error {
	seq := v.tree.Size()
	switch {
	case e.Seq < seq:
		return &BadEntry{e.Seq, "was inserted: it has no place in the sequence"}
	case seq >= v.Want.Size:
		return &BadEntry{e.Seq, fmt.Sprintf("was inserted: the signed checkpoint ends at entry %d", v.Want.Size-1)}
	case e.Seq > seq:
		return &BadEntry{seq, "is missing"}
	}
	computed := v.tree.Append(e)
	if !bytes.Equal(computed, hashes) {
		return &BadEntry{seq, "is not the entry that was written there: it was changed, moved or inserted"}
	}
	return nil
}

// Done reports whether the entries given to Next are exactly those that the checkpoint pins.
func (v *Verifier) Done() error {
	got := v.tree.Checkpoint()
	switch {
	case got.Size < v.Want.Size:
		return &BadEntry{got.Size, fmt.Sprintf("is missing: the signed checkpoint ends at entry %d", v.Want.Size-1)}
	case got != v.Want:
		return fmt.Errorf("the log does not match its signed checkpoint: "+
			"one of its %d entries was changed, and the hashes after it were computed again", got.Size)
	}
	return nil
}
