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
	"github.com/holdpoint/holdpoint/internal/service"
)

// signingKey is the pair in the data folder: the private key on one line, the public on the next.
type signingKey struct {
	signer note.Signer
	public string
}

const keyFile = "signing.key"

// Exists reports whether dir is a data folder already, and creates nothing.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, keyFile))
	return !errors.Is(err, os.ErrNotExist)
}

func (s *Store) keyPath() string { return filepath.Join(s.config.Dir, keyFile) }

func (s *Store) readKey() (*signingKey, error) {
	text, err := os.ReadFile(s.keyPath())
	if err != nil {
		return nil, err
	}
	lines := strings.Fields(string(text))
	if len(lines) != 2 {
		return nil, fmt.Errorf("%s is not a signing key", s.keyPath())
	}
	signer, err := note.NewSigner(lines[0])
	if err != nil {
		return nil, fmt.Errorf("%s is not a signing key: %w", s.keyPath(), err)
	}
	return &signingKey{signer, lines[1]}, nil
}

// ensureKey returns the folder's key, and makes one if there is none. The key is on disk before
// anything is signed with it.
func (s *Store) ensureKey() (*signingKey, error) {
	if key, err := s.readKey(); !errors.Is(err, os.ErrNotExist) {
		return key, err
	}
	private, public, err := evidence.GenerateKey()
	if err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(s.config.Dir, "signing.key.*")
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintf(f, "%s\n%s\n", private, public)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return nil, err
	}
	if err := os.Rename(f.Name(), s.keyPath()); err != nil {
		return nil, err
	}
	if dir, err := os.Open(s.config.Dir); err == nil {
		_ = dir.Sync() // Windows cannot sync a folder
		dir.Close()
	}
	return s.readKey()
}

// verifyHead opens the signed checkpoint.
func (s *Store) verifyHead(ctx context.Context, r Reader) (v Verified, err error) {
	switch key, err := s.readKey(); {
	case err == nil:
		v.PublicKey, v.KeyFile = key.public, s.keyPath()
	case errors.Is(err, os.ErrNotExist):
		var origin service.State
		if e, err := r.Entry(ctx, 0); err != nil || origin.Apply(e) != nil {
			return v, &evidence.BadEntry{Seq: 0, Problem: "does not name the log's key, and the data folder has none"}
		}
		v.PublicKey = origin.PublicKey
	default:
		return v, err
	}
	signed, err := r.Checkpoint(ctx)
	if err != nil {
		return v, err
	}
	if v.Checkpoint, err = evidence.OpenCheckpoint(signed, v.PublicKey); err != nil {
		return v, err
	}
	var edge []byte
	if err := one(ctx, r.q, `SELECT edge FROM head`, nil, &edge); err != nil {
		return v, err
	}
	_, err = resume(v.Checkpoint, edge)
	return v, err
}
