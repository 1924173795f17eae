package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

type userCommand struct {
	Add       userAddCommand       `cmd:"" help:"Create an account, and print the one-time link with which its holder sets a password."`
	Grant     userGrantCommand     `cmd:"" help:"Give an account a role, or change the terms on which it has one."`
	Revoke    userRevokeCommand    `cmd:"" help:"Take one grant of a role away."`
	Rename    userRenameCommand    `cmd:"" help:"Change a person's full name, job title or e-mail address."`
	Unlock    userUnlockCommand    `cmd:"" help:"Lift the lock that follows failed attempts."`
	Reset     userResetCommand     `cmd:"" help:"Void a password and all passkeys, lift any lock, and print a new one-time link."`
	Link      userLinkCommand      `cmd:"" name:"passkey-link" help:"Print a link with which a provider's user adds a passkey."`
	Suspend   userSuspendCommand   `cmd:"" help:"End a person's sign-ins, signing and mail until they are reinstated."`
	Reinstate userReinstateCommand `cmd:"" help:"End a suspension."`
	Disable   disableCommand       `cmd:"" help:"End a person's access. The account stays on record."`
	List      userListCommand      `cmd:"" help:"List the accounts and their roles, now or in the past."`

	SecondFactor userSecondFactorCommand `cmd:"" help:"Require a passkey after the password at every local sign-in, or end that."`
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

// changeFlags belong to every command that changes an account.
type changeFlags struct {
	dataFlags
	Reason string `placeholder:"TEXT" help:"Why, for the log. Without it, the log says that no reason was given."`
}

// people has the host's authority over the accounts.
func (f changeFlags) people(s *store.Store) *identity.Service {
	return identity.New(s).Because(f.Reason)
}

func (f changeFlags) editAccounts(ctx context.Context, edit func(*identity.Service) error) error {
	return f.withStore(ctx, func(s *store.Store) error { return edit(f.people(s)) })
}

// warnOfUnknown only warns, since an account may well be made before the policy that names its role is loaded.
func warnOfUnknown(ctx context.Context, s *store.Store, grants []service.RoleGrant) {
	p, err := policies.Present(ctx, s.Reader)
	if err != nil {
		say("Warning: the grant could not be checked against the policy in force: %v", err)
		return
	}
	for _, g := range grants {
		if unknown := authority.Unknown(p, g); unknown != "" {
			say("Warning: the grant was made, but %s.", unknown)
		}
	}
}

type userAddCommand struct {
	changeFlags
	User  string   `arg:"" help:"The name to sign in with."`
	Name  string   `placeholder:"NAME" help:"The person's full name, as signatures show it. The default is the user name."`
	Title string   `placeholder:"TEXT" help:"The person's job title, which signatures show too."`
	Email string   `placeholder:"ADDRESS" help:"Where notices reach the person."`
	Role  []string `default:"reviewer" placeholder:"ROLE" help:"@user_role"`
	termFlags
}

func (c *userAddCommand) Run(ctx context.Context) error {
	grants, err := c.grants(c.Role)
	if err != nil {
		return err
	}
	account := service.Account{User: c.User, Name: cmp.Or(c.Name, c.User), JobTitle: c.Title, Email: c.Email, Grants: grants}
	return c.withStoreOrNew(ctx, func(s *store.Store) error {
		if err := printLink(ctx, s, console.InvitePath, func() (string, error) { return c.people(s).Add(account) }); err != nil {
			return err
		}
		warnOfUnknown(ctx, s, grants)
		return nil
	})
}

type userGrantCommand struct {
	changeFlags
	User string   `arg:""`
	Role []string `required:"" placeholder:"ROLE" help:"The role to give."`
	termFlags
}

func (c *userGrantCommand) Run(ctx context.Context) error {
	grants, err := c.grants(c.Role)
	if err != nil {
		return err
	}
	return c.withStore(ctx, func(s *store.Store) error {
		if err := c.people(s).Grant(c.User, grants...); err != nil {
			return err
		}
		warnOfUnknown(ctx, s, grants)
		return nil
	})
}

type userRevokeCommand struct {
	changeFlags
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
		if err := c.people(s).Revoke(c.User, c.Role, c.Workflow); err != nil {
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
	changeFlags
	User string `arg:""`
}

func (c *userSuspendCommand) Run(ctx context.Context) error {
	return c.editAccounts(ctx, func(people *identity.Service) error { return people.Suspend(c.User) })
}

type userReinstateCommand struct {
	changeFlags
	User string `arg:""`
}

func (c *userReinstateCommand) Run(ctx context.Context) error {
	return c.editAccounts(ctx, func(people *identity.Service) error { return people.Reinstate(c.User) })
}

type userRenameCommand struct {
	changeFlags
	User  string  `arg:""`
	Name  string  `placeholder:"NAME" help:"The full name for signatures from now on."`
	Title *string `placeholder:"TEXT" help:"The job title for signatures from now on. An empty one removes it."`
	Email string  `placeholder:"ADDRESS" help:"Where notices reach the person from now on."`
}

func (c *userRenameCommand) Run(ctx context.Context) error {
	renames := c.Name != "" || c.Email != ""
	if !renames && c.Title == nil {
		return errors.New("give --name, --title or --email")
	}
	return c.editAccounts(ctx, func(people *identity.Service) (err error) {
		if renames {
			err = people.Rename(c.User, c.Name, c.Email)
		}
		if err == nil && c.Title != nil {
			err = people.Retitle(c.User, *c.Title)
		}
		return err
	})
}

type userUnlockCommand struct {
	changeFlags
	User string `arg:""`
}

func (c *userUnlockCommand) Run(ctx context.Context) error {
	return c.editAccounts(ctx, func(people *identity.Service) error { return people.Unlock(c.User) })
}

type userResetCommand struct {
	changeFlags
	User string `arg:""`
}

func (c *userResetCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		return printLink(ctx, s, console.InvitePath, func() (string, error) { return c.people(s).Reinvite(c.User) })
	})
}

type userLinkCommand struct {
	changeFlags
	User string `arg:""`
}

func (c *userLinkCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		return printLink(ctx, s, console.PasskeyPath, func() (string, error) { return c.people(s).AllowPasskey(c.User) })
	})
}

// consoleURL is where the console was last served or, before that, where serve would put it.
func consoleURL(ctx context.Context, s *store.Store) (string, error) {
	url, err := server.LastURL(ctx, s)
	if !errors.Is(err, store.ErrNotFound) {
		return url, err
	}
	url, err = server.Address{PublicURL: os.Getenv("HOLDPOINT_PUBLIC_URL")}.Origin()
	if err != nil {
		return "", fmt.Errorf("HOLDPOINT_PUBLIC_URL: %w", err)
	}
	return cmp.Or(url, defaultURL), nil
}

func printLink(ctx context.Context, s *store.Store, path func(string) string, invite func() (token string, err error)) error {
	url, err := consoleURL(ctx, s)
	if err != nil {
		return err
	}
	token, err := invite()
	if err != nil {
		return err
	}
	say("Give this link to the person alone. It works once, while holdpoint serve runs.")
	show("%s%s", url, path(token))
	return nil
}

type disableCommand struct {
	changeFlags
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
