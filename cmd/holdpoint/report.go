package main

import (
	"context"
	"errors"
	"os"

	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

type reportCommand struct {
	dataFlags
	periodFlags
	Workflow string `placeholder:"NAME" help:"Report on this workflow's sessions only."`
	At       *int64 `placeholder:"POSITION" help:"The log position of an earlier report, to get its figures again."`
	Format   string `enum:"text,json,csv,html" default:"text" help:"One of text, json, csv and html."`
}

func (c *reportCommand) Run(ctx context.Context) error {
	p, err := c.period()
	if err != nil {
		return err
	}
	q := report.Query{Workflow: c.Workflow, Period: p}
	if c.At != nil {
		if *c.At < 1 {
			return usageError{errors.New("--at must be at least 1")}
		}
		q.At = *c.At
	}
	return c.withEvidence(ctx, func(s *store.Store) error {
		r, err := report.For(ctx, s, q)
		if err != nil {
			return err
		}
		if r.Workflow != "" && r.Sessions == 0 {
			say("warning: no session of that period is in the workflow %q", r.Workflow)
		}
		return r.Write(os.Stdout, c.Format)
	})
}
