package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

type reportCommand struct {
	sourceFlags
	periodFlags
	Workflow string `placeholder:"NAME" help:"Report on this workflow's sessions only."`
	At       *int64 `placeholder:"POSITION" help:"The log position of an earlier report, to get its figures again."`
	Format   string `enum:"text,json,csv,html" default:"text" help:"One of text, json, csv and html."`
}

func (c *reportCommand) Run(ctx context.Context, line *kong.Context) error {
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
	return c.evidenceFrom(ctx, line,
		func(server *client.Client) error { return c.fromServer(ctx, server) },
		func(s *store.Store) error {
			r, err := report.For(ctx, s, q)
			if err != nil {
				return err
			}
			c.warnIf(r.Sessions == 0)
			return r.Write(os.Stdout, c.Format)
		})
}

func (c *reportCommand) fromServer(ctx context.Context, server *client.Client) error {
	query := url.Values{"from": {c.From}, "to": {c.To}, "zone": {c.Zone}, "workflow": {c.Workflow}, "format": {c.Format}}
	if c.At != nil {
		query.Set("at", strconv.FormatInt(*c.At, 10))
	}
	response, err := server.Open(ctx, http.MethodGet, "/report/file?"+query.Encode(), nil)
	if client.StatusOf(err) == http.StatusNotFound && c.Workflow != "" {
		return fmt.Errorf("your roles do not reach the workflow %q", c.Workflow)
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	sessions := response.Header.Get(api.SessionsHeader)
	if sessions == "" { // such as the page of a proxy that wants a sign-in
		return fmt.Errorf("the answer from %s is not Holdpoint's", server.URL)
	}
	whole, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Errorf("the report did not arrive whole: %w", err)
	}
	c.warnIf(sessions == "0")
	_, err = os.Stdout.Write(whole)
	return err
}

func (c *reportCommand) warnIf(noSessions bool) {
	if c.Workflow != "" && noSessions {
		say("warning: no session of that period is in the workflow %q", c.Workflow)
	}
}
