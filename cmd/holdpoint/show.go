package main

import (
	"context"
	"fmt"
	"os"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/dossier"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/visible"
)

type showCommand struct {
	dataFlags
	callArgument
}

// callArgument names one call.
type callArgument struct {
	Call    string `arg:"" help:"The call's id."`
	Session string `placeholder:"ID" help:"The call's session, should two have a call of that id."`
}

func (a callArgument) find(ctx context.Context, r store.Reader) (*call.Call, error) {
	calls, n, err := r.Calls(ctx, store.CallFilter{ID: a.Call, Session: a.Session}, store.Page{Limit: 1})
	switch {
	case err != nil:
		return nil, err
	case n == 0 || a.Call == "":
		return nil, fmt.Errorf("the store holds no call %q", a.Call)
	case n > 1:
		return nil, fmt.Errorf("%d sessions have a call %s; name one with --session", n, a.Call)
	}
	return calls[0], nil
}

func (c *showCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(s *store.Store) error {
		return s.View(ctx, func(r store.Reader) error {
			found, err := c.find(ctx, r)
			if err != nil {
				return err
			}
			d, err := dossier.Of(ctx, r, found.Session, found.ID)
			if err != nil {
				return err
			}
			text, err := visible.JSON(d)
			if err == nil {
				_, err = os.Stdout.Write(text)
			}
			return err
		})
	})
}
