package main

import (
	"context"
	"fmt"
	"os"

	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/store"
)

type backupCommand struct {
	dataFlags
	Out        string `required:"" placeholder:"FILE" help:"Where to write the backup. Only an earlier backup is replaced."`
	WithoutKey bool   `help:"Leave the signing key out. A restore then needs signing.key as it is now."`
	Move       bool   `help:"@backup_move"`
}

func (c *backupCommand) Run(ctx context.Context) error {
	if _, err := os.Lstat(c.Out); err == nil && !backup.Is(c.Out) {
		return fmt.Errorf("%s exists and is no backup, so it is not replaced", c.Out)
	}
	part, err := createPartFile(c.Out)
	if err != nil {
		return err
	}
	defer part.discard()
	copied, err := c.write(ctx, part)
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

func (c *backupCommand) write(ctx context.Context, part *partFile) (copied store.Copied, err error) {
	err = c.withStore(ctx, func(s *store.Store) (err error) {
		if c.Move {
			if err := closeForMove(ctx, s); err != nil {
				return err
			}
		}
		copied, err = backup.Write(ctx, s, part, backup.Options{WithoutKey: c.WithoutKey, Progress: progress("Backing up")})
		return err
	})
	if err != nil {
		return copied, err
	}
	if err := part.close(); err != nil {
		return copied, err
	}
	return copied, store.Rename(part.path(), c.Out)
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
