package pack

import (
	"bytes"
	"errors"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/packfile"
)

type rootAt = func(size int64) (evidence.Hash, error)

// key takes an entry that names a key of the log.
func (v *verifier) key(e evidence.Entry) error { return v.Custody.Next(e) }

// findRestores takes the restores among the service's entries, which have been checked.
func (v *verifier) findRestores(files []file) error {
	for _, f := range files {
		text, err := f.bytes()
		if err != nil {
			return err
		}
		for line := range bytes.Lines(text) {
			if !bytes.Contains(line, []byte(evidence.KindRestore)) {
				continue
			}
			if e, err := packfile.DecodeEntry(line); err == nil && e.Kind == evidence.KindRestore {
				if err := v.Custody.Next(e); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func untrusted(publicKey string) error {
	return bad(packfile.Manifest, "is signed by the key %s, which is not the one given, and does not follow from it; a pack from before a rotation needs the key of its time", publicKey)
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

// sortHeld settles the held checkpoints that only a rotation or a restore accounts for, and returns the others.
func (v *verifier) sortHeld(root rootAt) (others []evidence.Held, err error) {
	for _, held := range v.options.Held {
		c, err := v.Custody.Check(held, v.Checkpoint.Size, root)
		lost, explained := errors.AsType[*evidence.LostError](err)
		later := c.Size > v.Checkpoint.Size && c.Published.After(v.Checkpoint.Published)
		switch {
		case explained && slices.Contains(v.options.Accepted, lost.Restore.ID):
			v.Lost = append(v.Lost, lost)
		case later && errors.Is(err, evidence.ErrUnknownKey): // the key has been rotated since
			v.Later++
		case later:
			others = append(others, held)
		case err != nil:
			return nil, err
		default:
			v.Held = append(v.Held, c)
		}
	}
	return others, nil
}
