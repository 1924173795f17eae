package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/app/client"
)

type logoutCommand struct{ urlFlag }

func (c *logoutCommand) Run(ctx context.Context) error {
	server, err := c.asPerson()
	if errors.Is(err, client.ErrSignedOut) {
		show("You were not signed in.")
		return nil
	}
	if err != nil {
		return err
	}
	if err := server.DeleteSignIn(); err != nil {
		return err
	}
	err = server.Do(ctx, http.MethodDelete, "/sign-in", nil, nil)
	if err != nil && client.StatusOf(err) != http.StatusUnauthorized {
		return fmt.Errorf("the sign-in is gone from this machine, but the server keeps it until it idles out: %w", err)
	}
	show("Signed out of %s.", server.URL)
	return nil
}
