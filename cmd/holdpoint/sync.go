package main

import (
	"context"
	"log/slog"

	"github.com/holdpoint/holdpoint/internal/engine"
)

type syncCommand struct{ watchFlags }

func (c *syncCommand) Run(ctx context.Context, log *slog.Logger) error {
	return c.withEngine(ctx, log, func(config engine.Config) error {
		pass, sender, err := engine.Sync(ctx, config)
		if err != nil && pass.Sessions == 0 {
			return err
		}
		if !sender {
			say("Another holdpoint process is sending for this store. This pass only recorded, under that process's policy.")
		}
		show("Read %d of %s, added %s, sent %s.", pass.Read, plural(pass.Sessions, "session"), plural(pass.Events, "event"), plural(pass.Answers, "answer"))
		return err
	})
}
