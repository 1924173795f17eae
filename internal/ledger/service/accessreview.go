package service

import (
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// AccessReview is the body of an entry of evidence.KindAccessReview.
type AccessReview struct {
	Heading
	SecondFactor bool              `json:"second_factor"` // a local sign-in needed a passkey too
	Accounts     []ReviewedAccount `json:"accounts"`      // by user name
}

// ReviewedAccount is a person or a token, as an access review found it.
type ReviewedAccount struct {
	User        string       `json:"user"`
	Name        string       `json:"name"`
	JobTitle    string       `json:"job_title,omitzero"`
	Token       bool         `json:"token,omitzero"`
	Status      string       `json:"standing"`
	Grants      []RoleGrant  `json:"grants"` // in force
	Credentials []Credential `json:"credentials"`
	Remarks     []string     `json:"remarks,omitempty"` // what deserves a look
}

// Credential is one thing by which an account can prove itself.
type Credential struct {
	Kind    CredentialKind `json:"kind"`
	Name    string         `json:"name,omitzero"` // of a passkey or an identity provider
	Since   time.Time      `json:"since"`
	AgeDays int            `json:"age_days"`
	LastUse time.Time      `json:"last_use,omitzero"` // to sign in, to sign or, of a token, at all; zero if never
}

// Words names the credential, as in "passkey Work phone".
func (c Credential) Words() string { return strings.TrimSpace(prose.Spaced(c.Kind) + " " + c.Name) }

// CredentialKind says what a credential is.
type CredentialKind string

// The kinds of credential.
const (
	ByPassword  CredentialKind = "password"
	ByPasskey   CredentialKind = "passkey"
	ByProvider  CredentialKind = "identity_provider"
	BySecret    CredentialKind = "secret"
	ByOldSecret CredentialKind = "old_secret" // one that was replaced, and still works
)
