package main

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
)

type messageCommand struct {
	urlFlag
	sessionArgument
	Text string `arg:"" help:"What to tell the agent. Afterwards, someone else must approve the session's calls."`
}

func (c *messageCommand) Run(ctx context.Context) error {
	if strings.TrimSpace(c.Text) == "" {
		return usageError{errors.New("the message is empty")}
	}
	server, err := c.asPerson()
	if err != nil {
		return err
	}
	session, err := expandSession(ctx, server, c.Session)
	if err != nil {
		return err
	}
	if err := server.Do(ctx, http.MethodPost, client.Path("sessions", session, "messages"), api.Message{Text: c.Text}, nil); err != nil {
		return err
	}
	show("The platform took the message for %s. Someone else must now approve this session's calls.", session)
	return nil
}
