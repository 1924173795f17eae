// Package identity keeps the local accounts and checks their passwords, sign-ins and tokens.
//
// Who holds which role, and what happened to their credentials, is in the log. The credentials
// themselves are notes beside it, and only ever as digests.
package identity

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/visible"
)

// Reviewer is the role that approves where a policy names no other.
const Reviewer = "reviewer"

// Service manages the accounts of one store. It keeps nothing in memory, so a change made by
// another process takes effect at once.
type Service struct {
	store   *store.Store
	hashing chan struct{} // holds a value for each password being hashed
}

// New returns the service for s.
func New(s *store.Store) *Service {
	return &Service{store: s, hashing: make(chan struct{}, maxHashing)}
}

// Invite creates a person's account, and returns the token of the one-time link with which they
// set their password. User names are kept in lower case. With no roles, the person is a Reviewer.
func (s *Service) Invite(user, name string, roles []string) (token string, err error) {
	if len(roles) == 0 {
		roles = []string{Reviewer}
	}
	return s.create(service.Account{User: userName(user), Name: strings.TrimSpace(name), Grants: grants(roles...)})
}

// AddToken creates a program's account, and returns its bearer token.
func (s *Service) AddToken(name, role string) (secret string, err error) {
	return s.create(service.Account{User: userName(name), Name: strings.TrimSpace(name), Grants: grants(role), Token: true})
}

func (s *Service) create(a service.Account) (secret string, err error) {
	if err := check(a); err != nil {
		return "", err
	}
	err = s.edit(a.User, func(k *keyring) error {
		if k.account() != nil {
			return fmt.Errorf("the name %s is taken; a name is never given out twice", a.User)
		}
		k.save(a)
		if a.Token {
			secret = k.issue(bearer)
		} else {
			secret = k.invite()
		}
		return nil
	})
	return secret, err
}

// Reinvite voids a person's password, sign-ins and earlier link, lifts any lock, and returns the
// token of a new one-time link.
func (s *Service) Reinvite(user string) (token string, err error) {
	err = s.edit(userName(user), func(k *keyring) error {
		switch a := k.account(); {
		case a == nil:
			return fmt.Errorf("no account is named %q", user)
		case a.Token:
			return fmt.Errorf("%s is a program's token, which has no password", a.User)
		case a.Disabled:
			return fmt.Errorf("%s is disabled", a.User)
		}
		token = k.invite()
		return nil
	})
	return token, err
}

// Disable ends a person's or a program's access for good. The account stays on record.
func (s *Service) Disable(user string) error {
	return s.edit(userName(user), func(k *keyring) error {
		if k.account() == nil {
			return fmt.Errorf("no account is named %q", user)
		}
		if a := *k.account(); !a.Disabled {
			a.Disabled = true
			k.save(a)
			k.void()
		}
		return nil
	})
}

func grants(roles ...string) (all []service.Grant) {
	for _, role := range slices.Compact(slices.Sorted(slices.Values(roles))) {
		all = append(all, service.Grant{Role: role})
	}
	return all
}

func userName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

var (
	validUser = regexp.MustCompile(`^[a-z0-9][a-z0-9._@+-]{0,99}$`)
	validRole = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
)

func check(a service.Account) error {
	roles := a.Roles(time.Time{})
	for _, role := range roles {
		if !validRole.MatchString(role) {
			return fmt.Errorf("the role %q is not a lower-case word such as reviewer or qa-lead", role)
		}
	}
	approver := func(role string) bool { return !service.BuiltIn(role) }
	switch {
	case !validUser.MatchString(a.User):
		return fmt.Errorf("the name %q must begin with a letter or a digit, and have at most 100 letters, digits and any of . _ @ + -", a.User)
	case a.Name == "" || utf8.RuneCountInString(a.Name) > 200 || !utf8.ValidString(a.Name) || visible.Line(a.Name) != a.Name:
		return errors.New("the full name, which signatures show, must be 1 to 200 visible characters")
	case a.Token:
	case slices.Contains(roles, service.Executor):
		return errors.New("the role executor is for a program's token, not for a person")
	case slices.ContainsFunc(roles, service.BuiltIn) && slices.ContainsFunc(roles, approver):
		return errors.New("an admin or an auditor never approves, so that account cannot hold an approver's role too")
	}
	return nil
}
