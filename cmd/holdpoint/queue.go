package main

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type queueCommand struct {
	urlFlag
	Owner string `placeholder:"USER" help:"Only the calls that this person owns."`
	formatFlag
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
	if c.asJSON() {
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
	return showUngoverned(ctx, server, status.Time)
}

func ungovernedWords(calls int) string {
	return prose.Count(calls, "call") + " waiting outside every workflow, which Holdpoint does not answer"
}

func showUngoverned(ctx context.Context, server *client.Client, now time.Time) error {
	calls, err := client.All[dossier.Summary](ctx, server, "/queue", url.Values{"ungoverned": {"true"}})
	if err != nil {
		return err
	}
	show("%s:", ungovernedWords(len(calls)))
	return showQueue(calls, now)
}

func showQueue(calls []dossier.Summary, now time.Time) error {
	return showTable([]string{"CALL", "TOOL", "RECORD", "AGE"}, calls, func(s dossier.Summary) row {
		tool := brief(s.Tool)
		if s.MayHaveRun {
			tool += " (may already have run)"
		}
		return row{
			cells: []string{s.ID, tool, recordOf(s), prose.Duration(max(now.Sub(attemptedAt(s)), 0))},
			details: []string{
				labelled("needs", verdict.Describe(s.Needed)), deadline(s, now), labelled("owner", s.Owner), "session " + s.SessionID,
			},
		}
	})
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
