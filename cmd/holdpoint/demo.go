package main

import (
	"context"
	"log/slog"
	"os"
	"strings"

	"github.com/holdpoint/holdpoint/internal/app/demo"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

type demoCommand struct {
	Listen string `default:"127.0.0.1:0" placeholder:"ADDR" help:"The address to serve on. The default is a free port on loopback."`
}

func (c *demoCommand) Run(ctx context.Context, log *slog.Logger) error {
	dir, err := os.MkdirTemp("", "holdpoint-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s, err := store.Open(ctx, store.Config{Dir: dir})
	if err != nil {
		return err
	}
	return useAndClose(ctx, s, func(s *store.Store) error {
		return demo.Run(ctx, s, c.Listen, log, func(tour demo.Tour) {
			show("Open %s and sign in:\n", tour.Console)
			for _, s := range tour.SignIns {
				show("  user %-14s password %s   %s (%s)", s.User, s.Password, s.Name, strings.Join(s.Roles, ", "))
			}
			show("\nAn application has started four sessions through the proxy. Their simulated agent has read, searched and")
			show("drafted by rule. It was refused a shell command, and its tool for releasing a batch was disabled.")
			show("Three changes wait. Approve the one to DEV-0142 as qa, and then as owner. It goes through the gateway")
			show("to an example quality system, whose own audit trail then names both signers: %s", tour.QualitySystem)
			show("A custom tool's change to DEV-0139 needs only qa. An edit to a procedure needs both.")
			show("A second agent has two weeks of work behind it. The figures are at %s/dashboard", tour.Console)
			show("To try a pilot, freeze a plan at %s/pilots. Then owner, qa and security sign go or no-go.", tour.Console)
			show("\nIn another terminal, try:\n\n  holdpoint report --data %s\n  holdpoint verify --data %[1]s", dir)
			show("\nYour own program can use the proxy too, with an official SDK:\n")
			show("  export ANTHROPIC_BASE_URL=%s", tour.Proxy)
			showSecret("  export ANTHROPIC_API_KEY=" + tour.Token)
			show("\nHave it start a session of %s in %s,", demo.Agent, simulator.CloudEnvironment)
			show("with the vault %s for the gateway, and send a message.", tour.Vault)
			show("\nCtrl-C ends the demo and deletes its data.")
		})
	})
}
