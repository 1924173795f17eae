package main

import (
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/internal/store"
)

type verifyCommand struct{ dataFlags }

func (c *verifyCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(s *store.Store) error {
		v, err := s.Verify(ctx)
		if err != nil {
			return fmt.Errorf("verification failed: %w", err)
		}
		source := "from " + v.KeyFile
		if v.KeyFile == "" {
			source = "as the log itself names it; compare it with one that you trust"
		}
		show("The log matches its signed checkpoint, and the indexes match the log.")
		show("  entries     %d\n  index rows  %d\n  root        %s\n  key         %s\n              %s", v.Checkpoint.Size, v.Rows, v.Checkpoint.Root, v.PublicKey, source)
		if v.Passkeys > 0 {
			show("Passkey signatures that verify with their signers' own keys: %d.", v.Passkeys)
		}
		return nil
	})
}

type reindexCommand struct{ dataFlags }

func (c *reindexCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(s *store.Store) error {
		if err := s.Reindex(ctx); err != nil {
			return fmt.Errorf("the indexes were left as they are: %w", err)
		}
		show("Rebuilt the indexes from the log.")
		return nil
	})
}
