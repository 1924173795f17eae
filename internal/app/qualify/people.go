package qualify

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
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
	executor  = "worker"   // a program
	portal    = "portal"   // an application, at the proxy
	connector = "platform" // its token at the gateway
)

var accounts = map[string]struct{ name, role string }{
	qa:        {"QA reviewer", "qa"},
	secondQA:  {"Second QA reviewer", "qa"},
	owner:     {"Process owner", "process-owner"},
	requester: {"Requester", "qa"},
	auditor:   {"Auditor", service.Auditor},
	admin:     {"Administrator", service.Admin},
}

// programs has the role of each token.
var programs = map[string]string{executor: service.Executor, portal: service.Application, connector: service.Connector}

// as returns a user's client of the API.
func (s *site) as(user string) *client.Client { return s.client(s.signIn(user)) }

func (s *site) client(secret string) *client.Client {
	c := must(client.New(s.url))
	c.Secret = secret
	return c
}

// signIn returns a user's secret for the API. It adds the account and signs in, if that has not been done.
func (s *site) signIn(user string) (secret string) {
	if s.signIns[user] != "" {
		return s.signIns[user]
	}
	if role := programs[user]; role != "" {
		s.signIns[user] = must(s.people.AddToken(user, role))
		return s.signIns[user]
	}
	if s.state().Accounts[user] == nil {
		link := must(s.people.Invite(user, accounts[user].name, []string{accounts[user].role}))
		check(s.people.Accept(s.ctx, link, s.password))
	}
	s.signIns[user] = must(s.client("").SignIn(s.ctx, user, s.password)).Secret
	return s.signIns[user]
}

// post sends a request to the API as a user.
func (s *site) post(user, path string, in, out any) error {
	return s.as(user).Do(s.ctx, http.MethodPost, path, in, out)
}

func (s *site) stopEverything(user string) {
	check(s.post(user, "/stops", api.NewStop{Everything: true, Reason: "A drill."}, nil))
}

// claim has the worker ask to run a custom call.
func (b *bench) claim(id string) string { return b.claimIn(b.sim.Truth(id).Session, id) }

func (s *site) claimIn(session, id string) string {
	var x api.Execution
	err := s.post(executor, "/executions", protocol.Claim{Session: session, Call: id}, &x)
	if status := client.StatusOf(err); status != 0 {
		return fmt.Sprintf("Claim: refused with HTTP %d.", status)
	}
	check(err)
	if x.InputText != "" {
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
		request.AddCookie(&http.Cookie{Name: "holdpoint_signin", Value: b.signIn(user)})
	}
	return fetch(request)
}

const reason = "Checked against the door log."

// decisionDraft returns the draft of a decision, as made by someone who has just read the call.
func (b *bench) decisionDraft(id, decision string) api.Draft { return draftOn(b.call(id), decision) }

func draftOn(c *call.Call, decision string) api.Draft {
	subject := evidence.Subject{Session: c.Session, Call: c.ID, InputDigest: c.InputDigest, RecordVersion: c.SeenVersion()}
	if c.Verdict != nil {
		subject.Entry = c.Verdict.Seq
	}
	return api.Draft{Act: evidence.ActDecide, Subject: subject, Decision: decision, Reason: reason}
}

func (b *bench) approve(user, id string) string {
	return b.sign(user, b.decisionDraft(id, evidence.Allow))
}

func (b *bench) deny(user, id string) string { return b.sign(user, b.decisionDraft(id, evidence.Deny)) }

// subject asks the API what a user would be signing.
func (b *bench) subject(user string, query url.Values) evidence.Subject {
	return must(client.Get[api.Authority](b.ctx, b.as(user), "/authority", query)).Subject
}

// sign prepares and signs a draft, and says what the server made of that.
func (s *site) sign(user string, draft api.Draft) string {
	statement, err := s.prepare(user, draft)
	if err != nil {
		return reply("Prepared.", err)
	}
	return s.signStatement(user, statement)
}

// signAct is sign for a draft that lacks its subject. The query names the subject to the API.
func (b *bench) signAct(user string, draft api.Draft, query url.Values) string {
	query.Set("act", string(draft.Act))
	draft.Subject = b.subject(user, query)
	return b.sign(user, draft)
}

// signDocument signs what was frozen in an entry.
func (b *bench) signDocument(user string, act evidence.Act, entry int64, decision string) string {
	subject := evidence.Subject{Entry: entry, Document: must(b.store.Entry(b.ctx, entry)).Key}
	return b.sign(user, api.Draft{Act: act, Subject: subject, Decision: decision, Reason: reason})
}

func (s *site) prepare(user string, draft api.Draft) (statement string, err error) {
	var p api.Prepared
	err = s.post(user, "/statements", draft, &p)
	return p.Encoded, err
}

// prepareApproval returns the statement by which a user would approve a call.
func (b *bench) prepareApproval(user, id string) string {
	return must(b.prepare(user, b.decisionDraft(id, evidence.Allow)))
}

// signStatement signs a prepared statement, and says what the server made of that.
func (s *site) signStatement(user, statement string) string {
	return reply("Signed.", s.submit(user, statement, s.password))
}

func (s *site) submit(user, statement, password string) error {
	return s.post(user, "/signatures", api.Signing{Encoded: statement, User: user, Password: password}, nil)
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

// signRelease has a user sign the release of the earliest stop.
func (s *site) signRelease(user string) string {
	subject := evidence.Subject{Entry: s.state().Stops[0].Entry}
	draft := api.Draft{Act: evidence.ActRelease, Subject: subject, Decision: evidence.Release, Reason: "The cause is known."}
	return s.sign(user, draft)
}

// fetch makes a request, and follows no redirect.
func fetch(request *http.Request) (status int, body string) {
	response, err := http.DefaultTransport.RoundTrip(request)
	check(err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}
