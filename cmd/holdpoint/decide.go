package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/view/authority"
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
	if _, err := statusOf(ctx, server); err != nil {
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
		present(d, leadUp.Request)
		fact("Console", server.URL+path)
		fact("Agent told", message)
	})
	if err != nil {
		return err
	}
	if d, err = client.Get[*dossier.Dossier](ctx, server, path, nil); err != nil {
		return errors.Join(errors.New("the signature is recorded, but the call could not be read again"), err)
	}
	show("%s", standing(d))
	return nil
}

// present shows a call to its signer. Our own words come last, where a long input cannot push
// them off the screen.
func present(d *dossier.Dossier, request *timeline.Item) {
	if request != nil {
		say("The user asked:\n%s\n", quoted(shorten(request.Text)))
	}
	input := d.Input.Bytes()
	text := readable(input)
	size := fmt.Sprintf("%s in %s above", plural(len(input), "byte"), plural(strings.Count(text, "\n")+1, "line"))
	digest := wire.Digest(input)
	if d.Input.Masked {
		say("The input, with its credentials masked:\n%s\n", quoted(text))
		size, digest = "masked above; as received", d.InputDigest
	} else {
		fmt.Fprintf(os.Stderr, "The whole input:\n%s\n\n", visible.UnmaskedText(quoted(text))) // say would mask it
	}
	presentRecord(d.Record)
	fact("Tool", d.Tool)
	fact("Input", size+", SHA-256 "+digest)
	if strings.ContainsFunc(text, visible.Hidden) {
		fact("Take care", "The input has hidden characters, shown as <U+…>.")
	}
	fact("Call", d.ID)
	fact("Agent", cmp.Or(d.Agent.Name, d.Agent.ID, "not known"))
	fact("Session", strings.TrimSpace(d.SessionID+" "+d.Session.Title))
	fact("Started by", d.Session.StartedBy)
	fact("Workflow", d.Workflow)
	if d.Claim != nil {
		fact("Worker", d.Claim.Worker+" has claimed the call, and is granted it once if it is allowed.")
	}
	if v := d.Verdict; v != nil {
		fact("Why", v.Why)
		fact("Rules", strings.Join(v.RuleNames(), ", "))
		for _, doubt := range v.Doubts {
			if !strings.Contains(v.Why, doubt) {
				fact("Doubt", doubt)
			}
		}
		fact("Held", v.Held)
	}
	for _, s := range d.Signatures {
		fact("Signed", s.String()+" Reason: "+s.Reason)
	}
	fact("Needs", authority.DescribeApprovers(d.Needed))
	if !d.Expires.IsZero() {
		fact("Expires", utc(d.Expires))
	}
}

// breakLines starts a new line after each \n in a JSON string. The first pair keeps \\n whole.
var breakLines = strings.NewReplacer(`\\`, `\\`, `\n`, "\\n\n")

// readable lays out an input and drops nothing: a repeated key appears each time, and a number
// keeps its digits. Needless escapes are undone, since they could disguise a word.
func readable(input []byte) string {
	if !utf8.Valid(input) {
		return strconv.Quote(string(input))
	}
	text, err := jsontext.AppendFormat(nil, input, jsontext.AllowDuplicateNames(true), jsontext.WithIndent("  "))
	if err != nil {
		return string(input)
	}
	return breakLines.Replace(string(text))
}

// standing says what became of a call that has just been signed.
func standing(d *dossier.Dossier) string {
	switch {
	case d.Decision != nil:
		return fmt.Sprintf("The call is decided: %s. To see what follows: holdpoint follow %s", d.Decision.Result, d.SessionID)
	case len(d.Needed) > 0:
		return "The call still needs " + authority.DescribeApprovers(d.Needed) + "."
	}
	return "The call no longer waits. Its outcome is " + string(d.Outcome) + "."
}
