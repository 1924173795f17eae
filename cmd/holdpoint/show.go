package main

import (
	"context"
	"fmt"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type showCommand struct {
	dataFlags
	urlFlag
	callArgument
}

// callArgument names one call.
type callArgument struct {
	Call    string `arg:"" help:"The call's id."`
	Session string `placeholder:"ID" help:"The call's session, should two have a call of that id."`
}

func (a callArgument) find(ctx context.Context, r store.Reader) (*call.Call, error) {
	calls, n, err := r.Calls(ctx, store.CallFilter{ID: a.Call, Session: a.Session}, store.Page{Limit: 1})
	if err != nil {
		return nil, err
	}
	if err := a.unique(n); err != nil {
		return nil, err
	}
	return calls[0], nil
}

// unique fails unless a search for the call found just one.
func (a callArgument) unique(found int) error {
	switch {
	case found == 0 || a.Call == "":
		return fmt.Errorf("the store holds no call %q that you can read", a.Call)
	case found > 1:
		return fmt.Errorf("%d sessions have a call %s; name one with --session", found, a.Call)
	}
	return nil
}

func (c *showCommand) Run(ctx context.Context, line *kong.Context) error {
	direct, err := namesStore(line)
	if err != nil {
		return err
	}
	read := c.fromServer
	if direct || c.URL == "" {
		read = c.fromStore
	}
	d, err := read(ctx)
	if err != nil {
		return err
	}
	return showJSON(visible.JSON(d))
}

func (c *showCommand) fromServer(ctx context.Context) (*dossier.Dossier, error) {
	server, err := c.asReader()
	if err != nil {
		return nil, err
	}
	d, err := c.fetch(ctx, server)
	if err != nil {
		return nil, err
	}
	d.Mask() // a server gives the whole input to someone who can sign the call
	return d, nil
}

func (c *showCommand) fromStore(ctx context.Context) (d *dossier.Dossier, err error) {
	err = c.withStore(ctx, func(s *store.Store) error {
		return s.View(ctx, func(r store.Reader) error {
			found, err := c.find(ctx, r)
			if err != nil {
				return err
			}
			d, err = dossier.Of(ctx, r, found.Session, found.ID)
			return err
		})
	})
	return d, err
}
