package main

import (
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/internal/store"
)

type reindexCommand struct{ dataFlags }

func (c *reindexCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		if err := s.ReindexWith(ctx, progress("Checking the indexes")); err != nil {
			return fmt.Errorf("the indexes were not rebuilt: %w", err)
		}
		show("Rebuilt the indexes from the log.")
		return nil
	})
}
