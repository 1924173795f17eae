package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Custody returns the keys and the restores of the log, as its entries give them.
func (r Reader) Custody(ctx context.Context) (*evidence.Custody, error) {
	return r.CustodyAt(ctx, math.MaxInt64)
}

// CustodyAt is Custody for the log as it was at a size.
func (r Reader) CustodyAt(ctx context.Context, size int64) (*evidence.Custody, error) {
	var all []evidence.Entry
	for _, kind := range []string{evidence.KindOrigin, evidence.KindKey, evidence.KindRestore} {
		entries, err := r.entries(ctx, `WHERE session = '' AND kind = $1 AND seq < $2 ORDER BY seq`, kind, size)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	slices.SortFunc(all, func(a, b evidence.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	if len(all) == 0 || all[0].Seq != 0 {
		return nil, &evidence.BadEntry{Seq: 0, Problem: "is missing, or does not name the log's key"}
	}
	custody := &evidence.Custody{}
	for _, e := range all {
		if err := custody.Next(e); err != nil {
			return nil, err
		}
	}
	return custody, nil
}

// FirstLiveAfter returns when a sender first took over after an entry, other than to observe. It
// is zero if none has.
func (tx *Tx) FirstLiveAfter(seq int64) (live time.Time) {
	for live.IsZero() {
		next := tx.entries(`WHERE session = '' AND kind = $1 AND seq > $2 ORDER BY seq LIMIT 1`, service.KindStart, seq)
		if len(next) == 0 {
			break
		}
		tx.fail(fold.With(next[0], func(start service.Start) {
			if !start.Observing {
				live = next[0].Time
			}
		}))
		seq = next[0].Seq
	}
	return live
}

// ErrMoved is returned for a write to a store that was closed for a move.
var ErrMoved = errors.New("this store was closed by backup --move, and takes no more entries; its log goes on where that backup is restored")

// CloseForMove ends the log with a checkpoint, after which no process can write to this store. So
// nothing can be decided, sent or granted that a backup taken from now on does not have.
func (s *Store) CloseForMove() error {
	err := s.alone(func(tx *Tx) error {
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

// alone is Update with a transaction to itself, after which the writer reads the head afresh.
func (s *Store) alone(write func(*Tx) error) error {
	w := <-s.writer
	defer func() { s.writer <- w }()
	defer w.disconnect()
	w.checkpoint = nil
	return w.transact(w.lock, func(tx *Tx) error { return tx.do(write) })
}
