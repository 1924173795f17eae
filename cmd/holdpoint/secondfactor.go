package main

import (
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
)

type userSecondFactorCommand struct {
	changeFlags
	Setting string `arg:"" enum:"on,off" help:"on or off. It stays so, through every restart, until you change it."`
}

func (c *userSecondFactorCommand) Run(ctx context.Context) error {
	if c.Setting == "off" {
		return c.editAccounts(ctx, func(people *identity.Service) error { return people.RequireSecondFactor(false) })
	}
	return c.withStore(ctx, func(s *store.Store) error {
		url, err := consoleURL(ctx, s)
		if err != nil {
			return err
		}
		if !console.TakesPasskeys(url) {
			return fmt.Errorf("a passkey needs a host name, and %s has none; serve with another --public-url", url)
		}
		if err := c.people(s).RequireSecondFactor(true); err != nil {
			return err
		}
		say("A local sign-in now needs a passkey, at %s. Sign-ins that had only a password have ended.", url)
		return sayWhoLacksPasskeys(ctx, s)
	})
}

func sayWhoLacksPasskeys(ctx context.Context, s *store.Store) error {
	state, err := s.Service(ctx)
	if err != nil {
		return err
	}
	var lacking []string
	for _, a := range identity.Sorted(state) {
		if !a.Token && !a.Disabled && !a.External() && len(a.Passkeys) == 0 {
			lacking = append(lacking, a.User)
		}
	}
	if len(lacking) > 0 {
		say("These people have none, and will add one as they next sign in: %s.", prose.Some(lacking))
	}
	return nil
}
