package main

import (
	"context"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/app/client"
)

type interruptCommand struct {
	urlFlag
	Session string `arg:"" help:"The session's id."`
}

func (c *interruptCommand) Run(ctx context.Context) error {
	server, err := c.asPerson()
	if err != nil {
		return err
	}
	if err := server.Do(ctx, http.MethodPost, client.Path("sessions", c.Session, "interrupts"), nil, nil); err != nil {
		return err
	}
	show("The platform took the interrupt. The session's next message starts it again.")
	return nil
}
