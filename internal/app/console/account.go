package console

import (
	"encoding/hex"
	"net"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// passkeyOrigin is where passkeys work. It is empty if the console has no host name to tie them to.
func (c *console) passkeyOrigin() string {
	if !TakesPasskeys(c.URL) {
		return ""
	}
	return c.URL
}

// TakesPasskeys reports whether a console's URL has the host name that passkeys are tied to.
func TakesPasskeys(address string) bool {
	u, err := url.Parse(address)
	return err == nil && net.ParseIP(u.Hostname()) == nil
}

// passkeys lists the ids of an account's passkeys that were made for this console's address.
func (c *console) passkeys(a *service.Account) (ids [][]byte) {
	for _, key := range a.Passkeys {
		if key.Origin == c.passkeyOrigin() {
			ids = append(ids, key.ID)
		}
	}
	return ids
}

type accountPage struct {
	profile
	Origin      string
	MinPassword int
	Zone        zoneChoice
	CanEnrol    bool // a passkey
}

var accountNotices = map[string]notice{
	"password":       {good, "Your password is changed.", "Your other sign-ins have ended."},
	"enrol":          {good, "The passkey is added.", "You can now sign with it."},
	"revoke-passkey": {good, "The passkey is revoked.", "What it has signed still stands."},
}

func (c *console) ownAccount(v *visit) error {
	p, err := c.profile(v, v.account.User)
	if err != nil {
		return err
	}
	canEnrol := identity.MayEnrol(p.Account) == nil
	return c.render(v, http.StatusOK, "account", accountPage{p, c.passkeyOrigin(), identity.MinPassword, v.zoneChoice(), canEnrol})
}

func (c *console) changeOwnAccount(v *visit) error {
	var err error
	do := v.PostForm.Get("do")
	switch do {
	case "begin-enrolment":
		return c.authenticateForEnrolment(v)
	case "code":
		return c.showCode(v)
	case "enrol":
		err = c.enrol(v)
	case "revoke-passkey":
		err = c.revokePasskey(v, v.account.User)
	case "password":
		err = c.changePassword(v)
	default:
		return store.ErrNotFound
	}
	if err != nil {
		return err
	}
	return v.tell("/account", accountNotices[do])
}

func (c *console) enrol(v *visit) error {
	var answer identity.NewPasskey
	if json.Unmarshal([]byte(v.PostForm.Get("answer")), &answer) != nil {
		return identity.ErrPasskey
	}
	return c.Identity.Enrol(v.account.User, v.secret(), c.passkeyOrigin(), v.PostForm.Get("name"), answer)
}

func (c *console) changePassword(v *visit) error {
	form := v.PostForm
	if form.Get("new") != form.Get("again") {
		return identity.Refusal("the two new passwords differ")
	}
	return c.Identity.ChangePassword(v.Context(), v.secret(), form.Get("password"), form.Get("new"))
}

func (c *console) revokePasskey(v *visit, user string) error {
	id, _ := hex.DecodeString(v.PostForm.Get("passkey")) // a broken id matches no key
	return c.changingAs(v).RevokePasskey(user, id)
}

func (c *console) authenticateForEnrolment(v *visit) error {
	switch {
	case c.passkeyOrigin() == "":
		return errNoHostName
	case v.account.External():
		return c.toProvider(v, identity.Login{User: v.account.User, Form: v.sent().Fields})
	}
	if err := c.authenticate(v); err != nil {
		return err
	}
	return c.beginEnrolment(v)
}

type passkeyPage struct {
	Origin  string
	Options string // JSON for the browser's script
}

// beginEnrolment shows the page on which someone who has just authenticated creates a passkey.
func (c *console) beginEnrolment(v *visit) error {
	challenge, err := c.Identity.BeginEnrolment(v.account.User, v.secret())
	if err != nil {
		return err
	}
	page, err := c.passkeyPage(v.account, challenge)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "passkey", page)
}

func (c *console) passkeyPage(a *service.Account, challenge evidence.Hash) (passkeyPage, error) {
	options, err := json.Marshal(map[string]any{
		"challenge": challenge[:], "user": a.User, "name": a.Name, "keys": c.passkeys(a), "algorithms": identity.Algorithms,
	})
	return passkeyPage{c.passkeyOrigin(), string(options)}, err
}
