package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/store"
)

// sourceFlags belong to the commands that read a server or a store. They take the first of:
//
//  1. what a flag names,
//  2. the server in HOLDPOINT_URL,
//  3. the store that is here,
//  4. the one server that the user is signed in to.
//
// The commands that give evidence run from cron on a server's host, so they put 3 before 2.
type sourceFlags struct {
	dataFlags
	urlFlag
}

// These are what a command does with a server, and with a store.
type (
	useServer = func(*client.Client) error
	useStore  = func(*store.Store) error
)

// fromSource calls one of the two functions, and says which.
func (f sourceFlags) fromSource(ctx context.Context, line *kong.Context, server useServer, local useStore) error {
	if f.URL != "" && !onCommandLine(line, "data", "database") {
		return f.onServer(server)
	}
	return f.evidenceFrom(ctx, line, server, local)
}

// evidenceFrom is fromSource that keeps to a store that is here, unless --url is given.
func (f sourceFlags) evidenceFrom(ctx context.Context, line *kong.Context, server useServer, local useStore) error {
	direct, err := namesStore(line)
	switch {
	case err != nil:
		return err
	case onCommandLine(line, "url"):
		return f.onServer(server)
	}
	inVariable := f.URL != "" && !direct
	err = f.withEvidence(ctx, func(s *store.Store) error {
		say("Reading the store in %s (%s).", f.Data, s.Place())
		if inVariable {
			say("To read the server in HOLDPOINT_URL instead, give --url.")
		}
		return local(s)
	})
	bySignIn := !direct && f.unnamed() && signedInTo() != ""
	switch {
	case errors.Is(err, store.ErrNoStore) && (inVariable || bySignIn):
		return f.onServer(server)
	case errors.Is(err, errUnserved), errors.Is(err, store.ErrNoStore) && !direct:
		return fmt.Errorf("%w. For the server, give --url", err)
	}
	return err
}

func (f sourceFlags) onServer(use useServer) error {
	server, err := f.asReader()
	if err != nil {
		return err
	}
	if f.URL != "" { // or else it has been said
		say("Reading the server %s.", server.URL)
	}
	return use(server)
}

// withAPI is fromSource for a command that asks a store as it asks a server.
func (f sourceFlags) withAPI(ctx context.Context, line *kong.Context, use useServer) error {
	return f.fromSource(ctx, line, use, func(s *store.Store) error { return use(client.OfStore(s)) })
}
