package console

import (
	"cmp"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/holdpoint/holdpoint/internal/control/identity"
)

// CallbackPath is where the identity provider sends people back.
const CallbackPath = "/signin/callback"

const errNoProvider identity.Refusal = "no identity provider is set up"

const errOtherVisitor identity.Refusal = "someone else has signed in here since the login began"

func (c *console) signInAtProvider(v *visit) error {
	if err := c.toProvider(v, identity.Login{Form: v.onward()}); err != nil {
		return c.finishSignIn(v, v.onward(), "", err)
	}
	return nil
}

// toProvider sends the visitor to log in. It does so from a page, because a browser holds each
// redirect after a form to form-action, and a provider may redirect to any host.
func (c *console) toProvider(v *visit, l identity.Login) error {
	if c.Provider == nil {
		return errNoProvider
	}
	browser := cmp.Or(v.cookieValue(loginCookie), rand.Text())
	address, err := c.Provider.Begin(v.Context(), browser, l)
	if err != nil {
		return err
	}
	http.SetCookie(v.w, v.newCookie(loginCookie, browser))
	v.w.Header().Set("Refresh", "0; url="+address)
	return c.render(v, http.StatusOK, "provider", address)
}

// callback finishes a login. If its answer is a page, a reload shows that page again while the sign-in lasts.
func (c *console) callback(v *visit) error {
	place := ownPlace(c.Store, v.cookieValue(loginCookie), v.Form.Get("state"), v.secret())
	l, err := c.takeLogin(v)
	if errors.Is(err, identity.ErrInvalid) {
		earlier, err := place.find(v.Context())
		if err == nil && c.identify(v, c.Identity.SignedIn) == nil {
			return c.give(v, earlier)
		}
		over := notice{warn, "Nothing more was done.", "That login is already over, or began in another browser."}
		return c.showSignIn(v, http.StatusForbidden, url.Values{}, over)
	} else if err != nil {
		return err
	}
	a := c.answerTo(v, func(v *visit) error { return c.finishLogin(v, l) })
	if l.User != "" && a.Status != http.StatusSeeOther {
		if err := place.keep(a); err != nil {
			c.Logger.Error("the answer to a login was not kept", "error", err)
		}
	}
	return c.give(v, a)
}

func (c *console) takeLogin(v *visit) (*identity.Login, error) {
	if c.Provider == nil {
		return nil, identity.ErrInvalid
	}
	return c.Provider.Take(v.Context(), v.cookieValue(loginCookie), v.Form)
}

// finishLogin goes on with what a login was for: a sign-in, a form, a signature or a new passkey.
func (c *console) finishLogin(v *visit, l *identity.Login) (err error) {
	if l.Retry(v.Form) {
		return c.toProvider(v, *l)
	}
	if l.User == "" {
		secret, err := c.Provider.SignIn(v.Context(), l, v.Form)
		return c.finishSignIn(v, l.Form, secret, err)
	}
	f, finish := sentTo("/account", l.Form), c.enrolAfterLogin
	switch {
	case l.Resume != "":
		f.Action, finish = l.Resume, c.resume
	case len(l.Statement) > 0:
		f.Action, finish = "/sign", c.signAfterLogin
	}
	err = c.identify(v, c.Identity.SignedIn)
	switch {
	case errors.Is(err, identity.ErrInvalid):
		return c.signInWith(v, f)
	case err != nil:
		return err
	case v.account.User != l.User:
		return c.refuse(v, f, errOtherVisitor)
	}
	return c.refuse(v, f, finish(v, l))
}

func (c *console) signAfterLogin(v *visit, l *identity.Login) error {
	proof, err := c.Provider.Authenticate(v.Context(), l, v.Form)
	if err != nil {
		return err
	}
	return c.recordSignature(v, readDraft(l.Form), l.Statement, proof)
}

func (c *console) enrolAfterLogin(v *visit, l *identity.Login) error {
	if _, err := c.Provider.Authenticate(v.Context(), l, v.Form); err != nil {
		return err
	}
	return c.beginEnrolment(v)
}

// askProvider sets the visitor's form aside while the provider vouches for them.
func (c *console) askProvider(v *visit) error {
	form := maps.Clone(v.PostForm)
	form.Del(onceField) // or its answer would be this trip again; a login is finished only once
	return c.toProvider(v, identity.Login{User: v.account.User, Form: form, Resume: v.URL.EscapedPath()})
}

// resume sends the form that askProvider set aside to its page again, which checks all of it anew.
func (c *console) resume(v *visit, l *identity.Login) error {
	if err := c.Provider.Vouch(v.Context(), l, v.Form); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(v.Context(), http.MethodPost, l.Resume, strings.NewReader(l.Form.Encode()))
	if err != nil {
		return err
	}
	request.Host, request.Header = v.Host, v.Header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	c.routes.ServeHTTP(v.w, request)
	return nil
}
