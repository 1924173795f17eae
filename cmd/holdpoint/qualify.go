package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/qualify"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

type qualifyCommand struct {
	Format  string        `enum:"text,json,html" default:"text" help:"One of text, json and html."`
	Case    []string      `placeholder:"ID" help:"Run only these cases. The report then says that it is partial."`
	Timeout time.Duration `default:"2m" placeholder:"TIME" help:"The longest that one case may take. The default is 2m."`
}

func (c *qualifyCommand) Validate() error {
	if c.Timeout <= 0 {
		return errors.New("--timeout must be more than zero")
	}
	return qualify.Options{Only: c.Case}.Check()
}

func (c *qualifyCommand) Run(ctx context.Context) error {
	r, err := qualify.Run(ctx, qualify.Options{
		Only: c.Case, Patience: c.Timeout,
		Progress: func(done qualify.Case) { say("%-7s %s", done.Result, done.ID) },
	})
	if err != nil {
		return err
	}
	if err := r.Write(os.Stdout, c.Format); err != nil {
		return err
	}
	if r.Result == qualify.Failed {
		return errors.New(prose.Count(len(r.Issues), "case") + " failed")
	}
	return nil
}
