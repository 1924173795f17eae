package console

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
)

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
	namedByEntry := d.Act == evidence.ActRelease || d.Act == evidence.ActReleaseHold
	if namedByEntry && was.Entry != s.Entry {
		return false
	}
	return was.Session == s.Session && was.Call == s.Call && was.Exception == s.Exception &&
		was.Account == s.Account && was.Document == s.Document
}

// showUnsigned shows the page that d came from once more, with the cause and all that was typed. If
// that page no longer has a place for them, they get a page of their own.
func (c *console) showUnsigned(v *visit, status int, d *draft, cause string) error {
	d.cause = cause
	again, err := http.NewRequestWithContext(context.WithValue(v.Context(), draftKey{}, d), http.MethodGet, d.Page, nil)
	if err != nil {
		return err
	}
	again.Host, again.Header = v.Host, v.Header
	page := bufferedPage{header: http.Header{}}
	c.routes.ServeHTTP(&page, again)
	if !d.shown || page.status != http.StatusOK {
		return c.render(v, status, "unsigned", signingForm{Page: d.Page, Typed: d.Statement, Cause: cause})
	}
	page.header.Del("Refresh") // it would drop what was typed
	maps.Copy(v.w.Header(), page.header)
	v.w.WriteHeader(status)
	_, _ = page.WriteTo(v.w) // it fails only if the browser has gone
	return nil
}

// bufferedPage is a response that has yet to be sent.
type bufferedPage struct {
	bytes.Buffer
	header http.Header
	status int
}

func (p *bufferedPage) Header() http.Header    { return p.header }
func (p *bufferedPage) WriteHeader(status int) { p.status = status }
