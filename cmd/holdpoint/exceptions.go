package main

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

type exceptionsCommand struct {
	sourceFlags
	ID *string `arg:"" optional:"" help:"One exception to show in full, by its id or enough of its start."`

	All     bool    `help:"List the closed ones too."`
	Cause   *string `enum:"@causes" placeholder:"CAUSE" help:"Only this cause, such as server_denial or missing_tool."`
	Owner   string  `placeholder:"USER" help:"Only those that this person owns."`
	Session string  `placeholder:"ID" help:"Only this session."`
	pagingFlags
}

func (c *exceptionsCommand) filtered() bool {
	return c.Cause != nil || c.Owner != "" || c.Session != ""
}

func (c *exceptionsCommand) Run(ctx context.Context, line *kong.Context) error {
	if c.ID != nil && c.filtered() {
		return usageError{errors.New("give an exception's id or filters, not both")}
	}
	return c.withAPI(ctx, line, func(server *client.Client) error {
		if c.ID != nil {
			return c.showOne(ctx, server)
		}
		return c.list(ctx, server)
	})
}

func (c *exceptionsCommand) list(ctx context.Context, server *client.Client) error {
	session, err := findSession(ctx, server, c.Session)
	if err != nil {
		return err
	}
	if err := checkUser(ctx, server, c.Owner); err != nil {
		return err
	}
	l := listing[*call.Exception]{
		path: "/exceptions", query: url.Values{"open": {strconv.FormatBool(!c.All)}, "owner": {c.Owner}, "session_id": {session}},
		headings: []string{"EXCEPTION", "CAUSE", "STATE", "OPENED"}, row: exceptionRow, none: "No open exceptions.",
	}
	if c.Cause != nil {
		l.query.Set("cause", *c.Cause)
	}
	if c.filtered() || c.All {
		l.none = "No exceptions match."
	}
	return l.print(ctx, server, c.pagingFlags)
}

func exceptionRow(x *call.Exception) row {
	return row{
		cells:   []string{x.ID, x.Cause.Label(), x.State(time.Now()), prose.UTC(x.Opened.Time)},
		details: []string{brief(x.Summary), repeats(x), labelled("owner", x.Owner), labelled("due", dueDate(x)), "session " + x.Session},
	}
}

func repeats(x *call.Exception) string {
	if x.Count < 2 {
		return ""
	}
	return prose.Count(x.Count, "time")
}

func dueDate(x *call.Exception) string {
	if x.Due.IsZero() {
		return ""
	}
	return prose.UTC(x.Due)
}

func (c *exceptionsCommand) showOne(ctx context.Context, server *client.Client) error {
	found, err := findID(ctx, server, "exception", *c.ID, "")
	if err != nil {
		return err
	}
	x, err := client.Get[api.ExceptionWithPayloads](ctx, server, client.Path("exceptions", found.ID), nil)
	if err != nil {
		return err
	}
	if c.asJSON() {
		return showJSON(visible.JSON(x))
	}
	showFact("Exception", x.ID)
	showFact("Cause", x.Cause.Label()+". "+x.Cause.Meaning())
	showFact("Summary", x.Summary)
	showFact("State", x.State(time.Now()))
	showFact("Opened", prose.UTC(x.Opened.Time))
	showFact("Happened", repeats(&x.Exception))
	showFact("Owner", x.Owner)
	showFact("Due", dueDate(&x.Exception))
	showFact("Session", x.Session)
	showFact("Calls", strings.Join(x.Calls, " "))
	for _, s := range x.Dispositions {
		showFact("Signed", s.String()+" Reason: "+visible.Joined(s.Reason))
	}
	if x.Open() {
		showFact("What to do", x.Cause.Advice())
	}
	return nil
}
