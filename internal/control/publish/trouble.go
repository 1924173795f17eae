package publish

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/holdpoint/holdpoint/internal/store"
)

// Trouble says that scheduled checkpoints are not reaching their folder. The log cannot show that,
// since a checkpoint's entry comes before its file.
type Trouble struct {
	Cause string    `json:"cause"`
	Since time.Time `json:"since"`
}

const troubles store.Notes[Trouble] = "checkpoint-trouble"

// FolderTrouble returns nil unless the latest try to write to the folder failed.
func FolderTrouble(ctx context.Context, s *store.Store) (t *Trouble, err error) {
	t, err = troubles.Get(ctx, s.Reader, "")
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return t, err
}

// noteTrouble keeps the first of a run of failures, and forgets it when failure is nil.
func noteTrouble(s *store.Store, failure error) error {
	if inPath, ok := errors.AsType[*fs.PathError](failure); ok {
		failure = inPath.Err // the host's paths are not for every user of the console
	}
	return s.Update(func(tx *store.Tx) error {
		if failure == nil {
			troubles.Delete(tx, "")
		} else if troubles.In(tx, "") == nil {
			troubles.Put(tx, "", Trouble{Cause: failure.Error(), Since: tx.Now()})
		}
		return nil
	})
}
