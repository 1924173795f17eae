package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/console"
	"github.com/holdpoint/holdpoint/internal/identity"
	"github.com/holdpoint/holdpoint/internal/server"
	"github.com/holdpoint/holdpoint/internal/store"
)

type userCommand struct {
	Add     userAddCommand   `cmd:"" help:"Create an account, and print the one-time link with which its holder sets a password."`
	Reset   userResetCommand `cmd:"" help:"Void a password, lift any lock, and print a new one-time link."`
	Disable disableCommand   `cmd:"" help:"End a person's access. The account stays on record."`
	List    userListCommand  `cmd:"" help:"List the accounts, tokens included."`
}

type userAddCommand struct {
	dataFlags
	User string   `arg:"" help:"The name to sign in with."`
	Name string   `placeholder:"NAME" help:"The person's full name, as signatures show it. The default is the user name."`
	Role []string `placeholder:"ROLE" help:"Roles that the policy names as approvers, or admin, or auditor. The default is reviewer."`
}

func (c *userAddCommand) Run(ctx context.Context) error {
	if c.Name == "" {
		c.Name = c.User
	}
	return c.printLink(ctx, func(people *identity.Service) (string, error) { return people.Invite(c.User, c.Name, c.Role) })
}

type userResetCommand struct {
	dataFlags
	User string `arg:""`
}

func (c *userResetCommand) Run(ctx context.Context) error {
	return c.printLink(ctx, func(people *identity.Service) (string, error) { return people.Reinvite(c.User) })
}

func (f dataFlags) printLink(ctx context.Context, invite func(*identity.Service) (token string, err error)) error {
	return f.with(ctx, func(s *store.Store) error {
		url, err := server.LastURL(ctx, s)
		if errors.Is(err, store.ErrNotFound) {
			url = "http://" + defaultListen
		} else if err != nil {
			return err
		}
		token, err := invite(identity.New(s))
		if err != nil {
			return err
		}
		say("Give this link to the person alone. It works once, while holdpoint serve runs.")
		show("%s%s", url, console.InvitePath(token))
		return nil
	})
}

type disableCommand struct {
	dataFlags
	Name string `arg:""`
}

func (c *disableCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(s *store.Store) error { return identity.New(s).Disable(c.Name) })
}

type userListCommand struct{ dataFlags }

func (c *userListCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(s *store.Store) error {
		state, err := s.Service(ctx)
		if err != nil {
			return err
		}
		for _, user := range slices.Sorted(maps.Keys(state.Accounts)) {
			a, kind := state.Accounts[user], "person"
			switch {
			case a.Disabled:
				kind = "disabled"
			case a.Token:
				kind = "token"
			}
			show("%-20s %-9s %-24s %s", a.User, kind, strings.Join(a.Roles(s.Now()), ","), a.Name)
		}
		return nil
	})
}
