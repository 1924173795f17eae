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

func (c *reportCommand) Run(ctx context.Context) (err error) {
	q := report.Query{Workflow: c.Workflow}
	if q.Period, err = c.period(); err != nil {
		return err
	}
	if c.At != nil {
		if q.At = *c.At; q.At < 1 {
			return usageError{errors.New("--at must be at least 1")}
		}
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
