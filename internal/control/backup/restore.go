package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/store"
)

// MoveWithin is how long after a store is closed its backups can be restored as a move. Later,
// one of them has most likely been restored before.
const MoveWithin = 24 * time.Hour

// Request says what to restore, and what is known of it from elsewhere.
type Request struct {
	From io.Reader
	Into store.Config
	Key  string // a public key that the log must have, or have had
	Held []evidence.Held

	// Move is the caller's word that the backup has not been restored and used before. With a backup
	// of a closed store, that means that nothing was lost.
	Move bool

	Loading, Indexing func(entries, of int64) // either may be nil
}

// Restored describes a restore.
type Restored struct {
	evidence.Restore
	store.Verified
	Closed  bool // the backup is of a store that was closed for a move
	Rotated bool // a held checkpoint shows that the key was rotated in the lost time
}

// Restore loads a backup into a store that has no log, or else leaves it without one.
func Restore(ctx context.Context, request Request) (result Restored, err error) {
	var file File
	err = store.Load(ctx, request.Into, store.Source{
		Fill: func(to store.Copier) (err error) {
			file, err = Read(request.From, to)
			return err
		},
		Accept: func(r store.Reader, v store.Verified, custody *evidence.Custody) (evidence.Restore, error) {
			result = Restored{Verified: v, Restore: evidence.Restore{Backup: file.Digest, Taken: file.Taken, Move: request.Move}}
			err := result.check(ctx, r, custody, request)
			return result.Restore, err
		},
		Move:    request.Move,
		Loading: orSilent(request.Loading), Indexing: orSilent(request.Indexing),
	})
	return result, err
}

// check sets the loaded log against all that the request knows of it.
func (result *Restored) check(ctx context.Context, r store.Reader, custody *evidence.Custody, request Request) (err error) {
	if request.Key != "" && !custody.Has(request.Key) {
		return fmt.Errorf("its log is signed by the key %s, which is not the one given, and does not follow from it", result.PublicKey)
	}
	result.Closed, err = r.Moved(ctx)
	if err != nil {
		return err
	}
	if err := result.compare(ctx, r, custody, request.Held); err != nil {
		return err
	}
	if request.Move {
		return result.checkMove(ctx, r, request.Into)
	}
	return nil
}

// compare notes how far held checkpoints go beyond the backup. Those that do not must match it.
func (result *Restored) compare(ctx context.Context, r store.Reader, custody *evidence.Custody, held []evidence.Held) error {
	size := result.Checkpoint.Size
	for _, h := range held {
		c, err := custody.Check(h, size, func(size int64) (evidence.Hash, error) { return r.Root(ctx, size) })
		// A checkpoint that was published has an entry of its own, which came next.
		publishedAtEnd := err == nil && c.Size == size && !c.Published.IsZero()
		switch {
		case errors.As(err, new(*evidence.LostError)): // to an earlier restore, which the log tells of
			continue
		case c.Size > size, publishedAtEnd:
			result.Lost = max(result.Lost, c.Size-size, 1)
			result.Rotated = result.Rotated || errors.Is(err, evidence.ErrUnknownKey)
			result.LostUntil = clock.Later(result.LostUntil, c.Published)
		case err != nil:
			return err
		}
		result.Held++
	}
	return nil
}

func (result *Restored) checkMove(ctx context.Context, r store.Reader, into store.Config) error {
	closing, err := r.Entry(ctx, result.Checkpoint.Size-1) // a closed store can be backed up again at any time
	if err != nil {
		return err
	}
	now := time.Now
	if into.Now != nil {
		now = into.Now
	}
	switch {
	case !result.Closed:
		return errors.New("it was not taken with --move, so its store may have gone on; restore it without --move")
	case result.Lost > 0:
		return errors.New("a held checkpoint shows that the log has gone on since the move; restore it without --move")
	case now().Sub(closing.Time) > MoveWithin:
		return errors.New("its store was closed over a day ago, so it may have been restored before; restore it without --move")
	}
	return nil
}
