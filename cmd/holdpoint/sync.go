package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/holdpoint/holdpoint/internal/engine"
)

type syncCommand struct {
	watchFlags
	linkFlags
	logFlags
}

func (c *syncCommand) Run(ctx context.Context) error {
	return c.logged(func(log *slog.Logger) error { return c.sync(ctx, log) })
}

func (c *syncCommand) sync(ctx context.Context, log *slog.Logger) error {
	channels, err := c.channels()
	if err != nil {
		return err
	}
	return c.withEngine(ctx, log, func(config engine.Config) error {
		sendNotices, err := c.pass(ctx, config.Store, channels, log)
		if err != nil {
			return err
		}
		pass, sender, err := engine.Sync(ctx, config)
		if sender { // with the lock released, so that a slow channel keeps no other process from answering
			err = errors.Join(err, sendNotices())
		}
		if err != nil && pass.Sessions == 0 {
			return err
		}
		if !sender {
			log.Info("another holdpoint process is sending for this store, so this pass only recorded, under that process's policy")
		}
		show("Read %d of %s, added %s, sent %s.", pass.Read, plural(pass.Sessions, "session"), plural(pass.Events, "event"), plural(pass.Answers, "answer"))
		return err
	})
}
