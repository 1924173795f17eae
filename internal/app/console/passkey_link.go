package console

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// PasskeyPath is the path of the link for a token from identity's AllowPasskey.
func PasskeyPath(token string) string { return "/account/passkey/" + url.PathEscape(token) }

const errNoHostName identity.Refusal = "a passkey needs a console with a host name"

// showPasskeyLink makes a link, and shows it to the administrator who asked for it. No other page has it.
func (c *console) showPasskeyLink(v *visit, as *identity.Service, user string) error {
	if c.passkeyOrigin() == "" {
		return errNoHostName
	}
	token, err := as.AllowPasskey(user)
	if err != nil {
		return err
	}
	account, err := c.Identity.PasskeyAllowed(v.Context(), token)
	if err != nil {
		return err
	}
	page := linkPage{holder{Account: account}, c.URL + PasskeyPath(token), prose.Span(identity.InviteLife)}
	return c.render(v, http.StatusOK, "link", page)
}

func (c *console) openPasskeyLink(v *visit) error {
	account, err := c.Identity.PasskeyAllowed(v.Context(), v.PathValue("token"))
	switch {
	case errors.Is(err, identity.ErrInvalid):
		return errSpentLink
	case err != nil:
		return err
	case account.User != v.account.User:
		return problem{http.StatusForbidden, "This link is someone else's", "It works only for its holder, while they are signed in."}
	case c.passkeyOrigin() == "":
		return errNoHostName
	}
	return c.beginEnrolment(v)
}
