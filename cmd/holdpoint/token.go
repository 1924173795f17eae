package main

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
)

type tokenCommand struct {
	Add     tokenAddCommand     `cmd:"" help:"Create a token for Authorization: Bearer, and print it. It is shown only this once."`
	Replace tokenReplaceCommand `cmd:"" help:"Print a new secret for a token. The old one works on for a while."`
	Disable disableCommand      `cmd:"" help:"End a token's access."`
	List    tokenListCommand    `cmd:"" help:"List the tokens, with their roles and last use."`
}

type tokenAddCommand struct {
	changeFlags
	Name     string `arg:"" help:"What the token is for."`
	Role     string `required:"" placeholder:"ROLE" help:"@token_role"`
	Workflow string `placeholder:"NAME" help:"@token_workflow"`
	Until    string `placeholder:"DATE" help:"The token's last day in UTC, or the time at which it ends."`
}

func (c *tokenAddCommand) Run(ctx context.Context) error {
	grants, err := termFlags{Workflow: c.Workflow, Until: c.Until}.grants([]string{c.Role})
	if err != nil {
		return err
	}
	return c.withStoreOrNew(ctx, func(s *store.Store) error {
		secret, err := c.people(s).Add(service.Account{User: c.Name, Name: c.Name, Grants: grants, Token: true})
		if err != nil {
			return err
		}
		showSecret(secret)
		warnOfUnknown(ctx, s, grants)
		return nil
	})
}

type tokenReplaceCommand struct {
	changeFlags
	Name    string        `arg:""`
	Overlap period.Length `default:"24h" placeholder:"DURATION" help:"@token_overlap"`
	Until   string        `placeholder:"DATE" help:"The token's new last day in UTC, or its time of ending. An expired token needs it."`
}

func (c *tokenReplaceCommand) Run(ctx context.Context) error {
	until, err := identity.ParseMoment(c.Until)
	if err != nil {
		return err
	}
	return c.withStore(ctx, func(s *store.Store) error {
		secret, oldEnds, err := c.people(s).ReplaceToken(c.Name, time.Duration(c.Overlap), until)
		if err != nil {
			return err
		}
		showSecret(secret)
		if oldEnds.After(s.Now()) {
			say("The old secret works until %s.", prose.UTC(oldEnds))
		} else {
			say("The old secret no longer works.")
		}
		return nil
	})
}

type tokenListCommand struct {
	dataFlags
}

func (c *tokenListCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		tokens, err := identity.New(s).Tokens(ctx)
		if err == nil && len(tokens) == 0 {
			say("There are no tokens. holdpoint token add makes one.")
		}
		for _, t := range tokens {
			show("%-20s %-9s %-34s %s", t.User, tokenStatus(t.Account, s.Now()), lastUse(t.LastUse), service.Describe(t.Grants))
			for _, old := range t.Old {
				show("%-20s %-9s %-34s an old secret, until %s", "", "replaced", lastUse(old.LastUse), prose.UTC(old.Ends))
			}
		}
		return err
	})
}

func tokenStatus(a *service.Account, now time.Time) string {
	switch {
	case len(a.Roles(now)) > 0:
		return "active"
	case !a.Disabled && len(a.Grants) > 0:
		return "expired"
	}
	return a.Status(now)
}

func lastUse(t time.Time) string {
	if t.IsZero() {
		return "never used"
	}
	return "last used " + prose.UTC(t)
}
