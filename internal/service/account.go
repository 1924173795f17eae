package service

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
	User     string  `json:"user"`
	Name     string  `json:"name"`
	Email    string  `json:"email,omitzero"` // for notices; it identifies nobody
	Grants   []Grant `json:"grants"`
	Token    bool    `json:"token,omitzero"` // a program's
	Disabled bool    `json:"disabled,omitzero"`
	Enrolled bool    `json:"enrolled,omitzero"` // the holder has a credential of their own

	// InvitedBy is the person who last invited or reset the account in the console. Until someone
	// else confirms who holds it, that person may be the holder.
	InvitedBy string              `json:"invited_by,omitzero"`
	Confirmed *evidence.Signature `json:"confirmed,omitzero"` // since that invitation

	Entry int64 `json:"entry,omitzero"` // of the latest change; set by the fold
}

// Grant gives a role.
type Grant struct {
	Role     string    `json:"role"`
	Workflow string    `json:"workflow,omitzero"` // empty for every workflow
	Until    time.Time `json:"until,omitzero"`    // zero for no end
}

func (g Grant) valid(now time.Time) bool { return g.Until.IsZero() || now.Before(g.Until) }

// Roles lists the roles that the account holds at the given time, in any workflow.
func (a *Account) Roles(now time.Time) (roles []string) {
	for _, g := range a.Grants {
		if g.valid(now) && !a.Disabled && !slices.Contains(roles, g.Role) {
			roles = append(roles, g.Role)
		}
	}
	return roles
}

// Has reports whether the account holds role at the given time, in any workflow.
func (a *Account) Has(role string, now time.Time) bool { return slices.Contains(a.Roles(now), role) }

// ApproverRoles lists the roles in which the account can approve in a workflow. A session that is
// in several needs the role in each. The empty workflow takes a grant for every workflow.
func (a *Account) ApproverRoles(workflow string, now time.Time) []string {
	roles := a.Roles(now)
	if a.Token || slices.ContainsFunc(roles, BuiltIn) {
		return nil
	}
	return slices.DeleteFunc(roles, func(role string) bool {
		for part := range strings.SplitSeq(workflow, "+") {
			if !slices.ContainsFunc(a.Grants, func(g Grant) bool { return g.Role == role && g.valid(now) && (g.Workflow == "" || g.Workflow == part) }) {
				return true
			}
		}
		return false
	})
}

// Is reports whether name, as session metadata gives it, stands for the account's holder.
func (a *Account) Is(name string) bool {
	name = strings.TrimSpace(name)
	return name != "" && (strings.EqualFold(name, a.User) || strings.EqualFold(name, a.Email))
}

// Unconfirmed reports whether the account waits for a second person to confirm who holds it.
func (a *Account) Unconfirmed() bool { return a.InvitedBy != "" && a.Confirmed == nil }

// Signs reports whether the account's holder can put their name to anything.
func (a *Account) Signs(now time.Time) bool {
	roles := a.Roles(now)
	return !a.Token && a.Enrolled && !a.Unconfirmed() && len(roles) > 0 && !slices.Contains(roles, Auditor)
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
			a.Entry, s.Accounts[a.User] = e.Seq, &a
			s.countSigners(e.Time)
		})
	case KindAccess:
		return nil
	}
	return fmt.Errorf("its kind %q is unknown to this build", e.Kind)
}
