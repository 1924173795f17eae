package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
)

type exportCommand struct {
	sourceFlags
	Out     string  `required:"" placeholder:"FILE.zip" help:"@export_out"`
	Record  *string `placeholder:"ID" help:"Only the calls that are linked to this record."`
	System  string  `placeholder:"NAME" help:"The record's system, if several have that id."`
	Session *string `placeholder:"ID" help:"Only this session."`
	periodFlags

	IncludeSecrets bool `help:"Write the pack even if it holds credentials. The log and the pack then say so."`
}

func (c *exportCommand) query() (q packfile.Query, err error) {
	q.Period, err = c.period()
	if err != nil {
		return q, err
	}
	if c.Record != nil {
		q.Record = &packfile.Record{System: c.System, ID: *c.Record}
	}
	if c.Session != nil {
		q.Session = *c.Session
	}
	byRecord, bySession := c.Record != nil, c.Session != nil
	switch {
	case byRecord && *c.Record == "", bySession && *c.Session == "": // an unset variable must not export everything
		err = usageError{errors.New("--record and --session need an id")}
	case !byRecord && c.System != "":
		err = usageError{errors.New("--system needs --record")}
	case byRecord && bySession, !q.ByPeriod() && q.Period.Bounded():
		err = usageError{errors.New("give one of --record, --session and a period")}
	}
	return q, err
}

// checkNew refuses to replace a file, which may be a pack that was handed over.
func (c *exportCommand) checkNew() error {
	if _, err := os.Lstat(c.Out); err == nil {
		return fmt.Errorf("%s exists, and is not replaced; give another --out, or remove it first", c.Out)
	}
	return nil
}

func (c *exportCommand) Run(ctx context.Context, line *kong.Context) error {
	q, err := c.query()
	if err != nil {
		return err
	}
	if err := c.checkNew(); err != nil {
		return err
	}
	spareMemory(30) // most of the work is on one core
	part, err := createPartFile(c.Out)
	if err != nil {
		return err
	}
	defer part.discard()
	err = c.evidenceFrom(ctx, line,
		func(server *client.Client) error { return c.fromServer(ctx, server, q, part) },
		func(s *store.Store) error { return c.fromStore(ctx, s, q, part) })
	if holdsSecrets(err) {
		return fmt.Errorf("%w\nNo pack was written. Export something narrower, or revoke the credentials and add --include-secrets", err)
	}
	if err != nil {
		return err
	}
	if err := part.close(); err != nil {
		return err
	}
	r, err := pack.Verify(ctx, part.path(), pack.Options{Progress: progress("Verifying the pack")})
	if err != nil {
		return fmt.Errorf("the pack does not verify, so it was not kept; run holdpoint verify on the store: %w", err)
	}
	if err := c.checkNew(); err != nil { // an export can take minutes
		return err
	}
	if err := store.Rename(part.path(), c.Out); err != nil {
		return err
	}
	show("Wrote %s, a pack of %s.", c.Out, visible.Line(r.Query.String()))
	showContents(r)
	showNotes(r)
	return nil
}

func (c *exportCommand) fromStore(ctx context.Context, s *store.Store, q packfile.Query, w io.Writer) (err error) {
	q.Session, err = expandSession(ctx, client.OfStore(s), q.Session)
	if err != nil {
		return err
	}
	q, err = export.Complete(ctx, s.Reader, q)
	if err != nil {
		return err
	}
	return export.Write(ctx, s, w, export.Request{
		Query: q, By: service.Host, IncludeSecrets: c.IncludeSecrets,
		Checking: progress("Checking the store"), Searching: progress("Looking for credentials"), Progress: progress("Exporting"),
	})
}

func (c *exportCommand) fromServer(ctx context.Context, server *client.Client, q packfile.Query, w io.Writer) (err error) {
	request := api.NewPack{From: c.From, To: c.To, Zone: c.Zone, IncludeSecrets: c.IncludeSecrets}
	if q.Record != nil {
		request.Record, request.System = q.Record.ID, q.Record.System
	}
	request.Session, err = expandSession(ctx, server, q.Session)
	if err != nil {
		return err
	}
	slow := time.AfterFunc(3*time.Second, func() { say("The server is making the pack. In a large store that takes minutes.") })
	defer slow.Stop()
	response, err := server.Open(ctx, http.MethodPost, "/packs", request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") != download.PackType {
		return fmt.Errorf("the answer from %s is not Holdpoint's", server.URL)
	}
	if _, err := io.Copy(w, response.Body); err != nil {
		return fmt.Errorf("the download of the pack broke off, so it was not kept: %w", err)
	}
	return nil
}

// holdsSecrets reports whether a store or a server refused a pack for the credentials in it.
func holdsSecrets(err error) bool {
	problem, fromServer := errors.AsType[*client.Problem](err)
	return errors.As(err, new(*export.SecretsError)) || (fromServer && problem.Type == api.HoldsSecrets)
}
