package service

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
)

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
