package feed

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Cursor names an entry by its position and its hash, since a restore gives positions to other entries.
// Entries are salted, so a log that has the same one has all the same before it too.
type Cursor struct {
	entry int64
	hash  string // the start of the leaf's hash, in hex; empty in a plain position, which fits any log
}

// Start is before the first entry.
var Start = Position(-1)

// Position returns the cursor of whichever entry is at a position.
func Position(entry int64) Cursor { return Cursor{entry: entry} }

func cursorOf(entry int64, leaf evidence.Hash) Cursor {
	return Cursor{entry, hex.EncodeToString(leaf[:8])}
}

// CursorAt returns the cursor of an entry that the log has.
func CursorAt(ctx context.Context, r store.Reader, entry int64) (Cursor, error) {
	leaf, err := r.SubtreeRoot(ctx, evidence.Subtree{First: entry})
	return cursorOf(entry, leaf), err
}

func (c Cursor) String() string {
	if c.hash == "" {
		return strconv.FormatInt(c.entry, 10)
	}
	return strconv.FormatInt(c.entry, 10) + "-" + c.hash
}

// MarshalText implements encoding.TextMarshaler.
func (c Cursor) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

var cursorForm = regexp.MustCompile(`^(\d{1,18})(?:-([0-9a-f]{16}))?$`)

// UnmarshalText reads a cursor or a plain position.
func (c *Cursor) UnmarshalText(text []byte) (err error) {
	if string(text) == Start.String() {
		*c = Start
		return nil
	}
	parts := cursorForm.FindStringSubmatch(string(text))
	if parts == nil {
		return errors.New("expected a line's cursor, such as 41-9f2c6e01b7d4a853, or the number of an entry")
	}
	c.hash = parts[2]
	c.entry, err = strconv.ParseInt(parts[1], 10, 64)
	return err
}

// ErrOtherLog is wrapped by the error for a cursor that is not of this log.
var ErrOtherLog = errors.New("this is another log, or one that was restored from a backup")

// check refuses a cursor that is not of the log, which has that size.
func (c Cursor) check(ctx context.Context, r store.Reader, size int64) error {
	if c.entry >= size {
		return c.refuse(ctx, r, fmt.Sprintf("the log ends at entry %d", size-1))
	}
	if c.hash == "" {
		return nil
	}
	found, err := CursorAt(ctx, r, c.entry)
	if err != nil || found == c {
		return err
	}
	return c.refuse(ctx, r, fmt.Sprintf("entry %d is not the one that the cursor names", c.entry))
}

// refuse says where to go on. The reader's log may have parted from this one at any earlier restore,
// or have nothing in common with it. Only the lines that the reader has can tell.
func (c Cursor) refuse(ctx context.Context, r store.Reader, why string) error {
	where := "from the start"
	err := r.EachEntryBetween(ctx, 0, c.entry+1, []string{evidence.KindRestore}, func(e evidence.Entry) error {
		if fold.Read[evidence.Restore](e.Data).Move { // which lost nothing
			return nil
		}
		lastKept, err := CursorAt(ctx, r, e.Seq-1)
		where = fmt.Sprintf("after %s if you have the line with that cursor, or else %s", lastKept, where)
		return err
	})
	if err != nil {
		return err
	}
	return fmt.Errorf("%s, so %w. Go on %s", why, ErrOtherLog, where)
}
