package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
)

// The kinds of entry about access. The key is the user name.
const (
	KindAccount = evidence.KindAccount // Account; it replaces any earlier one of the same user
	KindAccess  = "access"             // Access; the key is empty if the name that was tried is nobody's
)

// KindLogin is the kind of the entries whose data is a LoginTerms. The latest is in force.
const KindLogin = "login-terms"

// LoginTerms is what a signing login at an identity provider must show: one value of each list that
// is not empty.
type LoginTerms struct {
	ACR []string `json:"acr,omitempty"`
	AMR []string `json:"amr,omitempty"`
}

// Words says what the terms ask, as a sentence.
func (t LoginTerms) Words() string {
	either := func(values []string) string { return cmp.Or(strings.Join(values, " or "), "any") }
	return fmt.Sprintf("A signing login at the identity provider needs this: acr %s; amr %s.", either(t.ACR), either(t.AMR))
}

// The built-in roles. Every other role is one that a policy can name as an approver.
const (
	Admin    = "admin"
	Auditor  = "auditor"
	Executor = "executor" // a program that runs custom tools; it reads nothing
)

// These stand in for a user name where no account acted.
const (
	Host     = "(host)"     // whoever runs commands on the store
	Provider = "(provider)" // the identity provider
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

	// Suspended leaves the account with no role until it is reinstated. Its grants are kept.
	Suspended bool `json:"suspended,omitzero"`

	// Issuer and Subject say who the holder is at an identity provider. They are empty for a local account.
	Issuer  string `json:"issuer,omitzero"`
	Subject string `json:"subject,omitzero"`

	Aliases  []string       `json:"aliases,omitempty"`  // other names and addresses that the holder has gone by
	Passkeys []evidence.Key `json:"passkeys,omitempty"` // those that can sign

	// InvitedBy is the person who last invited or reset the account in the console. Until someone
	// else confirms who holds it, that person may be the holder.
	InvitedBy string              `json:"invited_by,omitzero"`
	Confirmed *evidence.Signature `json:"confirmed,omitzero"` // since that invitation

	// The latest change: who made it, what it was, and its entry, which the fold sets.
	By     string `json:"by,omitzero"`
	Change string `json:"change,omitzero"`
	Entry  int64  `json:"entry,omitzero"`
}

// Grant gives a role.
type Grant struct {
	Role     string    `json:"role"`
	Workflow string    `json:"workflow,omitzero"` // empty for every workflow
	Until    time.Time `json:"until,omitzero"`    // zero for no end
	Training string    `json:"training,omitzero"` // the record of the training behind it
}

func (g Grant) valid(now time.Time) bool { return g.Until.IsZero() || now.Before(g.Until) }

// Same reports whether two grants give the same role in the same place.
func (g Grant) Same(other Grant) bool { return g.Role == other.Role && g.Workflow == other.Workflow }

func (g Grant) String() string {
	words := g.Role
	if g.Workflow != "" {
		words += " in " + g.Workflow
	}
	if !g.Until.IsZero() {
		words += " until " + g.Until.UTC().Format("2006-01-02 15:04 MST")
	}
	return words
}

// Describe puts grants in words.
func Describe(grants []Grant) string {
	var parts []string
	for _, g := range grants {
		parts = append(parts, g.String())
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// InForce returns a new list of the grants that have not ended at the given time, suspended or not.
func (a *Account) InForce(now time.Time) []Grant {
	return slices.DeleteFunc(slices.Clone(a.Grants), func(g Grant) bool { return a.Disabled || !g.valid(now) })
}

// Roles lists the roles that the account holds at the given time, in any workflow.
func (a *Account) Roles(now time.Time) (roles []string) {
	for _, g := range a.Grants {
		if g.valid(now) && !a.Disabled && !a.Suspended && !slices.Contains(roles, g.Role) {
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

// External reports whether the holder signs in at an identity provider.
func (a *Account) External() bool { return a.Issuer != "" }

// Administers reports whether the holder may change other accounts. An unconfirmed administrator
// may not: whoever issued the link could act as one, and then confirm what that account had done.
func (a *Account) Administers(now time.Time) bool { return a.Has(Admin, now) && a.Signs(now) }

// Standing says in a word or two how far the account can be used.
func (a *Account) Standing(now time.Time) string {
	switch {
	case a.Disabled:
		return "disabled"
	case a.Suspended:
		return "suspended"
	case len(a.Roles(now)) == 0:
		return "no role"
	case a.Token:
		return "token"
	case !a.Enrolled:
		return "invited"
	case a.Unconfirmed():
		return "unconfirmed"
	}
	return "active"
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
	Invited       Act = "invited" // which voids the account's password, passkeys and sign-ins
	PasswordSet   Act = "password_set"
	SignedIn      Act = "signed_in"
	Vouched       Act = "vouched" // the identity provider said again who the holder is, and in which groups
	SignedOut     Act = "signed_out"
	TimedOut      Act = "timed_out" // a sign-in, noticed when it is next shown
	SignInFailed  Act = "sign_in_failed"
	SigningFailed Act = "signing_failed"
	Locked        Act = "locked"
	Unlocked      Act = "unlocked"
)

// Access is something that happened to an account's credentials. It never holds a secret.
type Access struct {
	Act     Act             `json:"act"`
	By      string          `json:"by,omitzero"`                   // who invited or unlocked
	Method  evidence.Method `json:"method,omitzero"`               // of a sign-in
	Cause   string          `json:"cause,omitzero"`                // of a failure
	Refused int             `json:"refused_while_locked,omitzero"` // attempts since the last such entry that have none of their own
}

func (s *State) applyAccess(e evidence.Entry) error {
	switch e.Kind {
	case KindAccount:
		return fold.With(e, func(a Account) {
			if s.Accounts == nil {
				s.Accounts = map[string]*Account{}
			}
			a.Entry, s.Accounts[a.User] = e.Seq, &a
			s.countSigners(e.Time)
		})
	case KindAccess, KindLogin:
		return nil
	}
	return fmt.Errorf("its kind %q is unknown to this build", e.Kind)
}
