package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"github.com/holdpoint/holdpoint/internal/identity"
)

const cookieName = "holdpoint_signin"

// secret returns the visitor's sign-in, which may be empty or invalid.
func (v *visit) secret() string {
	cookie, err := v.Cookie(cookieName)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setSecret stores a sign-in in the browser, or removes it if secret is empty.
func (v *visit) setSecret(secret string) {
	cookie := &http.Cookie{
		Name: cookieName, Value: secret, Path: "/", HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // so that a link to a call opens it
		Secure:   v.TLS != nil || v.Header.Get("X-Forwarded-Proto") == "https",
	}
	if secret == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.w, cookie)
}

// signInPath is where a visitor signs in to come back to this page.
func signInPath(v *visit) string {
	query := url.Values{"next": {v.URL.RequestURI()}}
	switch {
	case v.Method == http.MethodPost:
		query.Set("notice", "unsigned")
	case v.URL.RequestURI() == "/":
		return "/signin"
	}
	return "/signin?" + query.Encode()
}

// ownPath admits only a path of plain segments, which no browser reads as another site.
var ownPath = regexp.MustCompile(`^(/|(/([\w:@&=+$~-]|%[0-9A-Fa-f]{2})([\w:@&=+$~.-]|%[0-9A-Fa-f]{2})*)+)(\?[!-~]*)?$`)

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
	"unsigned": {warn, "Nothing was signed.", "Your sign-in had ended. Sign in, then sign again."},
}

type signInPage struct {
	User, Next string
	Notice     notice
	Nobody     bool // no person has an account
}

func (c *console) signInForm(v *visit) error {
	return c.showSignIn(v, http.StatusOK, signInNotices[v.Form.Get("notice")])
}

func (c *console) showSignIn(v *visit, status int, n notice) error {
	state, err := c.store.Service(v.Context())
	if err != nil {
		return err
	}
	page := signInPage{User: v.Form.Get("user"), Next: v.Form.Get("next"), Notice: n, Nobody: true}
	for _, a := range state.Accounts {
		page.Nobody = page.Nobody && (a.Token || a.Disabled)
	}
	return c.render(v, status, "signin", page)
}

func (c *console) signIn(v *visit) error {
	secret, err := c.Identity.SignIn(v.Context(), v.PostForm.Get("user"), v.PostForm.Get("password"))
	if errors.Is(err, identity.ErrWrong) {
		return c.showSignIn(v, http.StatusForbidden, notice{bad, "The user name or the password is wrong.",
			fmt.Sprintf("After %d failed attempts, an account takes no password for %s.", identity.MaxFailures, span(identity.LockTime))})
	} else if err != nil {
		return err
	}
	v.setSecret(secret)
	return v.redirect(ownPage(v.Form.Get("next")))
}

func (c *console) signOut(v *visit) error {
	if err := c.Identity.SignOut(v.Context(), v.secret()); err != nil {
		return err
	}
	v.setSecret("")
	return v.redirect("/signin?notice=out")
}
