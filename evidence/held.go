package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
)

// Held is a signed checkpoint that was kept away from the store.
type Held struct {
	Name   string // says where it came from, in messages
	Signed []byte
}

// The parts of a checkpoint that may have been through mail, chat or JSON.
const (
	originText = `holdpoint/[a-z2-7]{12}`
	base64Text = `[A-Za-z0-9+/]`
	lineBreak  = `(?:[\s>\x{a0}]|\\[rn])+` // or any other space, with a mail's quoting
)

// heldPattern captures a checkpoint's origin, size, root, time of publication and signature.
var heldPattern = regexp.MustCompile(`(` + originText + `)` + lineBreak +
	`(\d+)` + lineBreak +
	`(` + base64Text + `{43}=)` + lineBreak +
	`(?:published` + lineBreak + `([\dT:.-]+Z)` + lineBreak + `)?` +
	`\S*?` + lineBreak + // the dash, or whatever has become of it
	originText + lineBreak + `(` + base64Text + `{91}=)`)

// heldOrigin matches twice in a whole checkpoint, and not in a public key.
var heldOrigin = regexp.MustCompile(originText + `(?:[^a-z2-7+]|$)`)

// FindHeld returns the checkpoints in a text, which may be a message that they were copied from.
func FindHeld(name string, text []byte) (found []Held, err error) {
	for _, m := range heldPattern.FindAllSubmatch(text, -1) {
		var signed bytes.Buffer
		fmt.Fprintf(&signed, "%s\n%s\n%s\n", m[1], m[2], m[3])
		if m[4] != nil {
			fmt.Fprintf(&signed, "%s%s\n", publishedLine, m[4])
		}
		fmt.Fprintf(&signed, "\n— %s %s\n", m[1], m[5])
		found = append(found, Held{name, signed.Bytes()})
	}
	switch origins := len(heldOrigin.FindAllIndex(text, -1)); {
	case origins > 2*len(found):
		return nil, fmt.Errorf("%s has a checkpoint that is incomplete or damaged; "+
			"copy it from its first line to the = that ends its signature, and save it as plain text", name)
	case len(found) == 0:
		return nil, fmt.Errorf("%s has no checkpoint", name)
	}
	return found, nil
}

// ErrRewritten means that a log does not begin with the entries that a held checkpoint pins.
var ErrRewritten = errors.New("the log is not the one that the checkpoint was taken of")

// LostError is for a held checkpoint that pins entries which, by the log's own account, a restore
// lost. Whoever has the key could give that account of a log that they cut, so it excuses nothing
// until the verifier accepts that restore.
type LostError struct {
	Name       string
	Checkpoint Checkpoint
	Restore    Restored
}

func (e *LostError) Error() string {
	return fmt.Sprintf("%s pins %d entries, and the log has only the first %d of them: "+
		"entry %[3]d records that on %s it was restored from a backup of %s",
		e.Name, e.Checkpoint.Size, e.Restore.Entry, readableTime(e.Restore.Time), readableTime(e.Restore.Taken))
}

func (e *LostError) Unwrap() error { return ErrRewritten }

// Check is Custody.Check for a log that has had one key and no restore.
func (h Held) Check(publicKey string, size int64, rootAt func(size int64) (Hash, error)) (Checkpoint, error) {
	return (&Custody{Keys: []SigningKey{{Public: publicKey}}}).Check(h, size, rootAt)
}

// Check compares a held checkpoint with a log of the given size, whose root at any smaller size
// rootAt returns.
func (c *Custody) Check(h Held, size int64, rootAt func(size int64) (Hash, error)) (Checkpoint, error) {
	held, signer, err := c.open(h.Signed)
	if err == nil {
		err = h.compare(held, size, rootAt)
	} else {
		err = fmt.Errorf("%s is damaged, or is of another log, or this log was made anew with another key: %w", h.Name, err)
	}
	retired := errors.Is(err, errRetired)
	restoreMayExplain := retired || errors.Is(err, ErrRewritten) || errors.Is(err, ErrUnknownKey)
	if !restoreMayExplain {
		return held, err
	}
	for _, r := range c.Restores {
		publishedBefore := !held.Published.IsZero() && held.Published.Before(r.Time)
		inLostTime := !r.Move && held.Size > r.Entry && publishedBefore
		keyOfThatTime := signer < 0 || signer == c.keyAt(r.Entry)
		if inLostTime && keyOfThatTime {
			return held, &LostError{h.Name, held, r}
		}
	}
	if retired { // what it claims counts for nothing
		return Checkpoint{}, err
	}
	return held, err
}

func (h Held) compare(c Checkpoint, size int64, rootAt func(size int64) (Hash, error)) error {
	if c.Size > size {
		return fmt.Errorf("%s: %w: it pins %d entries and the log has %d, so the end was cut off or an earlier copy put back",
			h.Name, ErrRewritten, c.Size, size)
	}
	root, err := rootAt(c.Size)
	if err != nil {
		return fmt.Errorf("%s: %w", h.Name, err)
	}
	if root != c.Root {
		return fmt.Errorf("%s: %w: its first %d entries were changed, and signed again with the log's own key; "+
			"or an earlier copy was put back, and has gone on", h.Name, ErrRewritten, c.Size)
	}
	return nil
}
