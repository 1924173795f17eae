package console

import (
	"cmp"
	"crypto/rand"
	"errors"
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

// callback finishes a login, and goes on with what it was for: a sign-in, a form, a signature or a new passkey.
func (c *console) callback(v *visit) error {
	over := notice{warn, "Nothing was done.", "That login is already over, or began in another browser."}
	if c.Provider == nil {
		return c.showSignIn(v, http.StatusForbidden, url.Values{}, over)
	}
	l, err := c.Provider.Take(v.Context(), v.cookieValue(loginCookie), v.Form)
	switch {
	case errors.Is(err, identity.ErrInvalid):
		return c.showSignIn(v, http.StatusForbidden, url.Values{}, over)
	case err != nil:
		return err
	case l.User == "":
		secret, err := c.Provider.SignIn(v.Context(), l, v.Form)
		return c.finishSignIn(v, l.Form, secret, err)
	case l.Resume != "":
		return c.resume(v, l)
	}
	return c.withSigner(v, readDraft(l.Form), func(v *visit, d *draft) error {
		if v.account.User != l.User {
			return errOtherVisitor
		}
		proof, err := c.Provider.Authenticate(v.Context(), l, v.Form)
		if forEnrolment := len(l.Statement) == 0; forEnrolment {
			if err == nil {
				err = c.beginEnrolment(v)
			}
			return c.ownAccountAfter(v, err)
		}
		if err != nil {
			return err
		}
		return c.recordSignature(v, d, l.Statement, proof)
	})
}

// askProvider sets the visitor's form aside while the provider vouches for them.
func (c *console) askProvider(v *visit) error {
	return c.toProvider(v, identity.Login{User: v.account.User, Form: v.PostForm, Resume: v.URL.EscapedPath()})
}

// resume sends the form that askProvider set aside to its page again, which checks all of it anew.
func (c *console) resume(v *visit, l *identity.Login) error {
	again := func(v *visit) error {
		if v.account.User != l.User {
			return errOtherVisitor
		}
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
	if l.Resume == "/sign" { // a signer gets back what they typed
		return c.withSigner(v, readDraft(l.Form), func(v *visit, _ *draft) error { return again(v) })
	}
	err := c.identify(v, c.Identity.SignedIn)
	if errors.Is(err, identity.ErrInvalid) {
		return v.redirect("/signin?notice=ended")
	}
	if err != nil {
		return err
	}
	err = again(v)
	if cause, refused := c.identityRefusal(err); refused {
		return problem{http.StatusForbidden, "Nothing was changed", cause}
	}
	return err
}
