package main

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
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
	wanted.Session, err = stoppedSession(status.Stops, wanted.Session)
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

// stoppedSession returns the whole id of the stopped session that typed is the start of. If there is none, it returns typed.
func stoppedSession(stops []service.Stop, typed string) (string, error) {
	var found api.Matches
	prefix := prefixOf(typed)
	for _, stop := range stops {
		match := store.WholeID{ID: stop.Session, Session: stop.Session}
		if prefix != "" && strings.HasPrefix(stop.Session, prefix) && !slices.Contains(found.Items, match) {
			found.Items = append(found.Items, match)
		}
	}
	if len(found.Items) == 0 {
		return typed, nil
	}
	only, err := onlyMatch(found, "stopped session", typed)
	return only.ID, err
}
