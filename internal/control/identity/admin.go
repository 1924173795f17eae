package identity

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Add creates an account from a's user name, name, job title, e-mail address and grants. For a person it
// returns the token of the one-time link with which they set their password, and if a.Token is set,
// the program's bearer token. User names are kept in lower case.
func (s *Service) Add(a service.Account) (secret string, err error) {
	added := service.Account{User: UserName(a.User), Name: strings.TrimSpace(a.Name), Email: strings.TrimSpace(a.Email), Token: a.Token}
	added.JobTitle = strings.TrimSpace(a.JobTitle)
	if err := check(added); err != nil {
		return "", err
	}
	err = s.edit(added.User, func(k *keyring) (err error) {
		if err := s.authorise(k); err != nil {
			return err
		}
		if k.account() != nil {
			return refuse("the name %s is taken; a name is never given out twice", added.User)
		}
		if err := k.checkEmail(added.Email); err != nil {
			return err
		}
		if err := grant(&added, k.tx.Now(), a.Grants); err != nil {
			return err
		}
		if added.Token {
			secret = k.issue(bearer)
			return k.save(added, s.by, "added the token")
		}
		secret, err = k.invite(added, s.by, "added the account")
		return err
	})
	return secret, err
}

// Invite is Add for a person whose roles have no limits. With none, the person is a Reviewer.
func (s *Service) Invite(user, name string, roles []string) (token string, err error) {
	if len(roles) == 0 {
		roles = []string{Reviewer}
	}
	return s.Add(service.Account{User: user, Name: name, Grants: Grants(roles, service.RoleGrant{})})
}

// AddToken is Add for a program.
func (s *Service) AddToken(name, role string) (secret string, err error) {
	return s.Add(service.Account{User: name, Name: name, Grants: []service.RoleGrant{{Role: role}}, Token: true})
}

// Grants returns a grant of each role, on the given terms.
func Grants(roles []string, terms service.RoleGrant) (all []service.RoleGrant) {
	for _, role := range slices.Compact(slices.Sorted(slices.Values(roles))) {
		terms.Role = role
		all = append(all, terms)
	}
	return all
}

// Reinvite voids a person's password, passkeys, sign-ins and earlier link, lifts any lock, and
// returns the token of a new one-time link.
func (s *Service) Reinvite(user string) (token string, err error) {
	err = s.administer(user, func(k *keyring, a service.Account) (err error) {
		switch {
		case a.Token:
			return refuse("the account %s is a program's token, which has no password", a.User)
		case a.External():
			return refuse("the account %s signs in at the identity provider, and has no password here", a.User)
		}
		token, err = k.invite(a, s.by, "reset the account")
		return err
	})
	return token, err
}

// Grant gives a user roles. Each replaces any grant of the same role in the same workflow.
func (s *Service) Grant(user string, grants ...service.RoleGrant) error {
	return s.administer(user, func(k *keyring, a service.Account) error {
		if err := checkRolesAreLocal(a); err != nil {
			return err
		}
		if err := grant(&a, k.tx.Now(), grants); err != nil {
			return err
		}
		return k.save(a, s.by, "granted "+service.Describe(grants))
	})
}

func grant(a *service.Account, now time.Time, grants []service.RoleGrant) error {
	if len(grants) == 0 {
		return Refusal("name a role")
	}
	if err := checkSoleRole(a, grants); err != nil {
		return err
	}
	a.Grants = a.InForce(now)
	for _, g := range grants {
		if !g.Until.IsZero() && !now.Before(g.Until) {
			return Refusal("the grant's end has already passed")
		}
		a.Grants = append(slices.DeleteFunc(a.Grants, g.Same), g)
	}
	return nil
}

// checkSoleRole keeps the roles application and connector for tokens that have no other grant. It looks only
// at what is being granted, so an account that an earlier release gave such a role can still be changed.
func checkSoleRole(a *service.Account, grants []service.RoleGrant) error {
	several := slices.ContainsFunc(slices.Concat(a.Grants, grants), func(g service.RoleGrant) bool { return !g.Same(grants[0]) })
	for _, role := range []string{service.Application, service.Connector} {
		isIt := func(g service.RoleGrant) bool { return g.Role == role }
		held, given := slices.ContainsFunc(a.Grants, isIt), slices.ContainsFunc(grants, isIt)
		switch {
		case !a.Token && given && !held:
			return refuse("the role %s is for a program's token, not for a person; holdpoint token add makes one", role)
		case a.Token && (held || given) && several:
			return refuse("a token with the role %s has that one role, in one workflow or in all, so add another token", role)
		}
	}
	return nil
}

// Revoke ends one grant: that of a role in one workflow or, if workflow is empty, the one for every
// workflow. The user's other grants of the role stay.
func (s *Service) Revoke(user, role, workflow string) error {
	return s.revoke(user, service.RoleGrant{Role: role, Workflow: workflow}.Same)
}

// RevokeEverywhere ends all of a user's grants of a role.
func (s *Service) RevokeEverywhere(user, role string) error {
	return s.revoke(user, func(g service.RoleGrant) bool { return g.Role == role })
}

func (s *Service) revoke(user string, ends func(service.RoleGrant) bool) error {
	return s.administer(user, func(k *keyring, a service.Account) error {
		if err := checkRolesAreLocal(a); err != nil {
			return err
		}
		ended := slices.DeleteFunc(slices.Clone(a.Grants), func(g service.RoleGrant) bool { return !ends(g) })
		if len(ended) == 0 {
			return refuse("the account %s has no such grant; its roles are: %s", a.User, service.Describe(a.InForce(k.tx.Now())))
		}
		a.Grants = slices.DeleteFunc(slices.Clone(a.Grants), ends)
		return k.save(a, s.by, "revoked "+service.Describe(ended))
	})
}

func checkRolesAreLocal(a service.Account) error {
	if a.External() {
		return refuse("the roles of %s follow from groups at the identity provider, so change them there, or suspend the account", a.User)
	}
	return nil
}

// Rename changes a person's name or e-mail address, leaving whichever is empty as it is. Only the
// host may, since a confirmation and every signature rest on them.
func (s *Service) Rename(user, name, email string) error {
	return s.administer(user, func(k *keyring, a service.Account) error {
		switch {
		case s.by != service.Host:
			return Refusal("a name or an address can be changed only on the host")
		case a.External():
			return refuse("the name and address of %s come from the identity provider", a.User)
		}
		a.Remember(a.Email)
		rename(&a, strings.TrimSpace(name))
		a.Email = cmp.Or(strings.TrimSpace(email), a.Email)
		if err := k.checkEmail(a.Email); err != nil {
			return err
		}
		return k.save(a, s.by, "changed the name or address")
	})
}

// Retitle gives a person the job title that their signatures show from now on. It may be empty.
func (s *Service) Retitle(user, title string) error {
	title = strings.TrimSpace(title)
	return s.administer(user, func(k *keyring, a service.Account) error {
		switch {
		case a.Token:
			return refuse("the account %s is a program's token, which signs nothing", a.User)
		case a.JobTitle == title:
			return nil
		}
		change := fmt.Sprintf("changed the job title from %s to %s", cmp.Or(a.JobTitle, "none"), cmp.Or(title, "none"))
		a.JobTitle = title
		return k.save(a, s.by, change)
	})
}

// rename gives a a new full name, unless that is empty, and remembers the old one.
func rename(a *service.Account, name string) {
	if name != "" && name != a.Name {
		a.Remember(a.Name)
		a.Name = name
	}
}

// checkEmail keeps one person from being given a second account under the same address.
func (k *keyring) checkEmail(email string) error {
	for _, other := range k.tx.Service().Accounts {
		if email != "" && other.User != k.user && !other.Disabled && strings.EqualFold(other.Email, email) {
			return refuse("the account %s has that e-mail address, and a person has only one account", other.User)
		}
	}
	return nil
}

// Disable ends a person's or a program's access for good. The account stays on record.
func (s *Service) Disable(user string) error {
	return s.administer(user, func(k *keyring, a service.Account) error {
		if !a.Token { // a token's secrets open nothing from now on, and are kept to tell their holder why
			k.void()
		}
		a.Disabled, a.Suspended, a.Passkeys = true, false, nil
		return k.save(a, s.by, "disabled the account")
	})
}

// Suspend ends a person's sign-ins, and leaves them with no role until Reinstate, whatever an
// identity provider says of them.
func (s *Service) Suspend(user string) error {
	return s.administer(user, func(k *keyring, a service.Account) error {
		switch {
		case a.Token:
			return refuse("the account %s is a program's token, so disable it and add another", a.User)
		case a.Suspended:
			return nil
		}
		k.endPasses("")
		a.Suspended = true
		return k.save(a, s.by, "suspended the account")
	})
}

// Reinstate ends a suspension. The person's grants, password and passkeys count again.
func (s *Service) Reinstate(user string) error {
	return s.administer(user, func(k *keyring, a service.Account) error {
		if !a.Suspended {
			return nil
		}
		a.Suspended = false
		return k.save(a, s.by, "reinstated the account")
	})
}

// ErrSuspended is returned to a suspended person who has proved who they are.
const ErrSuspended Refusal = "your account here is suspended, until an administrator reinstates it"

// Unlock lifts a lock before its time.
func (s *Service) Unlock(user string) error {
	return s.administer(user, func(k *keyring, a service.Account) error {
		if !k.locked() {
			return refuse("the account %s is not locked", a.User)
		}
		k.LockedUntil = time.Time{}
		k.record(service.Access{Act: service.Unlocked, By: s.by, Reason: s.reason})
		return nil
	})
}

// RevokePasskey stops one of a user's passkeys from signing. Anyone may revoke their own.
func (s *Service) RevokePasskey(user string, id []byte) error {
	revoke := func(k *keyring, a service.Account) error {
		i := slices.IndexFunc(a.Passkeys, func(key evidence.Key) bool { return bytes.Equal(key.ID, id) })
		if i < 0 {
			return refuse("the account %s has no such passkey", a.User)
		}
		change := "revoked the passkey " + a.Passkeys[i].Name
		a.Passkeys = slices.Delete(slices.Clone(a.Passkeys), i, i+1)
		return k.save(a, s.by, change)
	}
	if user == s.by {
		if err := s.checkReason(); err != nil {
			return err
		}
		return s.withAccount(user, revoke)
	}
	return s.administer(user, revoke)
}

// administer runs change on a copy of someone else's account, if s may.
func (s *Service) administer(user string, change func(*keyring, service.Account) error) error {
	return s.withAccount(UserName(user), func(k *keyring, a service.Account) error {
		if err := s.authorise(k); err != nil {
			return err
		}
		return change(k, a)
	})
}

func (s *Service) authorise(k *keyring) error {
	admin := k.tx.Service().Accounts[s.by]
	switch {
	case s.by == service.Host:
		return s.checkReason()
	case admin == nil || !admin.Administers(k.tx.Now()):
		return ErrNotAdmin
	case s.by == k.user:
		return Refusal("nobody changes their own account, so ask another administrator")
	case !vouchedFor(k.tx, s.by):
		return ErrUnvouched
	}
	return s.checkReason()
}

// ErrNotAdmin is returned for a change to an account by someone who may make none.
const ErrNotAdmin Refusal = "only an administrator whose own account is confirmed can change accounts"
