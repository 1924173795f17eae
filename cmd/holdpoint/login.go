package main

import (
	"context"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

type loginCommand struct {
	urlFlag
	User string `arg:"" optional:"" help:"Your user name. It is asked for if you leave it out."`
}

func (c *loginCommand) Run(ctx context.Context) error {
	server, err := c.server()
	if err != nil {
		return err
	}
	if c.User == "" {
		c.User, err = ask(ctx, "User name")
		if err != nil {
			return err
		}
	}
	password, err := askPassword(ctx)
	if err != nil {
		return err
	}
	signIn, err := server.SignIn(ctx, c.User, password)
	if err != nil {
		return err
	}
	if earlier, err := c.asPerson(); err == nil {
		_ = earlier.Do(ctx, http.MethodDelete, "/sign-in", nil, nil) // it has usually ended, and otherwise idles out
	}
	if err := server.SaveSignIn(); err != nil {
		return err
	}
	show("Signed in to %s as %s (%s), until %s or %d idle minutes.",
		server.URL, signIn.Name, signIn.User, prose.UTC(signIn.Ends), signIn.IdleSeconds/60)
	return nil
}
