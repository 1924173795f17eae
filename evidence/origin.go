package evidence

import (
	"crypto/rand"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// Origin returns the name of a key. It is the same for all keys of one log, until a restore that may
// have lost entries.
func Origin(publicKey string) string {
	name, _, _ := strings.Cut(publicKey, "+")
	return name
}

// GenerateSuccessor returns a new key pair for the log that publicKey signs.
func GenerateSuccessor(publicKey string) (private, public string, err error) {
	return note.GenerateKey(rand.Reader, Origin(publicKey))
}

// originPrefix is the part of an origin that a restore keeps.
func originPrefix(publicKey string) string {
	origin := Origin(publicKey)
	return origin[:min(len(origin), len("holdpoint/")+6)]
}

// GenerateOffshoot returns a new key pair for a log that goes on from a backup of the one that
// publicKey signs. The two histories can differ, so it has a new origin, which begins as the old one does.
func GenerateOffshoot(publicKey string) (private, public string, err error) {
	return note.GenerateKey(rand.Reader, originPrefix(publicKey)+strings.ToLower(rand.Text()[:6]))
}

// Related reports whether two keys, or origins, are named as those of one log and its restores are.
// Anyone can choose a name, so it proves nothing.
func Related(a, b string) bool { return originPrefix(a) == originPrefix(b) }
