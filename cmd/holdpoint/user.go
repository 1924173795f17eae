package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

type userCommand struct {
	Add       userAddCommand       `cmd:"" help:"Create an account, and print the one-time link with which its holder sets a password."`
	Grant     userGrantCommand     `cmd:"" help:"Give an account a role, or change the terms on which it has one."`
	Revoke    userRevokeCommand    `cmd:"" help:"Take one grant of a role away."`
	Rename    userRenameCommand    `cmd:"" help:"Change a person's full name or e-mail address."`
	Unlock    userUnlockCommand    `cmd:"" help:"Lift the lock that follows failed attempts."`
	Reset     userResetCommand     `cmd:"" help:"Void a password and all passkeys, lift any lock, and print a new one-time link."`
	Suspend   userSuspendCommand   `cmd:"" help:"End a person's sign-ins, signing and mail until they are reinstated."`
	Reinstate userReinstateCommand `cmd:"" help:"End a suspension."`
	Disable   disableCommand       `cmd:"" help:"End a person's access. The account stays on record."`
	List      userListCommand      `cmd:"" help:"List the accounts and their roles, now or in the past."`
}

// termFlags limit a grant.
type termFlags struct {
	Workflow string `placeholder:"NAME" help:"The one workflow in which the role counts. The default is all."`
	Until    string `placeholder:"DATE" help:"The role's last day in UTC, or the time at which it ends."`
	Training string `placeholder:"REF" help:"The record of the training behind the role."`
}

func (f termFlags) grants(roles []string) ([]service.RoleGrant, error) {
	until, err := identity.ParseMoment(f.Until)
	return identity.Grants(roles, service.RoleGrant{Workflow: f.Workflow, Until: until, Training: f.Training}), err
}

// editAccounts calls edit with the host's authority over the accounts.
func (f dataFlags) editAccounts(ctx context.Context, edit func(*identity.Service) error) error {
	return f.withStore(ctx, func(s *store.Store) error { return edit(identity.New(s)) })
}

type userAddCommand struct {
	dataFlags
	User  string   `arg:"" help:"The name to sign in with."`
	Name  string   `placeholder:"NAME" help:"The person's full name, as signatures show it. The default is the user name."`
	Email string   `placeholder:"ADDRESS" help:"Where notices reach the person."`
	Role  []string `default:"reviewer" placeholder:"ROLE" help:"@user_role"`
	termFlags
}

func (c *userAddCommand) Run(ctx context.Context) error {
	grants, err := c.grants(c.Role)
	if err != nil {
		return err
	}
	account := service.Account{User: c.User, Name: cmp.Or(c.Name, c.User), Email: c.Email, Grants: grants}
	return c.withStoreOrNew(ctx, func(s *store.Store) error {
		return printLink(ctx, s, func(people *identity.Service) (string, error) { return people.Add(account) })
	})
}

type userGrantCommand struct {
	dataFlags
	User string   `arg:""`
	Role []string `required:"" placeholder:"ROLE" help:"The role to give."`
	termFlags
}

func (c *userGrantCommand) Run(ctx context.Context) error {
	grants, err := c.grants(c.Role)
	if err != nil {
		return err
	}
	return c.editAccounts(ctx, func(people *identity.Service) error { return people.Grant(c.User, grants...) })
}

type userRevokeCommand struct {
	dataFlags
	User       string `arg:""`
	Role       string `required:"" placeholder:"ROLE" help:"The role to take away."`
	Workflow   string `xor:"where" placeholder:"NAME" help:"The grant's workflow. The default is the grant that has none."`
	Everywhere bool   `xor:"where" help:"Revoke every grant of the role."`
}

func (c *userRevokeCommand) Run(ctx context.Context) error {
	if c.Everywhere {
		return c.editAccounts(ctx, func(people *identity.Service) error { return people.RevokeEverywhere(c.User, c.Role) })
	}
	return c.withStore(ctx, func(s *store.Store) error {
		if err := identity.New(s).Revoke(c.User, c.Role, c.Workflow); err != nil {
			return err
		}
		state, err := s.Service(ctx)
		if err != nil {
			return err
		}
		account := state.Accounts[identity.UserName(c.User)]
		left := slices.DeleteFunc(account.InForce(s.Now()), func(g service.RoleGrant) bool { return g.Role != c.Role })
		if len(left) > 0 {
			say("%s still holds %s. --everywhere revokes every grant of the role.", account.User, service.Describe(left))
		}
		return nil
	})
}

type userSuspendCommand struct {
	dataFlags
	User string `arg:""`
}

func (c *userSuspendCommand) Run(ctx context.Context) error {
	return c.editAccounts(ctx, func(people *identity.Service) error { return people.Suspend(c.User) })
}

type userReinstateCommand struct {
	dataFlags
	User string `arg:""`
}

func (c *userReinstateCommand) Run(ctx context.Context) error {
	return c.editAccounts(ctx, func(people *identity.Service) error { return people.Reinstate(c.User) })
}

type userRenameCommand struct {
	dataFlags
	User  string `arg:""`
	Name  string `placeholder:"NAME" help:"The full name for signatures from now on."`
	Email string `placeholder:"ADDRESS" help:"Where notices reach the person from now on."`
}

func (c *userRenameCommand) Run(ctx context.Context) error {
	if c.Name == "" && c.Email == "" {
		return errors.New("give --name or --email")
	}
	return c.editAccounts(ctx, func(people *identity.Service) error { return people.Rename(c.User, c.Name, c.Email) })
}

type userUnlockCommand struct {
	dataFlags
	User string `arg:""`
}

func (c *userUnlockCommand) Run(ctx context.Context) error {
	return c.editAccounts(ctx, func(people *identity.Service) error { return people.Unlock(c.User) })
}

type userResetCommand struct {
	dataFlags
	User string `arg:""`
}

func (c *userResetCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		return printLink(ctx, s, func(people *identity.Service) (string, error) { return people.Reinvite(c.User) })
	})
}

func printLink(ctx context.Context, s *store.Store, invite func(*identity.Service) (token string, err error)) error {
	url, err := server.LastURL(ctx, s)
	if errors.Is(err, store.ErrNotFound) {
		url = defaultURL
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
}

type disableCommand struct {
	dataFlags
	Name string `arg:""`
}

func (c *disableCommand) Run(ctx context.Context) error {
	return c.editAccounts(ctx, func(people *identity.Service) error { return people.Disable(c.Name) })
}

type userListCommand struct {
	dataFlags
	At string `placeholder:"DATE" help:"Show the accounts as the log had them at this time, or at the end of this day in UTC."`
}

func (c *userListCommand) Run(ctx context.Context) error {
	at, err := identity.ParseMoment(c.At)
	if err != nil {
		return err
	}
	return c.withStore(ctx, func(s *store.Store) error {
		roster, err := identity.New(s).Roster(ctx, at)
		for _, a := range roster.Accounts {
			status := a.Status(roster.At)
			if _, locked := roster.Locks[a.User]; locked && !a.Disabled && !a.Suspended {
				status = "locked"
			}
			show("%-20s %-12s %-24s %s", a.User, status, a.Name, service.Describe(a.InForce(roster.At)))
		}
		return err
	})
}
