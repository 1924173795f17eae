package identity

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// person is someone as an ID token describes them. Only the issuer and the subject say who it is.
type person struct {
	evidence.Claims
	handle, name, email string   // each is empty unless the token has a usable one
	aliases             []string // by which an application may name them, verified or not
	party               string   // the client to which the token was issued, if it says
	grants              []service.RoleGrant
}

func (p *Provider) person(token *oidc.IDToken) (person, error) {
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return person{}, err
	}
	text := func(claim string) string {
		if s, _ := claims[claim].(string); validName(strings.TrimSpace(s)) {
			return strings.TrimSpace(s)
		}
		return ""
	}
	who := person{
		Claims: evidence.Claims{
			Issuer: p.config.Issuer, Subject: token.Subject, Nonce: token.Nonce, ACR: text("acr"), AMR: texts(claims["amr"]),
		},
		handle: text("preferred_username"), name: text("name"), party: text("azp"),
		aliases: []string{text("preferred_username"), text("email"), text("upn"), text("oid")},
		grants:  p.grantsOf(texts(claims[cmp.Or(p.config.GroupsClaim, "groups")])),
	}
	if seconds, _ := claims["auth_time"].(float64); seconds > 0 {
		who.AuthTime = time.Unix(int64(seconds), 0).UTC()
	}
	verified := claims["email_verified"] == true || claims["email_verified"] == "true"
	if verified && validEmail(text("email")) {
		who.email = text("email")
	}
	return who, nil
}

// texts reads a claim that is a string or a list of them.
func texts(claim any) (all []string) {
	list, ok := claim.([]any)
	if !ok {
		list = []any{claim}
	}
	for _, item := range list {
		if s, ok := item.(string); ok {
			all = append(all, s)
		}
	}
	return all
}

// grantsOf maps groups to grants. A role that cannot approve replaces all that can.
func (p *Provider) grantsOf(groups []string) (all []service.RoleGrant) {
	for _, group := range slices.Sorted(slices.Values(groups)) {
		for _, g := range p.grants[group] {
			if !slices.Contains(all, g) {
				all = append(all, g)
			}
		}
	}
	for _, only := range []service.RoleGrant{{Role: service.Auditor}, {Role: service.Admin}} {
		if slices.Contains(all, only) {
			return []service.RoleGrant{only}
		}
	}
	return all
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
			refusal = Refusal("none of your groups at the identity provider gives access here")
			if len(was.Grants) == 0 { // so there is no loss of roles to log
				return nil
			}
		}
		return editIn(tx, was.User, func(k *keyring) error {
			a := was
			a.Email, a.Grants, k.Vouched = who.email, who.grants, tx.Now()
			rename(&a, who.name)
			for _, alias := range who.aliases {
				a.Remember(alias)
			}
			sameNames := a.Name == was.Name && a.Email == was.Email && slices.Equal(a.Aliases, was.Aliases)
			if !sameNames || !slices.Equal(a.Grants, was.Grants) {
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
