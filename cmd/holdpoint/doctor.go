package main

import (
	"context"
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/doctor"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/source/platform"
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
		Settings: c.refusal, TLSCert: c.TLSCert, TLSKey: c.TLSKey, Platform: platform.New(),
		Store: c.config(), Policy: c.Policy, Limit: c.Timeout,
	}
	if c.SMTP != "" {
		config.Mail = c.probeMail
	}
	findings := doctor.Run(ctx, config)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}

	worst, count := doctor.OK, map[doctor.Result]int{}
	for _, f := range findings {
		if count[f.Result]++; f.Result != doctor.OK && worst != doctor.Failed {
			worst = f.Result
		}
	}
	if c.Format == "json" {
		if err := showJSON(visible.JSON(map[string]any{"result": worst, "findings": findings})); err != nil {
			return err
		}
	} else {
		for _, f := range findings {
			if show("%-8s %-12s %s", f.Result, f.Check, f.Detail); f.Next != "" {
				show("%21s %s", "", f.Next)
			}
		}
	}
	if worst == doctor.Failed {
		return errors.New(plural(count[doctor.Failed], "failure") + " and " + plural(count[doctor.Warning], "warning"))
	}
	return nil
}

func (c *doctorCommand) refusal() error {
	_, err := c.settings()
	return err
}

func (c *doctorCommand) probeMail(ctx context.Context) (encrypted bool, err error) {
	password, err := secretSetting("HOLDPOINT_SMTP_PASSWORD")
	if err != nil {
		return false, err
	}
	channel, err := c.email(password)
	if err != nil {
		return false, err
	}
	return channel.Probe(ctx)
}
