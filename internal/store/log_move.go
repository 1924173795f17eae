package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// ErrMoved is returned for a write to a store that was closed for a move.
var ErrMoved = errors.New("this store was closed by backup --move, and takes no more entries; " +
	"its log goes on where that backup is restored")

// CloseForMove ends the log with a checkpoint, after which no process can write to this store. So
// nothing can be decided, sent or granted that a backup taken from now on does not have.
func (s *Store) CloseForMove() error {
	err := s.updateAlone(func(tx *Tx) error {
		tx.Publish(service.Publication{By: service.Move})
		return nil
	})
	if errors.Is(err, ErrMoved) {
		return nil
	}
	return err
}

// Moved reports whether the log ends with the checkpoint of CloseForMove.
func (r Reader) Moved(ctx context.Context) (bool, error) {
	var kind, key string
	if err := one(ctx, r.q, `SELECT kind, key FROM entries ORDER BY seq DESC LIMIT 1`, nil, &kind, &key); err != nil {
		return false, fmt.Errorf("reading the log's last entry: %w", err)
	}
	return kind == service.KindCheckpoint && key == service.Move, nil
}
