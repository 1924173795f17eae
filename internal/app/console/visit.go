package console

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// visit is one request to a page.
type visit struct {
	*http.Request
	w          http.ResponseWriter
	account    *service.Account // nil on a public page
	upload     io.ReadCloser    // the body, without the limit of a form
	secure     bool             // people reach the console by https
	chosenZone *time.Location   // nil unless the visitor has chosen one
	unmasked   bool             // the page is of a call that the visitor can sign now, and shows its input whole
}

func (v *visit) redirect(path string) error {
	http.Redirect(v.w, v.Request, path, http.StatusSeeOther)
	return nil
}

// maxForm holds the longest reason, message and password in their longest encoding.
const maxForm = 128 << 10

// public serves a page to anyone.
func (c *console) public(serve func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, w: w, upload: r.Body, secure: strings.HasPrefix(c.URL, "https:")}
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		err := parseForm(r)
		if err == nil {
			err = serve(v)
		}
		if err != nil {
			c.fail(v, err)
		}
	})
}

func parseForm(r *http.Request) error {
	var tooLarge *http.MaxBytesError
	err := r.ParseForm()
	switch {
	case errors.As(err, &tooLarge):
		return problem{http.StatusRequestEntityTooLarge, "Form too large", "Nothing was done. Go back and shorten what you typed."}
	case err != nil:
		return problem{http.StatusBadRequest, "Request not understood", "The address or the form is malformed, so nothing was done."}
	}
	return nil
}

// private serves a page to people who are signed in, and sends others to sign in first.
func (c *console) private(serve func(*visit) error) http.Handler {
	return c.public(func(v *visit) (err error) {
		signedIn := c.Identity.SignedIn
		if v.refreshing() {
			signedIn = c.Identity.Peek
		}
		err = c.identify(v, signedIn)
		switch {
		case errors.Is(err, identity.ErrInvalid) && v.refreshing():
			return problem{http.StatusUnauthorized, "Not signed in", "Your sign-in has ended."}
		case errors.Is(err, identity.ErrInvalid):
			return v.redirect(signInPath(v))
		case err != nil:
			return err
		}
		v.chosenZone, err = c.chosenZone(v)
		if err != nil {
			return err
		}
		return serve(v)
	})
}

// operating is private for the forms of people who take part in the work. The gate checks again.
func (c *console) operating(serve func(*visit) error) http.Handler {
	return c.private(func(v *visit) error {
		if !authority.CanOperate(v.account, c.Store.Now()) {
			return problem{http.StatusForbidden, "Not allowed", "Your account only reads, so nothing was done."}
		}
		return serve(v)
	})
}
