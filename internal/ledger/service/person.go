package service

import (
	"net/mail"
	"slices"
	"strings"
)

// A match between names only ever takes authority away, so all of these are generous.

// names lists all that the holder has gone by.
func (a *Account) names() []string {
	all := append([]string{a.User, a.Name, a.Email, a.Subject}, a.Aliases...)
	return slices.DeleteFunc(all, func(name string) bool { return name == "" })
}

// Is reports whether name is one that the holder has gone by.
func (a *Account) Is(name string) bool {
	given := []string{strings.TrimSpace(name)}
	if address, err := mail.ParseAddress(name); err == nil {
		given = append(given, address.Address, address.Name)
	}
	return slices.ContainsFunc(a.names(), func(own string) bool {
		return slices.ContainsFunc(given, func(name string) bool { return strings.EqualFold(name, own) })
	})
}

// answersTo is Is for a name from another system, which may add a domain or leave one out.
func (a *Account) answersTo(name string) bool {
	if a.Is(name) {
		return true
	}
	name = strings.TrimSpace(name)
	name = name[strings.LastIndexAny(name, `\:|`)+1:] // as in CORP\qa, mailto:qa@example.com or ldap|qa
	local, _, isAddress := strings.Cut(name, "@")
	var mailboxes []string
	for _, own := range a.names() {
		if mailbox, _, found := strings.Cut(own, "@"); found {
			mailboxes = append(mailboxes, mailbox)
		}
	}
	switch {
	case a.Is(name):
		return true
	case isAddress: // two addresses that differ are two people
		return len(mailboxes) == 0 && a.Is(local)
	}
	return slices.ContainsFunc(mailboxes, func(mailbox string) bool { return strings.EqualFold(mailbox, name) })
}

// MayHaveStarted reports whether starter, as an application or a session's metadata gives it, may stand for the holder of
// account, under this account or another of theirs.
func (s *State) MayHaveStarted(account *Account, starter string) bool {
	if starter == "" {
		return false
	}
	for _, other := range s.Accounts {
		if other.answersTo(starter) && account.SamePerson(other) {
			return true
		}
	}
	return account.answersTo(starter)
}

// SamePerson reports whether two accounts may be one person's. Someone with a local account comes
// by a second at their first login through an identity provider, so between those a name is enough.
func (a *Account) SamePerson(other *Account) bool {
	if other == nil {
		return false
	}
	sharesName := a.Issuer != other.Issuer && (a.Is(other.User) || other.Is(a.User) || a.Is(other.Name) || other.Is(a.Name))
	return sharesName || a.sharesAddress(other)
}

// sharesAddress reports whether two accounts are one, or have ever shared an e-mail address.
func (a *Account) sharesAddress(other *Account) bool {
	return a.User == other.User || a.hasAddressOf(other) || other.hasAddressOf(a)
}

func (a *Account) hasAddressOf(other *Account) bool {
	return slices.ContainsFunc(append([]string{a.User, a.Email}, a.Aliases...), func(name string) bool {
		return strings.Contains(name, "@") && other.Is(name)
	})
}

// Remember keeps a name for Is, so that dropping it later does not make the holder's sessions another's.
func (a *Account) Remember(name string) {
	name = strings.ToLower(name)
	if name != "" && name != a.User && !slices.Contains(a.Aliases, name) {
		a.Aliases = append(slices.Clip(a.Aliases), name)
	}
}
