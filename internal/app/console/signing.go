package console

import (
	"bytes"
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// signingForm is the one form by which every act is signed. The template "signing" shows it.
type signingForm struct {
	authority.Authority
	Act    evidence.Act
	Page   string // where the signer comes back to
	Nonce  string
	Signer *service.Account
	Origin string // where the signer's passkeys work; empty if they have none

	Typed evidence.Statement // empty on a fresh form
	Cause string             // why the last try signed nothing
}

// signerIn returns the visitor as someone who may sign, at the moment that r sees.
func (c *console) signerIn(v *visit, r store.Reader) (authority.Signer, error) {
	state, err := r.Service(v.Context())
	return authority.Signer{Account: v.account, Reader: r, State: state, Now: c.Store.Now()}, err
}

// signing returns the form for what the visitor may sign about one subject. A page may have several.
// r must be the reader from which the page shows that subject.
func (c *console) signing(v *visit, r store.Reader, act evidence.Act, subject evidence.Subject) (signingForm, error) {
	signer, err := c.signerIn(v, r)
	if err != nil {
		return signingForm{}, err
	}
	a, err := signer.For(v.Context(), act, subject)
	if err != nil {
		return signingForm{}, err
	}
	form := signingForm{Authority: a, Act: act, Page: v.URL.RequestURI(), Nonce: rand.Text(), Signer: v.account}
	if len(c.passkeys(v.account)) > 0 {
		form.Origin = c.passkeyOrigin()
	}
	d, ok := v.Context().Value(draftKey{}).(*draft)
	if !ok || d.Act != act {
		return form, nil
	}
	switch {
	case len(a.Choices) == 0 && !d.shown:
		form.Cause = string(a.NoSigning)
	case len(a.Choices) == 0 || !d.about(a.Subject):
		return form, nil
	case d.Subject.Entry != a.Subject.Entry && d.cause != changed:
		form.Cause = d.cause + " " + changed
	default:
		form.Cause = d.cause
	}
	form.Typed, d.shown = d.Statement, true
	return form, nil
}

const changed = "It has changed since you opened it. Read it once more, then sign."

// Denies reports whether the form can deny a call, which is when the agent is told something.
func (f signingForm) Denies() bool {
	return slices.ContainsFunc(f.Choices, func(c authority.Choice) bool { return c.Decision == evidence.Deny })
}

// AsksReference reports whether the form has a field for a record in another system.
func (f signingForm) AsksReference() bool {
	return f.NeedsReference() || authority.Acts[f.Act].AsksReference
}

// NeedsReference reports whether one of the choices cannot do without that field.
func (f signingForm) NeedsReference() bool {
	return slices.ContainsFunc(f.Choices, func(c authority.Choice) bool { return c.NeedsReference })
}

// NeedsRetest reports whether one of the choices must cite a retest.
func (f signingForm) NeedsRetest() bool {
	return slices.ContainsFunc(f.Choices, func(c authority.Choice) bool { return c.NeedsRetest })
}

// Label is a decision as the form offers it.
func (signingForm) Label(decision string) badge { return decisions[decision] }

// Limits holds the longest texts.
func (signingForm) Limits() map[string]int {
	return map[string]int{"reason": gate.MaxReason, "message": gate.MaxMessage, "reference": gate.MaxReference}
}

var decisions = map[string]badge{
	evidence.Allow:   {Label: "Approve", Tone: good},
	evidence.Deny:    {Label: "Deny", Tone: bad},
	evidence.Accept:  {Label: "Accept", Tone: good},
	evidence.Correct: {Label: "Corrected", Tone: good},
	evidence.Release: {Label: "Release", Tone: good},
	evidence.Adopt:   {Label: "Adopt", Tone: good},
	evidence.Approve: {Label: "Approve", Tone: good},
	evidence.Reject:  {Label: "Reject", Tone: bad},
	evidence.Confirm: {Label: "Confirm", Tone: good},
	evidence.Erase:   {Label: "Erase", Tone: bad},

	evidence.NoIssues: {Label: "No issues", Tone: good},
	evidence.Issues:   {Label: "Issues found", Tone: warn},
	evidence.Receipt:  {Label: "Receipt", Tone: good},

	evidence.Go:   {Label: "Go", Tone: good},
	evidence.NoGo: {Label: "No-go", Tone: bad},
}

// draft is a signing form as it was sent, without its credentials.
type draft struct {
	evidence.Statement
	Page string

	form  url.Values // from which readDraft makes it again
	cause string     // why it was not signed
	shown bool       // a form on the page has taken it up
}

type draftKey struct{}

func readDraft(form url.Values) *draft {
	kept := url.Values{}
	typed := func(name string) string {
		kept[name] = form[name]
		return strings.ReplaceAll(form.Get(name), "\r\n", "\n")
	}
	entry, _ := strconv.ParseInt(typed("entry"), 10, 64) // 0 matches no subject
	return &draft{form: kept, Page: ownPage(typed("page")), Statement: evidence.Statement{
		Act: evidence.Act(typed("act")), Nonce: typed("nonce"),
		Subject: evidence.Subject{
			Session: typed("session"), Call: typed("call"), InputDigest: typed("input_digest"), RecordVersion: typed("record_version"),
			Exception: typed("exception"), Account: typed("account"), Document: typed("document"), Entry: entry,
		},
		Decision: typed("decision"), Role: typed("role"),
		Reason: typed("reason"), Message: typed("message"), Reference: typed("reference"), Retest: typed("retest"),
	}}
}

// afterSignIn is what the sign-in page carries on, so that d outlives it.
func (d *draft) afterSignIn() url.Values { return url.Values{"draft": {d.form.Encode()}} }

// about reports whether d concerns s, in this state or an earlier one. A stop or a hold has only its entry.
func (d *draft) about(s evidence.Subject) bool {
	was := d.Subject
	return was.Session == s.Session && was.Call == s.Call && was.Exception == s.Exception && was.Account == s.Account && was.Document == s.Document &&
		(d.Act != evidence.ActRelease && d.Act != evidence.ActReleaseHold || was.Entry == s.Entry)
}

// unsigned shows the page that d came from once more, with the cause and all that was typed. If
// that page no longer has a place for them, they get a page of their own.
func (c *console) unsigned(v *visit, status int, d *draft, cause string) error {
	d.cause = cause
	again, err := http.NewRequestWithContext(context.WithValue(v.Context(), draftKey{}, d), http.MethodGet, d.Page, nil)
	if err != nil {
		return err
	}
	again.Host, again.Header = v.Host, v.Header
	page := heldPage{header: http.Header{}}
	if c.routes.ServeHTTP(&page, again); !d.shown || page.status != http.StatusOK {
		return c.render(v, status, "unsigned", signingForm{Page: d.Page, Typed: d.Statement, Cause: cause})
	}
	page.header.Del("Refresh") // it would drop what was typed
	maps.Copy(v.w.Header(), page.header)
	v.w.WriteHeader(status)
	_, _ = page.WriteTo(v.w) // it fails only if the browser has gone
	return nil
}

// heldPage is a response that has yet to be sent.
type heldPage struct {
	bytes.Buffer
	header http.Header
	status int
}

func (p *heldPage) Header() http.Header    { return p.header }
func (p *heldPage) WriteHeader(status int) { p.status = status }
