package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// PrepareKey makes a key for a later Rotate, and returns its file. A process that has the same file
// in its own data folder goes on writing through that rotation.
func (s *Store) PrepareKey(ctx context.Context) (path string, err error) {
	present, _, err := s.keyInForce(ctx, s.Reader)
	if err != nil {
		return "", err
	}
	key, err := newKey(evidence.GenerateSuccessor(present.public))
	if err != nil {
		return "", err
	}
	path = s.nextPath(key.public)
	return path, key.save(path)
}

// Rotated describes a rotation.
type Rotated struct {
	evidence.SigningKey
	Kept string // the file that has the old key, if another log may need it; otherwise it is deleted
}

// Rotate hands the log over to the key in a file from PrepareKey or, if prepared is empty, to a new
// one. From the entry that names it on, the old key signs nothing.
func (s *Store) Rotate(prepared, reason string) (key Rotated, err error) {
	err = s.updateAlone(func(tx *Tx) error {
		retiring := tx.w.key
		next, err := newKey(evidence.GenerateSuccessor(retiring.public))
		if prepared != "" {
			next, err = readKeyFile(prepared)
		}
		if err != nil {
			return err
		}
		custody, err := Reader{q: tx.w}.Custody(context.Background())
		if err != nil {
			return err
		}
		if custody.Has(next.public) || evidence.Origin(next.public) != evidence.Origin(retiring.public) {
			return fmt.Errorf("%s is a key that this log has had, or is of another log; holdpoint key prepare makes a new one", prepared)
		}
		l, err := readLabel(s.config.Dir)
		if err != nil {
			return err
		}
		if l == nil || l.Inherited == retiring.public {
			key.Kept = s.retiredPath(retiring)
			if err := retiring.save(key.Kept); err != nil {
				return fmt.Errorf("keeping the old key: %w", err)
			}
		}
		key.SigningKey, err = tx.handOver(next, reason)
		return err
	})
	if err != nil {
		return key, err
	}
	if err := s.updateAlone(s.deletePreparedKeys); err != nil {
		return key, fmt.Errorf("the key was rotated in entry %d, and the old one may still be in %s: %w", key.Entry, s.config.Dir, err)
	}
	return key, nil
}

// handOver appends the entry from which on next signs the log.
func (tx *Tx) handOver(next *signingKey, reason string) (evidence.SigningKey, error) {
	endorsed, err := evidence.Endorse(tx.w.tree.Checkpoint(), next.public, tx.w.key.signer, next.signer)
	if err != nil {
		return evidence.SigningKey{}, err
	}
	if err := next.save(tx.w.store.nextPath(next.public)); err != nil {
		return evidence.SigningKey{}, fmt.Errorf("saving the new key: %w", err)
	}
	seq := tx.Append(Record{Kind: service.KindKey, Data: evidence.Rotation{PublicKey: next.public, Reason: reason}, Body: endorsed})
	tx.w.key = next
	return evidence.SigningKey{Public: next.public, Entry: seq, Time: tx.Entry(seq).Time, Reason: reason}, nil
}

// deletePreparedKeys deletes the keys that were prepared for this log. The head is locked, so no rotation is
// under way that could need another.
func (s *Store) deletePreparedKeys(tx *Tx) error {
	if own, err := s.readKey(); err != nil || own.public != tx.w.key.public {
		return fmt.Errorf("%s could not be replaced", s.keyPath())
	}
	files, err := os.ReadDir(s.config.Dir)
	for _, f := range files {
		if !strings.HasPrefix(f.Name(), keyFile+".") || !strings.HasSuffix(f.Name(), nextSuffix) {
			continue
		}
		path := filepath.Join(s.config.Dir, f.Name())
		if key, readErr := readKeyFile(path); readErr == nil && key.signer.Name() == tx.w.key.signer.Name() {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
