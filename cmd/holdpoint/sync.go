package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
)

type syncCommand struct {
	watchFlags
	Live bool `help:"End observing, and send answers. Without it or --observe, the store keeps its mode."`
	workspaceFlag
	linkFlags
	logFlags
}

func (c *syncCommand) Run(ctx context.Context) error {
	if c.Live && c.Observe {
		return usageError{errors.New("give --live or --observe, not both")}
	}
	return c.withLogger(func(log *slog.Logger) error { return c.sync(ctx, log) })
}

func (c *syncCommand) sync(ctx context.Context, log *slog.Logger) error {
	channels, err := c.channels()
	if err != nil {
		return err
	}
	return c.withNodeConfig(ctx, log, func(config node.Config) error {
		sendNotices, err := c.noticeSender(ctx, config.Store, channels, log)
		if err != nil {
			return err
		}
		config.KeepMode, config.PinWorkspace = !c.Live, c.PinWorkspace
		pass, sender, err := node.Sync(ctx, config)
		if sender { // with the lock released, so that a slow channel keeps no other process from answering
			err = errors.Join(err, sendNotices())
		}
		if err != nil && pass.Sessions == 0 {
			return err
		}
		if !sender {
			log.Info("another holdpoint process is sending for this store, so this pass only recorded, " +
				"under that process's policy and mode")
		}
		show("Read %d of %s, added %s, sent %s.",
			pass.Read, prose.Count(pass.Sessions, "session"), prose.Count(pass.Events, "event"), prose.Count(pass.Answers, "answer"))
		return errors.Join(err, c.checkMode(ctx, config.Store, log))
	})
}

// checkMode tells of a store that still observes, where the flags do not say so.
func (c *syncCommand) checkMode(ctx context.Context, s *store.Store, log *slog.Logger) error {
	state, err := s.Service(ctx)
	switch {
	case err != nil:
		return err
	case state.Observing && c.Live:
		return errors.New("the store is still observing, since another process sends for it; restart that one without --observe")
	case state.Observing && !c.Observe:
		log.Info("the store is observing, so nothing was sent; --live ends that")
	}
	return nil
}
