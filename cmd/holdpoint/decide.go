package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// decideFlags are what approve and deny share.
type decideFlags struct {
	urlFlag
	callArgument
	roleFlag
}

type approveCommand struct{ decideFlags }

func (c *approveCommand) Run(ctx context.Context) error { return c.decide(ctx, evidence.Allow, "") }

type denyCommand struct {
	decideFlags
	Message string `placeholder:"TEXT" help:"What the agent is told. Your reason stays in the evidence."`
}

func (c *denyCommand) Run(ctx context.Context) error { return c.decide(ctx, evidence.Deny, c.Message) }

func (f decideFlags) decide(ctx context.Context, decision, message string) error {
	server, err := f.asPerson()
	if err != nil {
		return err
	}
	if _, err := readStatus(ctx, server); err != nil {
		return err
	}
	d, err := f.fetch(ctx, server)
	if err != nil {
		return err
	}
	path := client.Path("calls", d.SessionID, d.ID)
	leadUp, err := client.Get[api.LeadUp](ctx, server, path+"/lead-up", nil)
	if err != nil {
		return err
	}
	// The subject is made from what is shown, so the gate refuses it if the call is any other.
	subject := evidence.Subject{Session: d.SessionID, Call: d.ID, InputDigest: wire.Digest(d.Input.Bytes())}
	if d.Verdict != nil {
		subject.Entry = d.Verdict.Seq
	}
	if d.Record != nil && d.Record.Before.Source == dossier.Fetched {
		subject.RecordVersion = d.Record.Before.Text
	}
	draft := api.Draft{Act: evidence.ActDecide, Subject: subject, Decision: decision, Role: f.Role, Message: message}
	err = sign(ctx, server, draft, url.Values{"session_id": {d.SessionID}, "call_id": {d.ID}}, func() {
		presentCall(d, leadUp.Request)
		fact("Console", server.URL+path)
		fact("Agent told", message)
	})
	if err != nil {
		return err
	}
	d, err = client.Get[*dossier.Dossier](ctx, server, path, nil)
	if err != nil {
		return errors.Join(errors.New("the signature is recorded, but the call could not be read again"), err)
	}
	show("%s", afterSigning(d))
	return nil
}

// afterSigning says what became of a call that has just been signed.
func afterSigning(d *dossier.Dossier) string {
	switch {
	case d.Decision != nil:
		return fmt.Sprintf("The call is decided: %s. To see what follows: holdpoint follow %s", d.Decision.Result, d.SessionID)
	case len(d.Needed) > 0:
		return "The call still needs " + verdict.Describe(d.Needed) + "."
	}
	return "The call no longer waits. Its outcome is " + string(d.Outcome) + "."
}
