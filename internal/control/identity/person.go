package identity

import (
	"cmp"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// person is someone as the provider describes them. Only the issuer and the subject say who it is.
type person struct {
	evidence.Claims
	handle, name, email string   // each is empty unless the token has a usable one
	unverifiedEmail     string   // only for their own notices; empty if there is an email
	aliases             []string // by which an application may name them, verified or not

	grants   []service.RoleGrant
	noAccess error // why they have no grant; nil if they have one
}

// person reads all but the groups from an ID token and its claims.
func (p *Provider) person(token *oidc.IDToken, c claims) person {
	who := person{
		Claims: evidence.Claims{
			Issuer: p.config.Issuer, Subject: token.Subject, Nonce: token.Nonce, ACR: c.text("acr"), AMR: texts(c["amr"]),
		},
		handle: c.text("preferred_username"), name: c.text("name"),
		aliases: []string{c.text("preferred_username"), c.text("email"), c.text("upn"), c.text("oid")},
	}
	if seconds, _ := c["auth_time"].(float64); seconds > 0 {
		who.AuthTime = time.Unix(int64(seconds), 0).UTC()
	}
	p.readAddress(&who, c)
	return who
}

func (who person) owns(a *service.Account) bool {
	return a != nil && a.Issuer == who.Issuer && a.Subject == who.Subject
}

// account returns a copy of who's account, or a new one under a name that nobody has had.
func (who person) account(state *service.State) service.Account {
	for _, a := range state.Accounts {
		if who.owns(a) {
			return *a
		}
	}
	user := UserName(cmp.Or(who.handle, who.email))
	if !validUser.MatchString(user) || len(user) > 80 {
		user = "person"
	}
	for base := user; state.Accounts[user] != nil; {
		user = base + "-" + digest(user + who.Subject)[:6]
	}
	return service.Account{User: user, Name: user, Issuer: who.Issuer, Subject: who.Subject, Enrolled: true}
}

// admit brings who's account into line with what the provider says, and calls then if it has access.
func (s *Service) admit(who person, then func(*keyring)) error {
	var refusal error
	err := s.store.Update(func(tx *store.Tx) error {
		was := who.account(tx.Service())
		refusal = nil
		if was.Disabled {
			refusal = Refusal("your account here is disabled")
			return nil
		}
		if was.Suspended {
			refusal = ErrSuspended
			return nil
		}
		if len(who.grants) == 0 {
			refusal = who.noAccess
			if len(was.Grants) == 0 { // so there is no loss of roles to log
				return nil
			}
		}
		return editIn(tx, was.User, func(k *keyring) error {
			a := was
			a.Email, a.UnverifiedEmail, a.Grants, k.Vouched = who.email, who.unverifiedEmail, who.grants, tx.Now()
			if k.checkEmail(a.UnverifiedEmail) != nil { // it is known to be someone else's
				a.UnverifiedEmail = ""
			}
			rename(&a, who.name)
			for _, alias := range who.aliases {
				a.Remember(alias)
			}
			sameNames := a.Name == was.Name && slices.Equal(a.Aliases, was.Aliases)
			sameAddress := a.Email == was.Email && a.UnverifiedEmail == was.UnverifiedEmail
			if !sameNames || !sameAddress || !slices.Equal(a.Grants, was.Grants) {
				if err := k.save(a, service.Provider, "stated the roles as "+service.Describe(a.Grants)); err != nil {
					return err
				}
			}
			if refusal != nil {
				k.endPasses("")
			} else {
				then(k)
			}
			return nil
		})
	})
	return cmp.Or(err, refusal)
}
