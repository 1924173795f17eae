package evidence

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// Checkpoint pins the first Size entries of a log.
type Checkpoint struct {
	Size int64
	Root Hash

	// Published is when the checkpoint was handed out, to be held elsewhere. It is zero for the one
	// at the head of a store, and no store takes a published one as its head.
	Published time.Time
}

const publishedLine = "published "

// GenerateKey returns a new Ed25519 key pair in the signed-note encoding. The key's name is the
// origin line of the log that it signs.
func GenerateKey() (private, public string, err error) {
	return note.GenerateKey(rand.Reader, "holdpoint/"+strings.ToLower(rand.Text()[:12]))
}

// Sign returns the checkpoint as a signed note (c2sp.org/tlog-checkpoint).
func (c Checkpoint) Sign(key note.Signer) ([]byte, error) {
	text := fmt.Sprintf("%s\n%d\n%s\n", key.Name(), c.Size, c.Root)
	if !c.Published.IsZero() {
		text += publishedLine + c.Published.UTC().Format(TimeLayout) + "\n"
	}
	return note.Sign(&note.Note{Text: text}, key)
}

// OpenCheckpoint returns the checkpoint in signed if the holder of publicKey signed it.
func OpenCheckpoint(signed []byte, publicKey string) (Checkpoint, error) {
	key, err := note.NewVerifier(publicKey)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("reading the public key: %w", err)
	}
	n, err := note.Open(signed, note.VerifierList(key))
	if err != nil {
		return Checkpoint{}, fmt.Errorf("the checkpoint is not signed by %s: %w", key.Name(), err)
	}
	return parseCheckpoint(n.Text, key.Name())
}

func parseCheckpoint(text, origin string) (_ Checkpoint, err error) {
	lines := strings.Split(text, "\n")
	if len(lines) < 4 || lines[0] != origin {
		return Checkpoint{}, fmt.Errorf("the signed note is not a checkpoint of %s", origin)
	}
	size, sizeErr := strconv.ParseUint(lines[1], 10, 63)
	root, rootErr := tlog.ParseHash(lines[2])
	c := Checkpoint{Size: int64(size), Root: root}
	if lines[3] != "" {
		c.Published, err = time.Parse(publishedLine+TimeLayout, lines[3])
	}
	if err := errors.Join(sizeErr, rootErr, err); err != nil {
		return Checkpoint{}, fmt.Errorf("reading the checkpoint: %w", err)
	}
	return c, nil
}
