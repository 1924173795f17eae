package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/feed"
)

type logCommand struct {
	sourceFlags
	After  feed.Cursor `default:"-1" placeholder:"CURSOR" help:"Your last line's cursor, or an entry's number. The default is the start."`
	Follow bool        `help:"Go on printing entries as they come, also after a restart of the server."`
}

func (c *logCommand) Run(ctx context.Context, line *kong.Context) error {
	return c.fromSource(ctx, line,
		func(server *client.Client) error { return c.print(ctx, feedOf(server)) },
		func(s *store.Store) error { return c.print(ctx, feed.Of(s)) })
}

// pageTimeout is long, since the server reads each entry whole, and results can be large.
const pageTimeout = 10 * time.Minute

func feedOf(server *client.Client) feed.Source {
	return func(ctx context.Context, after feed.Cursor, limit int64, w io.Writer) error {
		ctx, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		answer, err := server.Open(ctx, http.MethodGet, fmt.Sprintf("/log?after=%s&limit=%d", after, limit), nil)
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		_, err = io.Copy(w, answer.Body)
		return err
	}
}

func (c *logCommand) print(ctx context.Context, source feed.Source) error {
	pager := feed.Pager{Source: source, After: c.After}
	next := func() (feed.Page, error) { return pager.Next(ctx) }
	if c.Follow {
		return poll(ctx, next, printPage)
	}
	for {
		page, err := next()
		if err != nil {
			return err
		}
		if _, err := printPage(page); err != nil || page.AtEnd {
			return err
		}
	}
}

func printPage(page feed.Page) (nextPoll, error) {
	_, err := os.Stdout.Write(page.Lines)
	if page.AtEnd {
		return afterAPause, err
	}
	return atOnce, err
}
