package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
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
	if only := signedInTo(); f.URL == "" && only != "" {
		f.URL = only
		say("Using the server %s, where you signed in.", only)
	}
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

// signedInTo returns the server that is meant where none is named: the only one with a saved sign-in. It is
// empty if there is no such server. A token goes only to a server that is named.
func signedInTo() string {
	servers := client.SignedInTo()
	token, _ := givenToken() // asReader reports a fault
	if len(servers) != 1 || token != "" {
		return ""
	}
	return servers[0]
}

func givenToken() (string, error) {
	token, err := secret.FromEnv("HOLDPOINT_TOKEN")
	return strings.TrimSpace(token), err
}

// asReader is asPerson, unless HOLDPOINT_TOKEN holds a token.
func (f urlFlag) asReader() (*client.Client, error) {
	token, err := givenToken()
	if err != nil {
		return nil, err
	}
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

// namesEmptyURL reports a slip such as --url "$UNSET", after which a command would choose a server by itself.
func namesEmptyURL(line *kong.Context) bool {
	isEmptyURL := func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == "url" && p.Flag.Target.IsZero() }
	return slices.ContainsFunc(line.Path, isEmptyURL)
}

// namesStore reports whether the command line asks for the store and not for the API.
func namesStore(line *kong.Context) (bool, error) {
	named := onCommandLine(line, "data", "database")
	if named && onCommandLine(line, "url") {
		return false, usageError{errors.New("name a server with --url or a store with --data, not both")}
	}
	return named, nil
}

// warnOfTrouble says what keeps the service from working as usual.
func warnOfTrouble(s *api.Status) {
	for _, w := range s.Warnings {
		say("warning: %s %s", w.Title, visible.Line(w.Text))
	}
	for _, stop := range s.Stops {
		say("warning: an emergency stop covers %s, by %s since %s: %s",
			stop.Scope(), stop.By, prose.UTC(stop.Time), visible.Line(visible.Joined(stop.Reason)))
	}
	if running := stillRunningWords(s); running != "" {
		say("warning: %s", visible.Line(running))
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
