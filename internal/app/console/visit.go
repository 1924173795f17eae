package console

import (
	"errors"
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
	upload     upload           // empty unless the form has a file
	secure     bool             // people reach the console by https
	chosenZone *time.Location   // nil unless the visitor has chosen one
	unmasked   bool             // the page is of a call that the visitor can sign now, and shows its input whole
	download   *listDownload    // nil unless a list is being downloaded
}

func (v *visit) redirect(path string) error {
	http.Redirect(v.w, v.Request, path, http.StatusSeeOther)
	return nil
}

// public serves a page to anyone.
func (c *console) public(serve func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, w: w, secure: strings.HasPrefix(c.URL, "https:")}
		err := v.parseForm()
		if err == nil {
			err = serve(v)
		}
		if err != nil {
			c.fail(v, err)
		}
	})
}

// private serves a page to people who are signed in, and sends others to sign in first. It
// serves a form through once.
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
			return c.signInFirst(v)
		case err != nil:
			return err
		}
		v.chosenZone, err = c.chosenZone(v)
		if err != nil {
			return err
		}
		if v.Method == http.MethodPost {
			return c.once(serve)(v)
		}
		if v.typed("download") == "csv" {
			return c.downloadList(v, serve)
		}
		return serve(v)
	})
}

// operating is private for the forms of people who take part in the work. The gate checks again.
func (c *console) operating(serve func(*visit) error) http.Handler {
	return c.private(func(v *visit) error {
		if !authority.CanOperate(v.account, c.Store.Now()) {
			return problem{http.StatusForbidden, "Not allowed", "Your account only reads."}
		}
		return serve(v)
	})
}
