package main

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/store"
)

type tokenCommand struct {
	Add     tokenAddCommand `cmd:"" help:"Create a token for Authorization: Bearer, and print it. It is shown only this once."`
	Disable disableCommand  `cmd:"" help:"End a token's access."`
}

type tokenAddCommand struct {
	dataFlags
	Name string `arg:"" help:"What the token is for."`
	Role string `required:"" placeholder:"ROLE" help:"The token's role, such as auditor. No token can sign."`
}

func (c *tokenAddCommand) Run(ctx context.Context) error {
	return c.withStoreOrNew(ctx, func(s *store.Store) error {
		secret, err := identity.New(s).AddToken(c.Name, c.Role)
		if err != nil {
			return err
		}
		show("%s", secret)
		return nil
	})
}
