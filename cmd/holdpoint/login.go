package main

import (
	"context"
	"errors"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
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
	signIn, err := signInWithEveryFactor(ctx, server, c.User, password)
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

// signInWithEveryFactor asks for a code only if the server wants one.
func signInWithEveryFactor(ctx context.Context, server *client.Client, user, password string) (api.SignIn, error) {
	signIn, err := server.SignIn(ctx, user, password)
	problem, refused := errors.AsType[*client.Problem](err)
	if !refused || problem.Type != api.NeedsCode {
		return signIn, err
	}
	say("%s", problem.Detail)
	code, err := ask(ctx, "Code")
	if err != nil {
		return signIn, err
	}
	return server.SignInWithCode(ctx, user, password, code)
}
