package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

type followCommand struct {
	urlFlag
	sessionArgument
	Last   int    `default:"20" placeholder:"N" help:"How many earlier items to begin with. The default is 20."`
	Format string `enum:"text,json" default:"text" help:"Either text, which shortens long items, or json, with each item whole on a line."`
}

func (c *followCommand) Validate() error {
	if c.Last < 1 || c.Last > api.MaxLimit {
		return fmt.Errorf("--last must be from 1 to %d", api.MaxLimit)
	}
	return nil
}

// Run reads only ids and the timeline, which do not count as use of a sign-in.
func (c *followCommand) Run(ctx context.Context) error {
	server, err := c.asReader()
	if err != nil {
		return err
	}
	session, err := expandSession(ctx, server, c.Session)
	if err != nil {
		return err
	}
	query := url.Values{"latest": {"true"}, "limit": {strconv.Itoa(c.Last)}}
	read := func() (api.Timeline, error) {
		return client.Get[api.Timeline](ctx, server, client.Path("sessions", session, "timeline"), query)
	}
	err = poll(ctx, read, func(t api.Timeline) (nextPoll, error) {
		query = url.Values{"from_entry": {strconv.FormatInt(t.Next, 10)}}
		switch {
		case len(t.Items) > 0:
			return atOnce, c.print(t.Items)
		case t.Ended != "":
			say("The session was %s.", t.Ended)
			return never, nil
		}
		return afterAPause, nil
	})
	if client.StatusOf(err) == http.StatusNotFound {
		return fmt.Errorf("%s has no session %q", server.URL, session)
	}
	return err
}

func (c *followCommand) print(items []timeline.Item) error {
	for _, item := range items {
		if c.Format == "json" {
			if err := showJSON(visible.JSONLine(item)); err != nil {
				return err
			}
			continue
		}
		text := shorten(item.Text)
		if s := item.Signature; s != nil {
			text = s.String() + "\nReason: " + s.Reason
		}
		head := strings.Join(strings.Fields(fmt.Sprint(item.Kind, " ", item.Tool, " ", item.Call)), " ")
		show("%s  %s: %s\n%s", prose.UTC(item.Time), visible.Line(item.Who), head, quoted(text))
	}
	return nil
}
