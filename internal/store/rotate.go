package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/service"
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

// Rotate hands the log over to the key in a file from PrepareKey or, if prepared is empty, to a new
// one. From the entry that names it on, the old key signs nothing.
func (s *Store) Rotate(prepared, reason string) (key evidence.SigningKey, err error) {
	err = s.alone(func(tx *Tx) error {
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
		endorsed, err := evidence.Endorse(tx.w.tree.Checkpoint(), next.public, retiring.signer, next.signer)
		if err != nil {
			return err
		}
		if err := next.save(s.nextPath(next.public)); err != nil {
			return fmt.Errorf("saving the new key: %w", err)
		}
		seq := tx.Append(Record{Kind: service.KindKey, Data: evidence.Rotation{PublicKey: next.public, Reason: reason}, Body: endorsed})
		key = evidence.SigningKey{Public: next.public, Entry: seq, Time: tx.Entry(seq).Time, Reason: reason}
		tx.w.key = next
		return nil
	})
	if err != nil {
		return key, err
	}
	if err := s.alone(s.tidyKeys); err != nil {
		return key, fmt.Errorf("the key was rotated in entry %d, and the old one may still be in %s: %w", key.Entry, s.config.Dir, err)
	}
	return key, nil
}

// tidyKeys leaves the key in force as the folder's only one. The head is locked, so no rotation is
// under way that could need another.
func (s *Store) tidyKeys(tx *Tx) error {
	if own, err := s.readKey(); err != nil || own.public != tx.w.key.public {
		return fmt.Errorf("%s could not be replaced", s.keyPath())
	}
	files, err := os.ReadDir(s.config.Dir)
	for _, f := range files {
		if strings.HasPrefix(f.Name(), keyFile+".") && strings.HasSuffix(f.Name(), nextSuffix) {
			err = errors.Join(err, os.Remove(filepath.Join(s.config.Dir, f.Name())))
		}
	}
	return err
}
