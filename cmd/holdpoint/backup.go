package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/store"
)

type backupCommand struct {
	dataFlags
	Out        string `required:"" placeholder:"FILE" help:"Where to write the backup. Only an earlier backup is replaced."`
	WithoutKey bool   `help:"Leave the signing key out. A restore then needs signing.key as it is now."`
	Move       bool   `help:"First close the store for good, so that restore --move can go on elsewhere with nothing lost. Stop serve first."`
}

func (c *backupCommand) Run(ctx context.Context) error {
	if _, err := os.Lstat(c.Out); err == nil && !backup.Is(c.Out) {
		return fmt.Errorf("%s exists and is no backup, so it is not replaced", c.Out)
	}
	f, err := os.CreateTemp(filepath.Dir(c.Out), filepath.Base(c.Out)+".*.part") // for its owner alone
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", c.Out, errors.Unwrap(err))
	}
	defer os.Remove(f.Name())
	w := bufio.NewWriterSize(f, 1<<20)
	var copied store.Copied
	err = c.with(ctx, func(s *store.Store) (err error) {
		if c.Move {
			if err := closeForMove(ctx, s); err != nil {
				return err
			}
		}
		copied, err = backup.Write(ctx, s, w, backup.Options{WithoutKey: c.WithoutKey, Progress: progress("Backing up")})
		return err
	})
	if err = cmp.Or(err, w.Flush(), f.Sync(), f.Close()); err == nil {
		err = store.Rename(f.Name(), c.Out)
	}
	if err != nil {
		return fmt.Errorf("no backup was written: %w", err)
	}
	show("Wrote %s, a backup of a log that verifies.", c.Out)
	show("  entries     %d\n  root        %s\n  key         %s", copied.Checkpoint.Size, copied.Checkpoint.Root, copied.PublicKey)
	if c.WithoutKey {
		show("It has all inputs and results, and the password hashes, unencrypted. It cannot be restored without this signing.key.")
	} else {
		show("It has the signing key, all inputs and results, and the password hashes, unencrypted. Guard it as you do the data folder.")
	}
	if copied.Moved {
		show("This store is closed, and takes no more entries. Go on with holdpoint restore --move.")
	}
	return nil
}

func closeForMove(ctx context.Context, s *store.Store) error {
	lock, err := s.LockSender(ctx)
	if err != nil {
		return fmt.Errorf("%w; stop it before a move", err)
	}
	defer lock.Release()
	if _, err := s.VerifyWith(ctx, progress("Verifying")); err != nil { // while it can still be repaired
		return err
	}
	return s.CloseForMove()
}
