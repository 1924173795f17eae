package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type queueCommand struct {
	urlFlag
	Owner  string `placeholder:"USER" help:"Only the calls that this person owns."`
	Format string `enum:"text,json" default:"text" help:"Either text or json."`
}

func (c *queueCommand) Run(ctx context.Context) error {
	server, err := c.asReader()
	if err != nil {
		return err
	}
	status, err := readStatus(ctx, server)
	if err != nil {
		return err
	}
	calls, err := client.All[dossier.Summary](ctx, server, "/queue", url.Values{"owner": {c.Owner}})
	if err != nil {
		return err
	}
	if c.Format == "json" {
		if status.Ungoverned > 0 {
			say("warning: %s", ungovernedWords(status.Ungoverned))
		}
		return showJSON(visible.JSON(calls))
	}
	if len(calls) == 0 && status.Ungoverned == 0 {
		show("No call waits.")
		return nil
	}
	if len(calls) > 0 {
		if err := showQueue(calls, status.Time); err != nil {
			return err
		}
	}
	if status.Ungoverned == 0 {
		return nil
	}
	return showUngoverned(ctx, server)
}

func ungovernedWords(calls int) string {
	return prose.Count(calls, "call") + " waiting outside every workflow, which Holdpoint does not answer"
}

func showUngoverned(ctx context.Context, server *client.Client) error {
	calls, err := client.All[dossier.Summary](ctx, server, "/queue", url.Values{"ungoverned": {"true"}})
	if err != nil {
		return err
	}
	show("%s:", ungovernedWords(len(calls)))
	for _, s := range calls {
		show("  %s  %s  %s", visible.Line(s.ID), visible.Line(s.Tool), visible.Line(s.SessionID))
	}
	return nil
}

func showQueue(calls []dossier.Summary, now time.Time) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CALL\tTOOL\tNEEDS\tDEADLINE\tOWNER\tSESSION")
	for _, s := range calls {
		if s.MayHaveRun {
			s.Tool += " (may already have run)"
		}
		cells := []string{s.ID, s.Tool, verdict.Describe(s.Needed), deadline(s, now), s.Owner, s.SessionID}
		for i, cell := range cells {
			cells[i] = visible.Line(cmp.Or(cell, "-"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// deadline says when a waiting call is due or expires. It is empty if the call has no deadline.
func deadline(s dossier.Summary, now time.Time) string {
	in := func(t time.Time) string {
		return strings.TrimSuffix(max(t.Sub(now), time.Minute).Round(time.Minute).String(), "0s")
	}
	overdue := !s.Overdue.IsZero() && !now.Before(s.Overdue)
	dueFirst := !s.Overdue.IsZero() && (s.Expires.IsZero() || s.Overdue.Before(s.Expires))
	switch {
	case overdue && s.Expires.IsZero():
		return "overdue"
	case overdue:
		return "overdue, expires in " + in(s.Expires)
	case dueFirst:
		return "due in " + in(s.Overdue)
	case !s.Expires.IsZero():
		return "expires in " + in(s.Expires)
	}
	return ""
}
