package service

import (
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
)

// The kinds of entry about access. The key is the user name.
const (
	KindAccount = "account" // Account; it replaces any earlier one of the same user
	KindAccess  = "access"  // Access; the key is empty if the name that was tried is nobody's
)

// The built-in roles. Every other role is one that a policy can name as an approver.
const (
	Admin    = "admin"
	Auditor  = "auditor"
	Executor = "executor" // a program that runs custom tools; it reads nothing
)

// BuiltIn reports whether role is one of those that never sign.
func BuiltIn(role string) bool { return role == Admin || role == Auditor || role == Executor }

// Account is a person, or a program that holds a token. A user name is never given out twice.
type Account struct {
	User     string   `json:"user"`
	Name     string   `json:"name"`
	Roles    []string `json:"roles"`
	Token    bool     `json:"token,omitzero"` // a program's
	Disabled bool     `json:"disabled,omitzero"`
}

// Has reports whether the account holds role.
func (a *Account) Has(role string) bool { return slices.Contains(a.Roles, role) }

// Signs reports whether the account may sign at all, whatever roles a policy asks for.
func (a *Account) Signs() bool {
	return !a.Token && !a.Disabled && !slices.ContainsFunc(a.Roles, BuiltIn)
}

// Act is what an Access entry records.
type Act string

// The acts.
const (
	Invited       Act = "invited" // which voids the account's password and sign-ins
	PasswordSet   Act = "password_set"
	SignedIn      Act = "signed_in"
	SignedOut     Act = "signed_out"
	SignInFailed  Act = "sign_in_failed"
	SigningFailed Act = "signing_failed"
	Locked        Act = "locked"
)

// Access is something that happened to an account's credentials. It never holds a secret.
type Access struct {
	Act     Act `json:"act"`
	Refused int `json:"refused_while_locked,omitzero"` // attempts since the last such entry that have none of their own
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
