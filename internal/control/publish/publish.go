// Package publish hands out checkpoints, to be held where the host's administrators cannot change them.
package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// Now publishes a checkpoint on someone's behalf. The entry's body is the checkpoint.
func Now(s *store.Store, by string) (e evidence.Entry, err error) {
	err = s.Update(func(tx *store.Tx) error {
		e = tx.Publish(service.Publication{By: by})
		return nil
	})
	return e, err
}

// Schedule says how often checkpoints are published, and where to. The zero Schedule publishes none.
type Schedule struct {
	Every    time.Duration
	Folder   string
	Channels []string // the notifier sends these
}

const lookEvery = 10 * time.Second

// Run publishes until ctx ends. It always returns nil, since no fault here may stop the gate.
func (d Schedule) Run(ctx context.Context, s *store.Store, log *slog.Logger) error {
	if d.Folder == "" {
		if _, err := health.FolderTroubles.Get(ctx, s.Reader, ""); err == nil {
			_ = noteTrouble(s, nil) // the folder was given up; if this fails, the next start tries again
		}
	}
	if d.Folder == "" && len(d.Channels) == 0 {
		return nil
	}
	for written := int64(0); ctx.Err() == nil; {
		pause := min(lookEvery, d.Every)
		e, err := d.latest(s)
		if err == nil && d.Folder != "" && e.Seq != written {
			_, err = Write(d.Folder, e)
			err = errors.Join(err, noteTrouble(s, err))
			if err == nil {
				written = e.Seq
			}
		}
		if err != nil && ctx.Err() == nil {
			log.Error("a checkpoint was not published", "error", err)
			pause *= 6
		}
		clock.Sleep(ctx, pause)
	}
	return nil
}

// latest returns the checkpoint of the present interval, and publishes it if need be. Intervals
// are counted from midnight UTC, so that restarts neither skip nor repeat one.
func (d Schedule) latest(s *store.Store) (evidence.Entry, error) {
	var last evidence.Entry
	err := s.Update(func(tx *store.Tx) error { // which looks and publishes at once, whatever other replicas do
		var found bool
		last, found = tx.LastScheduled()
		if !found || !d.isCurrent(last, tx.Now()) {
			last = tx.Publish(service.Publication{By: service.Schedule, Channels: d.Channels})
		}
		return nil
	})
	return last, err
}

// isCurrent reports whether a checkpoint is of the present interval, and went to today's channels.
func (d Schedule) isCurrent(checkpoint evidence.Entry, now time.Time) bool {
	var sent service.Publication
	sameChannels := json.Unmarshal(checkpoint.Data, &sent) == nil && slices.Equal(sent.Channels, d.Channels)
	return sameChannels && checkpoint.Time.Truncate(d.Every).Equal(now.Truncate(d.Every))
}

// Write puts a published checkpoint in a folder, and returns its path. It replaces and renames
// nothing, so that the folder can be one that only takes new files. It does not create the
// folder: a share that is not mounted must not pass for one that is.
func Write(folder string, e evidence.Entry) (string, error) {
	path := filepath.Join(folder, fmt.Sprintf("checkpoint-%s-%d.txt", e.Time.Format("20060102T150405Z"), e.Seq))
	for isEmptyFile(path) { // a crash left it
		path = strings.TrimSuffix(path, ".txt") + "-again.txt"
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if errors.Is(err, os.ErrExist) {
		return path, nil
	}
	if err != nil {
		return "", err
	}
	_, err = f.Write(e.Body)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}

func isEmptyFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == 0
}

// noteTrouble keeps the first of a run of failures, and forgets it when failure is nil. The log
// cannot show them, since a checkpoint's entry comes before its file.
func noteTrouble(s *store.Store, failure error) error {
	if inPath, ok := errors.AsType[*fs.PathError](failure); ok {
		failure = inPath.Err // the host's paths are not for every user of the console
	}
	return s.Update(func(tx *store.Tx) error {
		if failure == nil {
			health.FolderTroubles.Delete(tx, "")
		} else if health.FolderTroubles.In(tx, "") == nil {
			health.FolderTroubles.Put(tx, "", health.Trouble{Cause: failure.Error(), Since: tx.Now()})
		}
		return nil
	})
}
