package main

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

type showCommand struct {
	sourceFlags
	callArgument
}

func (c *showCommand) Run(ctx context.Context, line *kong.Context) error {
	return c.withAPI(ctx, line, func(server *client.Client) error {
		d, err := c.fetch(ctx, server)
		if err != nil {
			return err
		}
		d.Mask() // a server gives the whole input to someone who can sign the call
		return showJSON(visible.JSON(d))
	})
}
