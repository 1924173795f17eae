package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Held is a signed checkpoint that was kept away from the store.
type Held struct {
	Name   string // says where it came from, in messages
	Signed []byte
}

// heldPattern is a checkpoint whose line ends and dash may have been through mail, chat or JSON.
var heldPattern = regexp.MustCompile(strings.NewReplacer(" ", `(?:[\s>\x{a0}]|\\[rn])+`, "ORIGIN", `holdpoint/[a-z2-7]{12}`, "B64", `[A-Za-z0-9+/]`).Replace(
	`(ORIGIN) (\d+) (B64{43}=) (?:published ([\dT:.-]+Z) )?\S*? ORIGIN (B64{91}=)`))

var heldOrigin = regexp.MustCompile(`holdpoint/[a-z2-7]{12}(?:[^a-z2-7+]|$)`)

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
		return nil, fmt.Errorf("%s has a checkpoint that is incomplete or damaged; copy it from its first line to the = that ends its signature, and save it as plain text", name)
	case len(found) == 0:
		return nil, fmt.Errorf("%s has no checkpoint", name)
	}
	return found, nil
}

// ErrRewritten means that a log does not begin with the entries that a held checkpoint pins.
var ErrRewritten = errors.New("the log is not the one that the checkpoint was taken of")

// Check compares a held checkpoint with a log of the given size, whose root at any smaller size
// rootAt returns.
func (h Held) Check(publicKey string, size int64, rootAt func(size int64) (Hash, error)) (Checkpoint, error) {
	c, err := OpenCheckpoint(h.Signed, publicKey)
	if err != nil {
		return c, fmt.Errorf("%s is damaged, or is of another log, or this log was made anew with another key: %w", h.Name, err)
	}
	if c.Size > size {
		return c, fmt.Errorf("%s: %w: it pins %d entries and the log has %d, so the end was cut off or an earlier copy put back", h.Name, ErrRewritten, c.Size, size)
	}
	root, err := rootAt(c.Size)
	if err != nil {
		return c, fmt.Errorf("%s: %w", h.Name, err)
	}
	if root != c.Root {
		return c, fmt.Errorf("%s: %w: its first %d entries were changed, and signed again with the log's own key", h.Name, ErrRewritten, c.Size)
	}
	return c, nil
}
