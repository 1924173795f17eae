package service

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// The built-in roles. Every other role is one that a policy can name as an approver.
const (
	Admin    = "admin"
	Auditor  = "auditor"
	Executor = "executor" // a program that runs custom tools; it reads nothing
)

// The roles of the tokens that go through the proxy and the gateway, and read no evidence. They are not
// [BuiltIn], since earlier releases let a person hold a role of either name, and approve in it.
const (
	Application = "application"
	Connector   = "connector"
)

// IsSoleRole reports whether a token with the role can have no other.
func IsSoleRole(role string) bool { return role == Application || role == Connector }

// These stand in for a user name where no account acted.
const (
	Host     = "(host)"     // whoever runs commands on the store
	Provider = "(provider)" // the identity provider
)

// BuiltIn reports whether role is one of those that never sign.
func BuiltIn(role string) bool { return role == Admin || role == Auditor || role == Executor }

// Account is a person, or a program that holds a token. A user name is never given out twice.
type Account struct {
	User     string      `json:"user"`
	Name     string      `json:"name"`
	Email    string      `json:"email,omitzero"` // for notices; it identifies nobody
	Grants   []RoleGrant `json:"grants"`
	Token    bool        `json:"token,omitzero"` // a program's
	Disabled bool        `json:"disabled,omitzero"`
	Enrolled bool        `json:"enrolled,omitzero"` // the holder has a credential of their own

	JobTitle string     `json:"job_title,omitzero"`
	Accepted Acceptance `json:"accepted,omitzero"` // of what a signature means, since the last invitation

	// Suspended leaves the account with no role until it is reinstated. Its grants are kept.
	Suspended bool `json:"suspended,omitzero"`

	// Issuer and Subject say who the holder is at an identity provider. They are empty for a local account.
	Issuer  string `json:"issuer,omitzero"`
	Subject string `json:"subject,omitzero"`

	// UnverifiedEmail is an address that the provider gave and did not verify. Its holder may have
	// chosen it, so it is only where their own notices go. It is empty if there is an Email.
	UnverifiedEmail string `json:"unverified_email,omitzero"`

	Aliases  []string       `json:"aliases,omitempty"`  // other names and addresses that the holder has gone by
	Passkeys []evidence.Key `json:"passkeys,omitempty"` // those that can sign

	// InvitedBy is the person who last invited or reset the account in the console. Until someone
	// else confirms who holds it, that person may be the holder.
	InvitedBy string              `json:"invited_by,omitzero"`
	Confirmed *evidence.Signature `json:"confirmed,omitzero"` // since that invitation

	// The latest change: who made it, what it was, why, and its entry, which the fold sets.
	By     string `json:"by,omitzero"`
	Change string `json:"change,omitzero"`
	Reason string `json:"reason,omitzero"` // empty if none was given
	Entry  int64  `json:"entry,omitzero"`
}

// Why is a sentence on the reason for the latest change. It is empty where none was asked for.
func (a Account) Why() string {
	if a.Reason == "" && (a.By == a.User || a.By == Provider) {
		return ""
	}
	return why(a.Reason)
}

func why(reason string) string {
	if reason == "" {
		return "No reason was given."
	}
	return "Reason: " + reason
}

// RoleGrant gives a role.
type RoleGrant struct {
	Role     string    `json:"role"`
	Workflow string    `json:"workflow,omitzero"` // empty for every workflow
	Until    time.Time `json:"until,omitzero"`    // zero for no end
	Training string    `json:"training,omitzero"` // the record of the training behind it
}

func (g RoleGrant) valid(now time.Time) bool { return g.Until.IsZero() || now.Before(g.Until) }

// Same reports whether two grants give the same role in the same place.
func (g RoleGrant) Same(other RoleGrant) bool {
	return g.Role == other.Role && g.Workflow == other.Workflow
}

func (g RoleGrant) String() string {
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
func Describe(grants []RoleGrant) string {
	var parts []string
	for _, g := range grants {
		parts = append(parts, g.String())
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// InForce returns a new list of the grants that have not ended at the given time, suspended or not.
func (a *Account) InForce(now time.Time) []RoleGrant {
	return slices.DeleteFunc(slices.Clone(a.Grants), func(g RoleGrant) bool { return a.Disabled || !g.valid(now) })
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

// AsToken reports whether the account, which may be nil, is a token with the role Application or
// Connector at the given time. The workflow is empty if the token reaches every session.
func (a *Account) AsToken(role string, now time.Time) (workflow string, ok bool) {
	if a == nil || !a.Token || a.Disabled || a.Suspended {
		return "", false
	}
	for _, g := range a.Grants {
		if g.Role == role && g.valid(now) {
			return g.Workflow, true
		}
	}
	return "", false
}

// Expires returns when the account's last grant ends. It is zero if one has no end, or there is none.
func (a *Account) Expires() (last time.Time) {
	for _, g := range a.Grants {
		if g.Until.IsZero() {
			return time.Time{}
		}
		if g.Until.After(last) {
			last = g.Until
		}
	}
	return last
}

// ApproverRoles lists the roles in which the account can approve in a workflow. A session that is
// in several needs the role in each. The empty workflow takes a grant for every workflow.
func (a *Account) ApproverRoles(workflow string, now time.Time) []string {
	roles := a.Roles(now)
	if a.Token || slices.ContainsFunc(roles, BuiltIn) {
		return nil
	}
	return slices.DeleteFunc(roles, func(role string) bool {
		lacksRole := func(name string) bool { return !a.hasIn(name, role, now) }
		return lacksRole("") && (workflow == "" || slices.ContainsFunc(verdict.ParseWorkflows(workflow), lacksRole))
	})
}

// hasIn reports whether a grant gives the account a role in just this workflow or, if that is empty, in every one.
func (a *Account) hasIn(workflow, role string, now time.Time) bool {
	return slices.ContainsFunc(a.Grants, func(g RoleGrant) bool { return g.Role == role && g.Workflow == workflow && g.valid(now) })
}

// External reports whether the holder signs in at an identity provider.
func (a *Account) External() bool { return a.Issuer != "" }

// Mailbox is where the holder's notices go. It is empty if they get none.
func (a *Account) Mailbox() string { return cmp.Or(a.Email, a.UnverifiedEmail) }

// Administers reports whether the holder may change other accounts. An unconfirmed administrator
// may not: whoever issued the link could act as one, and then confirm what that account had done.
func (a *Account) Administers(now time.Time) bool { return a.Has(Admin, now) && a.Signs(now) }

// Status says in a word or two how far the account can be used.
func (a *Account) Status(now time.Time) string {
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

// LastChange is the entry that last changed anything of the account.
func (a *Account) LastChange() int64 {
	if a.Confirmed != nil {
		return max(a.Entry, a.Confirmed.Seq)
	}
	return a.Entry
}

func (s *State) accountChanged(at call.Stamp, a Account) {
	if s.Accounts == nil {
		s.Accounts = map[string]*Account{}
	}
	a.Entry = at.Seq
	s.Accounts[a.User] = &a
	s.countSigners(at.Time)
}

func (s *State) holderConfirmed(signature evidence.Signature) error {
	holder := s.Accounts[signature.Subject.Account]
	if holder == nil {
		return errNoSubject(signature)
	}
	holder.Confirmed = &signature
	s.countSigners(signature.Time)
	return nil
}
