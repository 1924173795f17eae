package main

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

type releaseCommand struct {
	urlFlag
	scopeFlags
	roleFlag
}

func (c *releaseCommand) Run(ctx context.Context, line *kong.Context) error {
	wanted, err := c.scope(line)
	if err != nil {
		return err
	}
	server, err := c.asPerson()
	if err != nil {
		return err
	}
	status, err := client.Get[api.Status](ctx, server, "/status", nil)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(status.Stops, func(s service.Stop) bool { return s.Scope() == wanted.Scope() })
	switch {
	case len(status.Stops) == 0:
		return errors.New("no stop is in force")
	case i < 0:
		warnOfTrouble(&status)
		return errors.New("no stop is on " + wanted.Scope() + "; name one of these with --workflow or --session")
	}
	stop := status.Stops[i]
	draft := api.Draft{Act: evidence.ActRelease, Subject: evidence.Subject{Entry: stop.Entry}, Decision: evidence.Release, Role: c.Role}
	err = sign(ctx, server, draft, url.Values{"entry": {strconv.FormatInt(stop.Entry, 10)}}, func() {
		fact("Stop on", stop.Scope())
		fact("By", stop.By)
		fact("Since", prose.UTC(stop.Time))
		fact("Why", visible.Joined(stop.Reason))
	})
	if err != nil {
		return err
	}
	show("The stop is released. An interrupted session goes on with its next message.")
	if _, err := readStatus(ctx, server); err != nil { // other stops may remain
		say("warning: %v", err)
	}
	return nil
}
