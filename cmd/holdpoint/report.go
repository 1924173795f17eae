package main

import (
	"context"
	"os"

	"github.com/holdpoint/holdpoint/internal/report"
	"github.com/holdpoint/holdpoint/internal/store"
)

type reportCommand struct {
	dataFlags
	Format string `enum:"text,json,csv,html" default:"text" help:"One of text, json, csv and html."`
}

func (c *reportCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(s *store.Store) error {
		r, err := report.Of(ctx, s)
		if err != nil {
			return err
		}
		return r.Write(os.Stdout, c.Format)
	})
}
