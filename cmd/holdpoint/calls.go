package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

type callsCommand struct {
	sourceFlags
	Search []string `arg:"" optional:"" help:"An id, or the beginnings of words of the tool, input, record, people or request."`

	Class       *string `enum:"@classes" placeholder:"CLASS" help:"Only this class, such as human_allowed or pending."`
	Tool        string  `placeholder:"NAME" help:"Only this tool, by its bare name or as a policy spells it."`
	Record      string  `placeholder:"ID" help:"Only the calls on this record."`
	Application string  `placeholder:"NAME" help:"Only the sessions that this application started."`
	Workflow    string  `placeholder:"NAME" help:"Only this workflow."`
	Session     string  `placeholder:"ID" help:"Only this session."`
	periodFlags
	Signer     string `placeholder:"USER" help:"Only the calls that this person signed."`
	SignedFrom string `placeholder:"WHEN" help:"Like --from, for the time of a signature."`
	SignedTo   string `placeholder:"WHEN" help:"Like --to, for the time of a signature."`
	pagingFlags
}

func (c *callsCommand) Run(ctx context.Context, line *kong.Context) error {
	query, err := c.filters()
	if err != nil {
		return err
	}
	return c.withAPI(ctx, line, func(server *client.Client) error {
		session, err := findSession(ctx, server, c.Session)
		if err != nil {
			return err
		}
		query.Set("session_id", session)
		search, err := wholeIfID(ctx, server, strings.Join(c.Search, " "))
		if err != nil {
			return err
		}
		query.Set("search", search)
		if err := checkUser(ctx, server, c.Signer); err != nil {
			return err
		}
		return listing[dossier.Summary]{
			path: "/calls", query: query, headings: []string{"CALL", "TOOL", "RECORD", "CLASS"}, row: callRow, none: "No call matches.",
		}.print(ctx, server, c.pagingFlags)
	})
}

func (c *callsCommand) filters() (url.Values, error) {
	query := url.Values{
		"tool_name": {c.Tool}, "record": {c.Record}, "application": {c.Application}, "workflow": {c.Workflow}, "signer": {c.Signer},
	}
	if c.Class != nil {
		query.Set("class", *c.Class)
	}
	attempted, err := c.period()
	if err != nil {
		return nil, err
	}
	signed, err := periodFlags{From: c.SignedFrom, To: c.SignedTo, Zone: c.Zone}.period()
	for prefix, p := range map[string]period.Period{"": attempted, "signed_": signed} {
		for name, bound := range map[string]time.Time{"from": p.From, "until": p.Until} {
			if !bound.IsZero() {
				query.Set(prefix+name, bound.UTC().Format(time.RFC3339Nano))
			}
		}
	}
	return query, err
}

// wholeIfID returns the id of the call or the session that a search is the start of, or else the search.
func wholeIfID(ctx context.Context, server *client.Client, search string) (string, error) {
	kind, _, _ := strings.Cut(search, "_")
	of := map[string]string{"sevt": "call", "sesn": "session"}[kind]
	if of == "" {
		return search, nil
	}
	found, err := findID(ctx, server, of, search, "")
	if errors.Is(err, errNoID) || errors.Is(err, errSharedID) {
		return search, nil
	}
	return found.ID, err
}

// checkUser refuses a mistyped user name, since an empty list would say that the person has done nothing.
func checkUser(ctx context.Context, server *client.Client, user string) error {
	if user == "" {
		return nil
	}
	accounts, err := client.All[service.Account](ctx, server, "/accounts", url.Values{})
	if err == nil && !slices.ContainsFunc(accounts, func(a service.Account) bool { return a.User == user }) {
		return fmt.Errorf("no account has the user name %q", user)
	}
	return err
}

func callRow(s dossier.Summary) row {
	return row{
		cells:   []string{s.ID, brief(s.Tool), recordOf(s), s.Class.Label()},
		details: []string{prose.Spaced(s.Outcome), "attempted " + prose.UTC(attemptedAt(s)), "session " + s.SessionID},
	}
}

func recordOf(s dossier.Summary) string {
	if s.Record == nil {
		return ""
	}
	return brief(s.Record.ID)
}

// attemptedAt falls back on when the call was recorded, since its event may have no time.
func attemptedAt(s dossier.Summary) time.Time { return cmp.Or(s.Attempted, s.Recorded) }
