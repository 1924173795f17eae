package console

import (
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// profile is what a person's page and one's own have in common.
type profile struct {
	holder
	Now     time.Time
	Own     bool // it is the visitor's
	Admin   bool // the visitor can change it
	History []accountStep
	Earlier bool // there are entries before those

	Refusal health.Refusal // of its address; zero if there is none that the visitor can mend

	grantNames
	SecondFactor bool // the holder's sign-in needs a passkey
}

// accountStep is an entry about an account, in words.
type accountStep struct {
	Seq  int64
	Time time.Time
	Text string
}

const accountHistory = 30

func (c *console) profile(v *visit, user string) (p profile, err error) {
	state, err := c.Store.Service(v.Context())
	if err != nil {
		return p, err
	}
	a, now := state.Accounts[user], c.Store.Now()
	if a == nil {
		return p, store.ErrNotFound
	}
	locks, err := c.Identity.Locks(v.Context())
	if err != nil {
		return p, err
	}
	shown := accountHistory
	if v.Form.Has("all") {
		shown = math.MaxInt32 - 1
	}
	entries, err := c.Store.AccountEntries(v.Context(), user, shown+1)
	if err != nil {
		return p, err
	}
	p = profile{holder: holderAt(a, now, locks[user]), Now: now, Own: user == v.account.User}
	p.Admin = v.account.Administers(now) && !p.Own && !a.Disabled
	refusals, err := c.refusedMail(v.Context(), state, v.account)
	if err != nil {
		return p, err
	}
	p.Refusal = refusals[user]
	p.SecondFactor = state.SecondFactor && !a.Token && !a.External()
	p.grantNames, err = c.grantNames(v)
	if err != nil {
		return p, err
	}
	p.Earlier = len(entries) > shown
	for _, e := range entries[:min(shown, len(entries))] {
		words, err := accountWords(e)
		if err != nil {
			return p, err
		}
		p.History = append(p.History, accountStep{e.Seq, e.Time, words})
	}
	return p, nil
}

var accessWords = map[service.AccessAct]string{
	service.Invited:       "A one-time link was issued",
	service.PasswordSet:   "The password was set",
	service.SignedIn:      "Signed in",
	service.Halfway:       "Gave the password, and was asked for a passkey",
	service.Vouched:       "The identity provider confirmed the roles",
	service.SignedOut:     "Signed out",
	service.TimedOut:      "A sign-in ran out",
	service.SignInFailed:  "A sign-in failed",
	service.SigningFailed: "A signing failed",
	service.LoginRefused:  "A login at the identity provider was refused",
	service.PasskeyLink:   "A link for adding a passkey was issued",
	service.Locked:        "Locked",
	service.Unlocked:      "Unlocked",
}

func accountWords(e evidence.Entry) (string, error) {
	if e.Kind == service.KindAccount {
		var a service.Account
		err := json.Unmarshal(e.Data, &a)
		return fmt.Sprintf("%s %s. %s", a.By, a.Change, a.Why()), err
	}
	var access service.Access
	err := json.Unmarshal(e.Data, &access)
	words := accessWords[access.Act]
	if access.By != "" {
		words += " by " + access.By
	}
	if access.Passkey != "" {
		words += " with a password and a passkey"
	}
	if access.Cause != "" {
		words += ": " + access.Cause
	}
	if access.Refused > 0 {
		words += ", after " + prose.Count(access.Refused, "attempt") + " during a lock"
	}
	return words + ". " + access.Why(), err
}

type personPage struct {
	profile
	Signing signingForm
}

func (c *console) person(v *visit) (err error) {
	var page personPage
	page.profile, err = c.profile(v, v.PathValue("user"))
	if err != nil {
		return err
	}
	page.Signing, err = c.signing(v, c.Store.Reader, evidence.ActConfirm, evidence.Subject{Account: page.User})
	if err != nil {
		return err
	}
	if len(page.Signing.Choices) > 0 {
		page.Signing.Subject.Entry = page.Entry // a signature is for the account as the page shows it
	}
	return c.render(v, http.StatusOK, "person", page)
}

// changingAs changes accounts as the visitor, for the reason in their form.
func (c *console) changingAs(v *visit) *identity.Service {
	return c.Identity.As(v.account.User).Because(v.PostForm.Get("reason"))
}

// changePerson takes an administrator's form. Identity says whether they may make the change.
func (c *console) changePerson(v *visit) (err error) {
	as, user := c.changingAs(v), v.PathValue("user")
	switch v.PostForm.Get("do") {
	case "grant":
		var g service.RoleGrant
		g, err = c.readGrant(v)
		if err == nil {
			err = as.Grant(user, g)
		}
	case "revoke":
		err = as.Revoke(user, v.PostForm.Get("held"), v.PostForm.Get("in"))
	case "revoke-passkey":
		err = c.revokePasskey(v, user)
	case "title":
		err = as.Retitle(user, v.PostForm.Get("job_title"))
	case "unlock":
		err = as.Unlock(user)
	case "suspend":
		err = as.Suspend(user)
	case "reinstate":
		err = as.Reinstate(user)
	case "disable":
		err = as.Disable(user)
	case "passkey-link":
		return c.showPasskeyLink(v, as, user)
	case "reset":
		var token string
		token, err = as.Reinvite(user)
		if err == nil {
			return c.showLink(v, token)
		}
	default:
		return store.ErrNotFound
	}
	if err != nil {
		return err
	}
	return v.done(personPath(user), "The account is changed.", "")
}
