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
	Error       string
}

// inviteForm leaves the link unused, since mail scanners open links too.
func (c *console) inviteForm(v *visit) error { return c.showInvite(v, http.StatusOK, "") }

func (c *console) showInvite(v *visit, status int, message string) error {
	account, err := c.invited(v)
	if err != nil {
		return err
	}
	return c.render(v, status, "invite", invitePage{account, identity.MinPassword, message})
}

func (c *console) invited(v *visit) (*service.Account, error) {
	account, err := c.Identity.Invited(v.Context(), v.PathValue("token"))
	if errors.Is(err, identity.ErrInvalid) {
		return nil, errSpentLink
	}
	return account, err
}

func (c *console) accept(v *visit) error {
	account, err := c.invited(v)
	if err != nil {
		return err
	}
	password := v.PostForm.Get("password")
	if password != v.PostForm.Get("again") {
		return c.showInvite(v, http.StatusUnprocessableEntity, "The two passwords differ.")
	}
	err = c.Identity.Accept(v.Context(), v.PathValue("token"), password)
	switch {
	case errors.Is(err, identity.ErrLength):
		advice := fmt.Sprintf("Use %d to %d characters.", identity.MinPassword, identity.MaxPassword)
		return c.showInvite(v, http.StatusUnprocessableEntity, advice)
	case errors.Is(err, identity.ErrBusy):
		return c.showInvite(v, http.StatusServiceUnavailable, "The server is busy. Try again in a moment.")
	case errors.Is(err, identity.ErrInvalid):
		return errSpentLink
	case err != nil:
		return err
	}
	return v.redirect("/signin?" + url.Values{"notice": {"password"}, "user": {account.User}}.Encode())
}
