package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/holdpoint/holdpoint/internal/engine"
	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/server"
)

const defaultListen = "127.0.0.1:8420"

type serveCommand struct {
	watchFlags
	Listen    string `env:"HOLDPOINT_LISTEN" default:"127.0.0.1:8420" placeholder:"ADDR" help:"The address to serve on. The default is 127.0.0.1:8420."`
	PublicURL string `env:"HOLDPOINT_PUBLIC_URL" placeholder:"URL" help:"Where people reach the console, if not at that address."`
}

func (c *serveCommand) Run(ctx context.Context, log *slog.Logger) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return c.withEngine(ctx, log, func(config engine.Config) error {
		s, err := server.Start(ctx, server.Config{Config: config, Listen: c.Listen, PublicURL: strings.TrimRight(c.PublicURL, "/")})
		if err != nil {
			return err
		}
		log.Info("serving", "url", s.URL, "policy", config.Policy.Summary(), "observing", c.Observe)
		if c.Policy == "" {
			log.Warn("there is no policy, so every paused call waits for a person")
		}
		go c.reload(hangups, s.Gate, log)
		return s.Run(ctx)
	})
}

// reload reads the policy again on each hangup. It does not watch the file: a half-saved policy
// can be a valid one that lacks its last deny rule.
func (c *serveCommand) reload(hangups <-chan os.Signal, g *gate.Gate, log *slog.Logger) {
	for range hangups {
		p, err := loadPolicy(c.Policy)
		if err == nil {
			err = g.Load(p, c.Policy)
		}
		if err != nil {
			log.Error("the policy was not reloaded; the one before stays in force", "error", err)
			continue
		}
		log.Info("reloaded the policy", "policy", p.Summary(), "version", p.Version())
	}
}
