package main

import (
	"context"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/app/client"
)

type interruptCommand struct {
	urlFlag
	sessionArgument
}

func (c *interruptCommand) Run(ctx context.Context) error {
	server, err := c.asPerson()
	if err != nil {
		return err
	}
	session, err := expandSession(ctx, server, c.Session)
	if err != nil {
		return err
	}
	if err := server.Do(ctx, http.MethodPost, client.Path("sessions", session, "interrupts"), nil, nil); err != nil {
		return err
	}
	show("The platform took the interrupt of %s. The session's next message starts it again.", session)
	return nil
}
