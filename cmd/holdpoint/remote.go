package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// urlFlag belongs to every command that works through a server's API.
type urlFlag struct {
	URL string `env:"HOLDPOINT_URL" placeholder:"URL" help:"The console's address. It must be https, unless it is on this machine."`
}

// server returns a client that has no credential yet.
func (f urlFlag) server() (*client.Client, error) {
	if f.URL == "" {
		return nil, usageError{errors.New("name the server with --url or HOLDPOINT_URL")}
	}
	server, err := client.New(f.URL)
	if err != nil {
		return nil, usageError{err}
	}
	return server, nil
}

// asPerson returns a client with the sign-in that login kept.
func (f urlFlag) asPerson() (*client.Client, error) {
	server, err := f.server()
	if err != nil {
		return nil, err
	}
	err = server.LoadSignIn()
	if errors.Is(err, client.ErrSignedOut) {
		return nil, fmt.Errorf("%w; run holdpoint login --url %s\n"+
			"If you sign in through an identity provider, use the console at %[2]s/", err, server.URL)
	}
	return server, err
}

// asReader is asPerson, unless HOLDPOINT_TOKEN holds a token.
func (f urlFlag) asReader() (*client.Client, error) {
	token := strings.TrimSpace(os.Getenv("HOLDPOINT_TOKEN"))
	if token == "" {
		return f.asPerson()
	}
	server, err := f.server()
	if err != nil {
		return nil, err
	}
	server.Secret = token
	return server, nil
}

// onCommandLine reports whether any of these flags is on the command line, as opposed to in a variable.
func onCommandLine(line *kong.Context, flags ...string) bool {
	return slices.ContainsFunc(line.Path, func(p *kong.Path) bool { return p.Flag != nil && slices.Contains(flags, p.Flag.Name) })
}

// namesStore reports whether the command line asks for the store and not for the API.
func namesStore(line *kong.Context) (bool, error) {
	named := onCommandLine(line, "data", "database")
	if named && onCommandLine(line, "url") {
		return false, usageError{errors.New("name a server with --url or a store with --data, not both")}
	}
	return named, nil
}

// fetch returns the call's dossier from a server.
func (a callArgument) fetch(ctx context.Context, server *client.Client) (*dossier.Dossier, error) {
	query := url.Values{"call_id": {a.Call}, "session_id": {a.Session}, "limit": {"1"}}
	found, err := client.Get[api.List[dossier.Summary]](ctx, server, "/calls", query)
	if err != nil {
		return nil, err
	}
	if err := a.unique(found.Total); err != nil {
		return nil, err
	}
	return client.Get[*dossier.Dossier](ctx, server, client.Path("calls", found.Items[0].SessionID, a.Call), nil)
}

// warnOfTrouble says what keeps the service from working as usual.
func warnOfTrouble(s *api.Status) {
	for _, w := range s.Health().Warnings() {
		say("warning: %s %s", w.Title, visible.Line(w.Text))
	}
	for _, stop := range s.Stops {
		say("warning: an emergency stop covers %s, by %s since %s: %s",
			stop.Scope(), stop.By, prose.UTC(stop.Time), visible.Line(visible.Joined(stop.Reason)))
	}
	if n := len(s.StillRunning); n > 0 {
		first := strings.Join(s.StillRunning[:min(n, 10)], " ")
		say("warning: %s under a stop still running, and not yet interrupted: %s", prose.Count(n, "session"), visible.Line(first))
	}
}

// readStatus reads a server's status, and warns of what is amiss.
func readStatus(ctx context.Context, server *client.Client) (api.Status, error) {
	status, err := client.Get[api.Status](ctx, server, "/status", nil)
	if err == nil {
		warnOfTrouble(&status)
	}
	return status, err
}
