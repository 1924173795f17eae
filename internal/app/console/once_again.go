package console

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/holdpoint/holdpoint/internal/control/identity"
)

// sentForm is a form as it was sent, without its credentials.
type sentForm struct {
	Action string // the path to which it was sent
	Fields url.Values
}

// credentialFields are never kept, and never shown again.
var credentialFields = []string{"password", "new", "again", "statement", "assertion", "answer", onceField}

func sentTo(action string, fields url.Values) sentForm {
	f := sentForm{action, maps.Clone(fields)}
	if fields.Has("password") { // people type it as the name, too
		f.Fields.Del("user")
	}
	for _, name := range credentialFields {
		f.Fields.Del(name)
	}
	return f
}

// sent returns the visitor's form. It keeps their own user name, which is no mistyped password.
func (v *visit) sent() sentForm {
	f := sentTo(v.URL.EscapedPath(), v.PostForm)
	typedOwnName := v.account != nil && identity.UserName(v.PostForm.Get("user")) == v.account.User
	if typedOwnName && v.PostForm.Has("password") {
		f.Fields.Set("user", v.account.User)
	}
	return f
}

// page is the address of the page that had the form.
func (f sentForm) page() string { return ownPage(cmp.Or(f.Fields.Get(pageField), f.Action)) }

// encode is how the sign-in page carries the form on.
func (f sentForm) encode() string { return f.Action + "?" + f.Fields.Encode() }

func decodeForm(encoded string) sentForm {
	action, query, _ := strings.Cut(encoded, "?")
	fields, _ := url.ParseQuery(query) // what can be read of it is worth keeping
	return sentTo(action, fields)
}

func (f sentForm) nothingDone() string {
	if strings.HasPrefix(f.Action, "/sign/") || f.Action == "/sign" {
		return "Nothing was signed."
	}
	return "Nothing was done."
}

// refuse answers a form that ended in err. It does nothing if err is nil.
func (c *console) refuse(v *visit, f sentForm, err error) error {
	if err == nil {
		return nil
	}
	p := c.problemOf(v, err)
	n := notice{bad, f.nothingDone(), p.Text}
	if !p.changedNothing() {
		n.Title = p.Title + "."
	}
	return c.showAgain(v, f, p, n)
}

// showAgain shows the page that f came from as it is now, with n and all that was typed. If that
// page is gone, they are shown on the page of p.
func (c *console) showAgain(v *visit, f sentForm, p problem, n notice) error {
	again, err := http.NewRequestWithContext(v.Context(), http.MethodGet, f.page(), nil)
	if err != nil {
		return err
	}
	again.Host, again.Header = v.Host, v.Header
	again.Form, again.PostForm = again.URL.Query(), f.Fields
	page := newRecorder()
	c.routes.ServeHTTP(page, again)
	if page.Status != http.StatusOK || !strings.HasPrefix(page.Headers.Get("Content-Type"), "text/html") {
		page, n = newRecorder(), notice{n.Tone, f.nothingDone(), ""}
		if !p.changedNothing() {
			n = notice{}
		}
		plain := *v
		plain.w = page
		c.fail(&plain, p)
	}
	page.Status = p.Status
	page.Headers.Del("Refresh") // it would drop what was typed
	page.Headers["Set-Cookie"] = append(page.Headers["Set-Cookie"], v.w.Header()["Set-Cookie"]...)
	page.Body, err = refill(page.Body, f, n)
	if err != nil {
		return err
	}
	return c.give(v, page.answer)
}
