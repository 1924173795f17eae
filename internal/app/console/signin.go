package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// accessRoutes adds the pages by which people get in, sign, and look after accounts.
func (c *console) accessRoutes(mux *http.ServeMux) {
	mux.Handle("GET /signin", c.public(c.signInForm))
	mux.Handle("POST /signin", c.public(c.signIn))
	mux.Handle("POST /signin/provider", c.public(c.signInAtProvider))
	mux.Handle("GET "+CallbackPath, c.public(c.callback))
	mux.Handle("POST /signout", c.public(c.signOut))
	mux.Handle("GET /invite/{token}", c.public(c.inviteForm))
	mux.Handle("POST /invite/{token}", c.public(c.accept))

	mux.Handle("POST /sign", c.signer(c.sign))
	mux.Handle("POST /sign/challenge", c.signer(c.challenge))

	mux.Handle("GET /account", c.private(c.ownAccount))
	mux.Handle("POST /account", c.private(c.changeOwnAccount))
	mux.Handle("POST /account/zone", c.private(c.chooseZone))
	mux.Handle("GET /people", c.private(c.people))
	mux.Handle("POST /people", c.private(c.addPerson))
	mux.Handle("GET /people/{user}", c.private(c.person))
	mux.Handle("POST /people/{user}", c.private(c.changePerson))
}

// signInPath is where a visitor signs in to come back to this page.
func signInPath(v *visit) string {
	switch {
	case v.Method == http.MethodPost:
		query := url.Values{"notice": {"ended"}}
		if from, err := url.Parse(v.Referer()); err == nil && from.Host == v.Host {
			query.Set("next", from.RequestURI())
		}
		return "/signin?" + query.Encode()
	case v.URL.RequestURI() == "/":
		return "/signin"
	}
	return "/signin?" + url.Values{"next": {v.URL.RequestURI()}}.Encode()
}

// ownPath admits only a path of plain segments, which no browser reads as another site.
var ownPath = regexp.MustCompile(`^(/|(/([\w:@&=+$~-]|%[0-9A-Fa-f]{2})([\w:@&=+$~.-]|%[0-9A-Fa-f]{2})*)+)(\?[!"$-~]*)?$`)

// ownPage returns next if it is an address in this console, and otherwise the queue's.
func ownPage(next string) string {
	if ownPath.MatchString(next) {
		return next
	}
	return "/"
}

var signInNotices = map[string]notice{
	"password": {good, "Your password is set.", "Sign in with it."},
	"out":      {info, "You have signed out.", ""},
	"ended":    {warn, "Nothing was done.", "Your sign-in had ended. Sign in, then try again."},
}

type signInPage struct {
	User, Next, Draft string
	Notice            notice
	Provider, Local   bool // the ways in that someone has
}

func (c *console) signInForm(v *visit) error {
	form := url.Values{"next": v.Form["next"], "user": v.Form["user"]}
	return c.showSignIn(v, http.StatusOK, form, signInNotices[v.Form.Get("notice")])
}

// showSignIn shows the sign-in page. Of form, it carries on "next" and "draft", and fills in "user".
func (c *console) showSignIn(v *visit, status int, form url.Values, n notice) error {
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return err
	}
	page := signInPage{Next: form.Get("next"), Draft: form.Get("draft"), User: form.Get("user"), Notice: n, Provider: c.Provider != nil}
	for _, a := range state.Accounts {
		if !a.Token && !a.Disabled && !a.External() {
			page.Local = true
		}
	}
	return c.render(v, status, "signin", page)
}

// onward is what a sign-in form carries on. It leaves out the name, where people do type passwords.
func (v *visit) onward() url.Values {
	return url.Values{"next": v.PostForm["next"], "draft": v.PostForm["draft"]}
}

func (c *console) signIn(v *visit) error {
	secret, err := c.Identity.SignIn(v.Context(), v.PostForm.Get("user"), v.PostForm.Get("password"))
	return c.finishSignIn(v, v.onward(), secret, err)
}

// finishSignIn ends a sign-in of either kind, and takes the visitor to where they were going.
func (c *console) finishSignIn(v *visit, onward url.Values, secret string, err error) error {
	if cause, refused := c.identityRefusal(err); refused {
		n := notice{Tone: bad, Title: cause}
		if errors.Is(err, identity.ErrWrong) {
			n.Text = fmt.Sprintf("After %d failed attempts, an account takes no password for %s.",
				identity.MaxFailures, prose.Span(identity.LockTime))
		}
		return c.showSignIn(v, http.StatusForbidden, onward, n)
	}
	if err != nil {
		return err
	}
	if err := c.Identity.SignOut(v.Context(), v.secret()); err != nil { // whoever had the browser before
		return err
	}
	v.setSecret(secret)
	typed, _ := url.ParseQuery(onward.Get("draft")) // what can be read of it is worth keeping
	if len(typed) == 0 {
		return v.redirect(ownPage(onward.Get("next")))
	}
	return c.withSigner(v, readDraft(typed), func(v *visit, d *draft) error {
		return c.showUnsigned(v, http.StatusOK, d, "Your sign-in had ended. Read the page once more, then sign.")
	})
}

func (c *console) signOut(v *visit) error {
	if err := c.Identity.SignOut(v.Context(), v.secret()); err != nil {
		return err
	}
	v.setSecret("")
	return v.redirect("/signin?notice=out")
}
