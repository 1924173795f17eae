package qualify

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
)

// The user names.
const (
	qa        = "qa"
	secondQA  = "second-qa"
	owner     = "owner"
	requester = "requester" // starts every session
	auditor   = "auditor"
	admin     = "admin"
	executor  = "worker" // a program
)

var accounts = map[string]struct{ name, role string }{
	qa:        {"QA reviewer", "qa"},
	secondQA:  {"Second QA reviewer", "qa"},
	owner:     {"Process owner", "process-owner"},
	requester: {"Requester", "qa"},
	auditor:   {"Auditor", service.Auditor},
	admin:     {"Administrator", service.Admin},
}

// as returns a user's client of the API. It adds the account and signs in, where that is needed.
func (b *bench) as(user string) *client.Client {
	c := must(client.New(b.url))
	switch {
	case b.signIns[user] != "":
	case user == executor:
		b.signIns[user] = must(b.people.AddToken(user, service.Executor))
	default:
		if must(b.store.Service(b.ctx)).Accounts[user] == nil {
			link := must(b.people.Invite(user, accounts[user].name, []string{accounts[user].role}))
			check(b.people.Accept(b.ctx, link, b.password))
		}
		b.signIns[user] = must(c.SignIn(b.ctx, user, b.password)).Secret
	}
	c.Secret = b.signIns[user]
	return c
}

// claim has the worker ask to run a custom call.
func (b *bench) claim(id string) string {
	var x api.Execution
	err := b.as(executor).Do(b.ctx, http.MethodPost, "/executions", protocol.Claim{Session: b.sim.Truth(id).Session, Call: id}, &x)
	switch status := client.StatusOf(err); {
	case status != 0:
		return fmt.Sprintf("Claim: refused with HTTP %d.", status)
	case must(x, err).InputText != "":
		return fmt.Sprintf("Claim: %s, for the input %s, approved by %s.", x.Status, x.InputText, signers(x.Approvals))
	}
	return "Claim: " + x.Status + "."
}

// get reads from the API as the auditor.
func get[T any](b *bench, path ...string) T {
	return must(client.Get[T](b.ctx, b.as(auditor), client.Path(path...), nil))
}

// rawText is how the API gives bytes as they were received.
type rawText struct {
	Text string `json:"text"`
}

// page returns a page of the console as a user sees it or, for the empty user, as a stranger does.
func (b *bench) page(user, path string) (status int, html string) {
	request := must(http.NewRequestWithContext(b.ctx, http.MethodGet, b.url+path, nil))
	if user != "" {
		request.AddCookie(&http.Cookie{Name: "holdpoint_signin", Value: b.as(user).Secret})
	}
	return fetch(request)
}

const reason = "Checked against the door log."

// deciding is the draft of someone who has just read a call.
func (b *bench) deciding(id, decision string) api.Draft {
	c := b.call(id)
	subject := evidence.Subject{Session: c.Session, Call: c.ID, InputDigest: c.InputDigest, RecordVersion: c.SeenVersion()}
	if c.Verdict != nil {
		subject.Entry = c.Verdict.Seq
	}
	return api.Draft{Act: evidence.ActDecide, Subject: subject, Decision: decision, Reason: reason}
}

func (b *bench) approve(user, id string) string { return b.sign(user, b.deciding(id, evidence.Allow)) }

func (b *bench) deny(user, id string) string { return b.sign(user, b.deciding(id, evidence.Deny)) }

// subject asks the API what a user would be signing.
func (b *bench) subject(user string, query url.Values) evidence.Subject {
	return must(client.Get[api.Authority](b.ctx, b.as(user), "/authority", query)).Subject
}

// sign prepares and signs a draft, and says what the server made of that.
func (b *bench) sign(user string, draft api.Draft) string {
	statement, err := b.prepare(user, draft)
	if err == nil {
		err = b.submit(user, statement, b.password)
	}
	return reply("Signed.", err)
}

// signDocument signs what was frozen in an entry.
func (b *bench) signDocument(user string, act evidence.Act, entry int64, decision string) string {
	subject := evidence.Subject{Entry: entry, Document: must(b.store.Entry(b.ctx, entry)).Key}
	return b.sign(user, api.Draft{Act: act, Subject: subject, Decision: decision, Reason: reason})
}

func (b *bench) prepare(user string, draft api.Draft) (statement string, err error) {
	var p api.Prepared
	err = b.as(user).Do(b.ctx, http.MethodPost, "/statements", draft, &p)
	return p.Encoded, err
}

func (b *bench) submit(user, statement, password string) error {
	return b.as(user).Do(b.ctx, http.MethodPost, "/signatures", api.Signing{Encoded: statement, User: user, Password: password}, nil)
}

// reply puts the server's answer in words, with a space for more to follow. A refusal of the gate's
// is quoted, so that a request which is refused for the wrong reason does not pass.
func reply(done string, err error) string {
	p, refused := errors.AsType[*client.Problem](err)
	switch {
	case !refused:
		check(err)
		return done + " "
	case p.Status == http.StatusConflict:
		return "Refused: “" + p.Detail + "” "
	}
	return fmt.Sprintf("Refused with HTTP %d. ", p.Status)
}
