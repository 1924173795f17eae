package service

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
)

// AccessAct is what an Access entry records.
type AccessAct string

// The acts.
const (
	Invited       AccessAct = "invited" // which voids the account's password, passkeys and sign-ins
	PasswordSet   AccessAct = "password_set"
	SignedIn      AccessAct = "signed_in"
	Vouched       AccessAct = "vouched" // the identity provider said again who the holder is, and in which groups
	SignedOut     AccessAct = "signed_out"
	TimedOut      AccessAct = "timed_out" // a sign-in, noticed when it is next shown
	SignInFailed  AccessAct = "sign_in_failed"
	SigningFailed AccessAct = "signing_failed"
	Locked        AccessAct = "locked"
	Unlocked      AccessAct = "unlocked"
)

// Access is something that happened to an account's credentials. It never holds a secret.
type Access struct {
	Act     AccessAct       `json:"act"`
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
