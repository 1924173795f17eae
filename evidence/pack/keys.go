package pack

import (
	"errors"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
)

type rootAt = func(size int64) (evidence.Hash, error)

func untrusted(publicKey string) error {
	return bad(packfile.Manifest, "is signed by the key %s, which is not the one given, and does not follow from it; "+
		"a pack from before a rotation needs the key of its time", publicKey)
}

// checkKeys follows the log's keys from the first to the one that signed the pack.
func (v *verifier) checkKeys(root rootAt) error {
	switch {
	case v.Custody.Key() != v.PublicKey:
		return bad(packfile.Manifest, "is not signed by the key that the log's first entry names, or that it was last rotated to")
	case v.options.Key != "" && !v.Custody.Has(v.options.Key):
		return untrusted(v.PublicKey)
	}
	return v.Custody.CheckRoots(root)
}

// checkHeld compares the pack with every held checkpoint that was published before it was made.
func (v *verifier) checkHeld(root rootAt) error {
	for _, held := range v.options.Held {
		c, err := v.Custody.Check(held, v.Checkpoint.Size, root)
		lost, explained := errors.AsType[*evidence.LostError](err)
		beyond := c.Size > v.Checkpoint.Size || errors.Is(err, evidence.ErrOtherRestore)
		switch {
		case explained && slices.Contains(v.options.Accepted, lost.Restore.ID):
			v.Lost = append(v.Lost, lost)
		case beyond && c.Published.After(v.Checkpoint.Published):
			v.Later++
		case err != nil:
			return err
		default:
			v.Held = append(v.Held, c)
		}
	}
	if v.Later > 0 && len(v.Held) == 0 {
		return errors.New("every held checkpoint pins more entries than the pack's log has: " +
			"its end was cut off, or they were published after it was made; hold one from before, or export again")
	}
	return nil
}
