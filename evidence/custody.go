package evidence

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// The kinds of entry that Custody reads.
const (
	KindOrigin  = "origin"
	KindKey     = "key"     // Rotation; the body is what Endorse returns
	KindRestore = "restore" // Restore
)

// Rotation is the data of an entry that hands the log over to a new key.
type Rotation struct {
	PublicKey string `json:"public_key"`
	Reason    string `json:"reason,omitzero"`
}

// Restore is the data of the first entry after a backup's last.
type Restore struct {
	Backup string    `json:"backup"` // the SHA-256 of its records
	Taken  time.Time `json:"taken"`
	Move   bool      `json:"move,omitzero"` // the store was closed for the backup, so nothing was lost

	// These say what held checkpoints showed.
	Held      int       `json:"held_checkpoints,omitzero"`
	Lost      int64     `json:"lost_entries,omitzero"` // at least
	LostUntil time.Time `json:"lost_until,omitzero"`   // at least
}

// Words says what was done, and what it lost.
func (r Restore) Words() string {
	if r.Move {
		return "The log was moved to another store, and nothing was lost."
	}
	words := "The log was restored from a backup of " + readableTime(r.Taken) + ", and what was recorded in between is lost."
	if r.Lost > 0 {
		words += fmt.Sprintf(" Held checkpoints show at least %d lost entries.", r.Lost)
	}
	return words
}

// Restored is a restore in its place in the log.
type Restored struct {
	Restore
	Entry int64
	Time  time.Time
	ID    string // the start of the hash of the entry's leaf, so no rewritten entry has the same
}

// SigningKey is one of the keys that a log has had.
type SigningKey struct {
	Public string
	Entry  int64 // that named it
	Time   time.Time
	Reason string

	root Hash // of the entries before, as the key before endorsed it
}

// Custody is what a log's own entries say of its keys and of its restores.
type Custody struct {
	Keys     []SigningKey // oldest first
	Restores []Restored
}

const endorsement = "holdpoint/key/v1\n%s\n%d\n%s\n"

// Endorse returns the note with which two keys agree that the log so far passes from one to the other.
func Endorse(log Checkpoint, publicKey string, retiring, next note.Signer) ([]byte, error) {
	return note.Sign(&note.Note{Text: fmt.Sprintf(endorsement, publicKey, log.Size, log.Root)}, retiring, next)
}

// Key returns the key that signs the log now, or "" before the first entry.
func (c *Custody) Key() string {
	if len(c.Keys) == 0 {
		return ""
	}
	return c.Keys[len(c.Keys)-1].Public
}

// Has reports whether the log has, or ever had, a key.
func (c *Custody) Has(publicKey string) bool {
	return slices.ContainsFunc(c.Keys, func(k SigningKey) bool { return k.Public == publicKey })
}

// Next takes the log's entries in order, and needs only those of the three kinds above.
func (c *Custody) Next(e Entry) (err error) {
	if e.Session != "" {
		return nil
	}
	switch {
	case e.Kind == KindOrigin && e.Seq == 0, e.Kind == KindKey:
		err = c.nextKey(e)
	case e.Kind == KindRestore:
		hash := tlog.RecordHash(e.Leaf())
		r := Restored{Entry: e.Seq, Time: e.Time, ID: fmt.Sprintf("%x", hash[:10])}
		err = json.Unmarshal(e.Data, &r.Restore)
		c.Restores = append(c.Restores, r)
	}
	if err != nil {
		return &BadEntry{e.Seq, fmt.Sprintf("is no sound %s entry: %v", e.Kind, err)}
	}
	return nil
}

func (c *Custody) nextKey(e Entry) (err error) {
	var r Rotation
	if err := json.Unmarshal(e.Data, &r); err != nil {
		return err
	}
	key := SigningKey{Public: r.PublicKey, Entry: e.Seq, Time: e.Time, Reason: r.Reason}
	if e.Kind == KindKey {
		key.root, err = c.endorsed(e, r.PublicKey)
		if err != nil {
			return err
		}
	}
	c.Keys = append(c.Keys, key)
	return nil
}

// endorsed returns the root at which the present key handed over to publicKey.
func (c *Custody) endorsed(e Entry, publicKey string) (root Hash, err error) {
	followsLoss := slices.ContainsFunc(c.Restores, func(r Restored) bool { return !r.Move && r.Entry == e.Seq-1 })
	sameOrigin := Origin(publicKey) == Origin(c.Key())
	ofThisLog := sameOrigin || (followsLoss && Related(publicKey, c.Key()))
	if !ofThisLog || c.Has(publicKey) {
		return root, errors.New("its key is of another log, or was used before")
	}
	var n *note.Note
	for _, signer := range []string{c.Key(), publicKey} {
		key, err := note.NewVerifier(signer)
		if err != nil {
			return root, err
		}
		n, err = note.Open(e.Body, note.VerifierList(key))
		if err != nil {
			return root, fmt.Errorf("it is not signed by %s", signer)
		}
	}
	lines := strings.Split(n.Text, "\n")
	root, err = tlog.ParseHash(lines[len(lines)-2])
	if err != nil || n.Text != fmt.Sprintf(endorsement, publicKey, e.Seq, root) {
		return root, errors.New("it was signed for another key or place")
	}
	return root, nil
}

// CheckRoots checks that each key was handed the entries that now come before it, so that no key
// can rewrite what an earlier one signed.
func (c *Custody) CheckRoots(rootAt func(size int64) (Hash, error)) error {
	for _, k := range c.Keys {
		if k.Entry == 0 {
			continue
		}
		root, err := rootAt(k.Entry)
		if err != nil {
			return err
		}
		if root != k.root {
			return &BadEntry{k.Entry, "hands other entries over to a new key than those that now come before it"}
		}
	}
	return nil
}

// ErrUnknownKey means that a checkpoint bears the log's name, and a key that its entries do not
// name. The key of a rotation that came later, or was lost, looks like that. So does a forger's.
var ErrUnknownKey = errors.New("the checkpoint is signed by a key that this log has not had")

// ErrOtherRestore is ErrUnknownKey for a checkpoint that is named after a restore which the log does not
// record. That is a later restore, or another one from a backup of the same log.
var ErrOtherRestore = fmt.Errorf("%w, and is named as one from after another restore of this log", ErrUnknownKey)

var errRetired = errors.New("its key was retired")

// Open returns the checkpoint in signed if one of the log's keys signed it, and it pins no entry past
// that key's retirement. With ErrUnknownKey it returns what the checkpoint claims.
func (c *Custody) Open(signed []byte) (Checkpoint, error) {
	checkpoint, _, err := c.open(signed)
	if errors.Is(err, errRetired) {
		return Checkpoint{}, err
	}
	return checkpoint, err
}

// open is Open, and also returns the place in Keys of the key that signed, or -1.
func (c *Custody) open(signed []byte) (checkpoint Checkpoint, signer int, err error) {
	err = errors.New("the log names no key")
	var other *note.UnverifiedNoteError
	for i, k := range c.Keys {
		checkpoint, err = OpenCheckpoint(signed, k.Public)
		if errors.As(err, &other) {
			continue // another key signed it
		}
		retired := i+1 < len(c.Keys)
		if err == nil && retired && checkpoint.Size > c.Keys[i+1].Entry {
			err = fmt.Errorf("the checkpoint pins %d entries, and %w after %d", checkpoint.Size, errRetired, c.Keys[i+1].Entry)
		}
		return checkpoint, i, err
	}
	if other == nil {
		return Checkpoint{}, -1, err
	}
	origin, _, _ := strings.Cut(other.Note.Text, "\n")
	claimed, unreadable := parseCheckpoint(other.Note.Text, origin)
	switch {
	case unreadable != nil || !Related(origin, c.Key()):
		return Checkpoint{}, -1, err
	case slices.ContainsFunc(c.Keys, func(k SigningKey) bool { return Origin(k.Public) == origin }):
		return claimed, -1, ErrUnknownKey
	}
	return claimed, -1, ErrOtherRestore
}

// keyAt returns the place in Keys of the key that was in force when an entry was added.
func (c *Custody) keyAt(seq int64) (i int) {
	for i+1 < len(c.Keys) && c.Keys[i+1].Entry < seq {
		i++
	}
	return i
}
