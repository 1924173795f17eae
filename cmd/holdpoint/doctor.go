package main

import (
	"context"
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/doctor"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

type doctorCommand struct {
	Format  string        `enum:"text,json" default:"text" help:"One of text and json."`
	Timeout time.Duration `default:"10s" placeholder:"TIME" help:"How long a check waits for a server. The default is 10s."`
	serveCommand
}

func (c *doctorCommand) Run(ctx context.Context) error {
	if c.Timeout <= 0 {
		return usageError{errors.New("--timeout must be more than zero")}
	}
	config := doctor.Config{
		Settings: c.checkSettings, TLSCert: c.TLSCert, TLSKey: c.TLSKey,
		Policy: c.Policy, Limit: c.Timeout,
		ProxyListen: c.ProxyListen, GatewayListen: c.GatewayListen, Observe: c.Observe,
	}
	config.Platform, config.NoPlatform = c.connect(ctx)
	config.Store, config.NoStore = c.config()
	config.Provider, _ = c.OIDC.config() // the check of the settings reports a fault in it
	if c.SMTP != "" {
		config.Mail = c.probeMail
	}
	findings := doctor.Run(ctx, config)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}

	worst, count := doctor.OK, map[doctor.Result]int{}
	for _, f := range findings {
		count[f.Result]++
		if f.Result != doctor.OK && worst != doctor.Failed {
			worst = f.Result
		}
	}
	if err := c.print(worst, findings); err != nil {
		return err
	}
	if worst == doctor.Failed {
		return errors.New(prose.Count(count[doctor.Failed], "failure") + " and " + prose.Count(count[doctor.Warning], "warning"))
	}
	return nil
}

func (c *doctorCommand) print(worst doctor.Result, findings []doctor.Finding) error {
	if c.Format == "json" {
		return showJSON(visible.JSON(map[string]any{"result": worst, "findings": findings}))
	}
	for _, f := range findings {
		show("%-8s %-12s %s", f.Result, f.Check, f.Detail)
		if f.Next != "" {
			show("%21s %s", "", f.Next)
		}
	}
	return nil
}

func (c *doctorCommand) checkSettings() error {
	_, err := c.settings()
	return err
}

func (c *doctorCommand) probeMail(ctx context.Context) (encrypted bool, err error) {
	channel, err := c.email()
	if err != nil {
		return false, err
	}
	return channel.Probe(ctx)
}
