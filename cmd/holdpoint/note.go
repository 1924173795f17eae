package main

import (
	"context"
	"net/url"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

type noteCommand struct {
	decideFlags
	As        string `required:"" enum:"no_issues,issues,receipt" placeholder:"NOTE" help:"@note_as"`
	Reference string `placeholder:"TEXT" help:"A record in another system. A receipt needs one."`
}

func (c *noteCommand) Run(ctx context.Context) error {
	server, err := c.asPerson()
	if err != nil {
		return err
	}
	d, err := c.fetch(ctx, server)
	if err != nil {
		return err
	}
	subject := evidence.Subject{Session: d.SessionID, Call: d.ID, InputDigest: wire.Digest(d.Input.Bytes()), Entry: d.NoteEntry}
	if d.Input.Masked {
		subject.InputDigest = d.InputDigest
	}
	draft := api.Draft{Act: evidence.ActNote, Subject: subject, Decision: c.As, Role: c.Role, Reference: c.Reference}
	return sign(ctx, server, draft, url.Values{"session_id": {d.SessionID}, "call_id": {d.ID}}, func() {
		switch {
		case d.Output != nil && d.Output.Masked:
			say("The output, with its credentials masked:\n%s\n", quoted(readable(d.Output.Bytes())))
		case d.Output != nil:
			say("The whole output:\n%s\n", quoted(readable(d.Output.Bytes())))
		}
		presentCall(d, nil)
		fact("Reference", c.Reference)
	})
}
