package service

import (
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
)

// The kinds of entry about access. The key is the user name.
const (
	KindAccount = "account" // Account
	KindAccess  = "access"  // Access
)

// Account is a person, or a program that holds a token.
type Account struct {
	User  string   `json:"user"`
	Name  string   `json:"name"`
	Roles []string `json:"roles"`
	Token bool     `json:"token,omitzero"` // a program's; it never signs
}

// Has reports whether the account holds role.
func (a *Account) Has(role string) bool { return slices.Contains(a.Roles, role) }

// Access is something that happened to an account's credentials.
type Access struct {
	What string `json:"what"`
}

func (s *State) applyAccess(e evidence.Entry) error {
	switch e.Kind {
	case KindAccount:
		return with(e, func(a Account) {
			if s.Accounts == nil {
				s.Accounts = map[string]*Account{}
			}
			s.Accounts[a.User] = &a
		})
	case KindAccess:
		return nil
	}
	return fmt.Errorf("its kind %q is unknown to this build", e.Kind)
}
