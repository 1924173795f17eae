package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

const followEvery = 500 * time.Millisecond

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
	var reached, failing bool
	for {
		t, err := client.Get[api.Timeline](ctx, server, client.Path("sessions", session, "timeline"), query)
		status := client.StatusOf(err)
		temporary := status == 0 || status >= http.StatusInternalServerError
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Ctrl-C is the usual way out
		case status == http.StatusNotFound:
			return fmt.Errorf("%s has no session %q", server.URL, session)
		case err != nil && reached && temporary:
			if !failing {
				say("%v; trying again", err)
			}
			failing = true
			clock.Sleep(ctx, followEvery)
			continue
		case err != nil:
			return err
		case len(t.Items) == 0 && t.Ended != "":
			say("The session was %s.", t.Ended)
			return nil
		}
		reached, failing = true, false
		query = url.Values{"from_entry": {strconv.FormatInt(t.Next, 10)}}
		if err := c.print(t.Items); err != nil {
			return err
		}
		if len(t.Items) == 0 {
			clock.Sleep(ctx, followEvery)
		}
	}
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
