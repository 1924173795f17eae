package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// InvitePath is the path of the one-time link for a token from identity's Invite or Reinvite.
func InvitePath(token string) string { return "/invite/" + url.PathEscape(token) }

var errSpentLink = problem{http.StatusNotFound, "This link no longer works",
	"It has been used, has expired, was replaced, or is for another store. Ask your administrator for a new one."}

type invitePage struct {
	*service.Account
	MinPassword int
	Words       string // of what a signature means
}

// inviteForm leaves the link unused, since mail scanners open links too.
func (c *console) inviteForm(v *visit) error {
	account, err := c.invited(v)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "invite", invitePage{account, identity.MinPassword, service.SignatureWords})
}

func (c *console) invited(v *visit) (*service.Account, error) {
	account, err := c.Identity.Invited(v.Context(), v.PathValue("token"))
	if errors.Is(err, identity.ErrInvalid) {
		return nil, errSpentLink
	}
	return account, err
}

// withInvitation serves a form to the holder of a link that works, or that this very form has used
// up. Nobody else can make the console write to the store.
func (c *console) withInvitation(serve func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		_, err := c.invited(v)
		if err == nil {
			return serve(v)
		}
		if _, unsent := c.placeOf(v).find(v.Context()); unsent != nil {
			return err
		}
		return serve(v)
	}
}

func (c *console) accept(v *visit) error {
	account, err := c.invited(v)
	if err != nil {
		return err
	}
	password := v.PostForm.Get("password")
	if password != v.PostForm.Get("again") {
		return problem{http.StatusUnprocessableEntity, "No password was set", "The two passwords differ."}
	}
	err = c.Identity.Accept(v.Context(), v.PathValue("token"), password)
	switch {
	case errors.Is(err, identity.ErrLength):
		advice := fmt.Sprintf("Use %d to %d characters.", identity.MinPassword, identity.MaxPassword)
		return problem{http.StatusUnprocessableEntity, "No password was set", advice}
	case errors.Is(err, identity.ErrBusy):
		return problem{http.StatusServiceUnavailable, "No password was set", "The server is busy. Try again in a moment."}
	case errors.Is(err, identity.ErrInvalid):
		return errSpentLink
	case err != nil:
		return err
	}
	return v.done("/signin?"+url.Values{"user": {account.User}}.Encode(), "Your password is set.", "Sign in with it.")
}
