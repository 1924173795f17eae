package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// errNoID is wrapped by the error for a prefix that no id within the reader's reach has.
var errNoID = errors.New("that you can read")

// errSharedID is wrapped by the error for a whole id that calls of several sessions have.
var errSharedID = errors.New("name one with --session")

// prefixOf drops the dots with which an id was cut short.
func prefixOf(typed string) string { return strings.TrimRight(typed, ".…") }

// findID returns the one call, session or exception whose id is typed, or else begins with it. A call
// can be sought in a session.
func findID(ctx context.Context, server *client.Client, of, typed, session string) (store.WholeID, error) {
	var found api.Matches
	if prefix := prefixOf(typed); prefix != "" {
		var err error
		found, err = client.Get[api.Matches](ctx, server, "/ids", url.Values{"of": {of}, "prefix": {prefix}, "session_id": {session}})
		if err != nil {
			return store.WholeID{}, err
		}
	}
	return onlyMatch(found, of, typed)
}

// onlyMatch refuses a prefix that stands for no id, or for several. A whole id stands for itself, though others begin with it.
func onlyMatch(found api.Matches, of, typed string) (store.WholeID, error) {
	whole := slices.DeleteFunc(slices.Clone(found.Items), func(m store.WholeID) bool { return m.ID != typed })
	switch {
	case len(whole) == 1:
		return whole[0], nil
	case len(whole) > 1:
		return store.WholeID{}, fmt.Errorf("several sessions have a %s %s; %w:%s", of, typed, errSharedID, listMatches(whole))
	case len(found.Items) == 1:
		return found.Items[0], nil
	case len(found.Items) == 0:
		return store.WholeID{}, fmt.Errorf("the store holds no %s %q %w", of, typed, errNoID)
	}
	candidates := listMatches(found.Items)
	if found.More {
		candidates += "\n  and more"
	}
	return store.WholeID{}, fmt.Errorf("more than one %s's id begins with %q; give more of it:%s", of, typed, candidates)
}

func listMatches(matches []store.WholeID) (lines string) {
	for _, m := range matches {
		lines += "\n  " + visible.Line(m.ID)
		if m.Session != m.ID {
			lines += "  in " + visible.Line(m.Session)
		}
	}
	return lines
}

// findSession returns a session's whole id. The empty id, of a flag that was left out, stays empty.
func findSession(ctx context.Context, server *client.Client, typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	found, err := findID(ctx, server, "session", typed, "")
	return found.ID, err
}

// expandSession is findSession for a request that gives its own refusal. It passes on what it cannot find,
// since a person may stop a session that they cannot read.
func expandSession(ctx context.Context, server *client.Client, typed string) (string, error) {
	session, err := findSession(ctx, server, typed)
	if errors.Is(err, errNoID) {
		return typed, nil
	}
	return session, err
}

// callArgument names one call.
type callArgument struct {
	Call    string `arg:"" help:"The call's id, or enough of its start."`
	Session string `placeholder:"ID" help:"The call's session, should two have a call of that id."`
}

// fetch returns the call's dossier.
func (a callArgument) fetch(ctx context.Context, server *client.Client) (*dossier.Dossier, error) {
	session, err := expandSession(ctx, server, a.Session)
	if err != nil {
		return nil, err
	}
	found, err := findID(ctx, server, "call", a.Call, session)
	if err != nil {
		return nil, err
	}
	return client.Get[*dossier.Dossier](ctx, server, client.Path("calls", found.Session, found.ID), nil)
}

// sessionArgument names one session.
type sessionArgument struct {
	Session string `arg:"" help:"The session's id, or enough of its start."`
}
