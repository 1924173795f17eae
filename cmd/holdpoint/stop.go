package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// scopeFlags say what an emergency stop covers.
type scopeFlags struct {
	Workflow string `xor:"scope" placeholder:"NAME" help:"Only this workflow."`
	Session  string `xor:"scope" placeholder:"ID" help:"Only this session."`
}

// scope refuses an empty name, so that an unset shell variable does not come to mean everything.
func (f scopeFlags) scope(line *kong.Context) (service.Stop, error) {
	if f == (scopeFlags{}) && onCommandLine(line, "workflow", "session") {
		return service.Stop{}, usageError{errors.New("the workflow or the session is empty")}
	}
	return service.Stop{Workflow: f.Workflow, Session: f.Session}, nil
}

type stopCommand struct {
	urlFlag
	scopeFlags
	Reason   string `placeholder:"TEXT" help:"Why, for the evidence. It is asked for if you leave it out."`
	Data     string `placeholder:"DIR" help:"Write the stop straight to this data folder, as the host and with no sign-in."`
	Database string `env:"HOLDPOINT_DATABASE" placeholder:"URL" help:"With --data, the store's postgres:// URL if it has one."`
}

func (c *stopCommand) Run(ctx context.Context, line *kong.Context) error {
	stop, err := c.scope(line)
	if err != nil {
		return err
	}
	direct, err := namesStore(line)
	if err != nil {
		return err
	}
	switch {
	case !direct && c.URL == "" && signedInTo() != "": // a stop on a server that was only guessed could pass for safety
		return usageError{fmt.Errorf("a stop needs its server named. You are signed in to one: add --url %s", signedInTo())}
	case direct && c.Data == "", !direct && c.URL == "":
		return usageError{errors.New("name the server with --url or HOLDPOINT_URL, or its data folder with --data")}
	case direct:
		return c.onStore(ctx, stop)
	}
	if err := c.throughAPI(ctx, stop); err != nil {
		return fmt.Errorf("%w\nThe stop is not known to be in force. "+
			"On the server's host, holdpoint stop --data DIR needs no sign-in and no console", err)
	}
	return nil
}

func (c *stopCommand) reason(ctx context.Context, stop service.Stop) (string, error) {
	if c.Reason != "" {
		return c.Reason, nil
	}
	return ask(ctx, "Reason for stopping "+stop.Scope())
}

func (c *stopCommand) throughAPI(ctx context.Context, stop service.Stop) error {
	server, err := c.asPerson()
	if err != nil {
		return err
	}
	stop.Session, err = expandSession(ctx, server, stop.Session)
	if err != nil {
		return err
	}
	stop.Reason, err = c.reason(ctx, stop)
	if err != nil {
		return err
	}
	request := api.NewStop{Session: stop.Session, Workflow: stop.Workflow, Everything: c.scopeFlags == scopeFlags{}, Reason: stop.Reason}
	if err := server.Do(ctx, http.MethodPost, "/stops", request, nil); err != nil {
		return err
	}
	showStopped(stop)
	if _, err := readStatus(ctx, server); err != nil {
		say("warning: %v", err)
	}
	return nil
}

func (c *stopCommand) onStore(ctx context.Context, stop service.Stop) error {
	// A stop in a store that nobody serves would stop nothing, and say that it had.
	unserved := fmt.Errorf("no server has run on %s, so nothing was stopped; check --data and --database", c.Data)
	if !store.Exists(c.Data) {
		return unserved
	}
	return dataFlags{Data: c.Data, Database: c.Database}.withStore(ctx, func(s *store.Store) error {
		state, err := s.Service(ctx)
		if err != nil {
			return err
		}
		if state.SenderSince.IsZero() {
			return unserved
		}
		stop.Session, err = expandSession(ctx, client.OfStore(s), stop.Session)
		if err != nil {
			return err
		}
		stop.Reason, err = c.reason(ctx, stop)
		if err != nil {
			return err
		}
		stop.By = gate.Host
		if _, err := gate.New(s).Stop(stop); err != nil {
			return err
		}
		showStopped(stop)
		status, err := api.StatusOf(ctx, s.Reader, s.Now())
		if err != nil {
			return err
		}
		warnOfTrouble(status)
		return nil
	})
}

func showStopped(stop service.Stop) {
	show("Stopped %s. Waiting calls are denied, and so is every ask until a signed release.", stop.Scope())
}
