package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// signingKey is a pair. Its file has the private key on one line, and the public on the next.
type signingKey struct {
	signer          note.Signer
	private, public string
	forGrants       GrantKey
}

// A new key waits in a file with this ending until the log has committed to it. Then whichever
// process writes next renames it to keyFile, so a crash at no point loses the key that the log needs.
const nextSuffix = ".next"

// Exists reports whether dir is a data folder already, and creates nothing.
func Exists(dir string) bool { return exists(filepath.Join(dir, keyFile)) }

func (s *Store) keyPath() string { return filepath.Join(s.config.Dir, keyFile) }

func (s *Store) nextPath(publicKey string) string {
	key, err := note.NewVerifier(publicKey)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s.%08x%s", s.keyPath(), key.KeyHash(), nextSuffix)
}

func (k *signingKey) text() []byte { return []byte(k.private + "\n" + k.public + "\n") }

func parseKey(name string, text []byte) (*signingKey, error) {
	if lines := strings.Fields(string(text)); len(lines) == 2 {
		signer, err := note.NewSigner(lines[0])
		verifier, verifierErr := note.NewVerifier(lines[1])
		if err == nil && verifierErr == nil && signer.KeyHash() == verifier.KeyHash() {
			return &signingKey{signer, lines[0], lines[1], grantKeyOf(signer, lines[0])}, nil
		}
	}
	return nil, fmt.Errorf("%s is not a signing key", name)
}

func newKey(private, public string, err error) (*signingKey, error) {
	if err != nil {
		return nil, err
	}
	return parseKey("the new key", []byte(private+"\n"+public))
}

func readKeyFile(path string) (*signingKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseKey(path, text)
}

func (s *Store) readKey() (*signingKey, error) { return readKeyFile(s.keyPath()) }

func (k *signingKey) save(path string) error { return saveFile(path, k.text()) }

// retiredPath is where a key is kept that this log has done with, and something else may need.
func (s *Store) retiredPath(k *signingKey) string {
	return filepath.Join(s.config.Dir, fmt.Sprintf("retired-%08x.key", k.signer.KeyHash()))
}

// keyInForce returns the private half of the key that the log names last, and the file that has it.
func (s *Store) keyInForce(ctx context.Context, r Reader) (key *signingKey, path string, err error) {
	naming, err := r.entries(ctx, `WHERE session = '' AND kind = $1 ORDER BY seq DESC LIMIT 1`, service.KindKey)
	if err == nil && len(naming) == 0 {
		naming, err = r.entries(ctx, `WHERE seq = 0`)
	}
	if err != nil {
		return nil, "", err
	}
	var public string
	if len(naming) == 0 || fold.With(naming[0], func(r evidence.Rotation) { public = r.PublicKey }) != nil {
		return nil, "", errors.New("the log does not name its key; run holdpoint verify")
	}
	// In this order, a file that is being renamed is found under one name or the other.
	for _, path = range []string{s.nextPath(public), s.keyPath()} {
		key, err = readKeyFile(path)
		if err == nil && key.public == public {
			return key, path, nil
		}
	}
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, "", fmt.Errorf("%s is missing, and nothing can be written without it; "+
			"give --data the store's folder, or copy the file from it", path)
	case err != nil:
		return nil, "", err
	case evidence.Related(key.public, public):
		return nil, "", fmt.Errorf("%s is %w, which entry %d names; check --database, or copy that file from the data folder that has it",
			path, errOtherKey, naming[0].Seq)
	}
	return nil, "", fmt.Errorf("%s is not this store's key", path)
}

var errOtherKey = errors.New("not the log's present key")

// KeyFile returns the file that has the log's present key, or says why there is none. It changes nothing.
func (s *Store) KeyFile(ctx context.Context) (string, error) {
	_, path, err := s.keyInForce(ctx, s.Reader)
	return path, err
}
