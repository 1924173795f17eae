package service

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// AccessAct is what an Access entry records.
type AccessAct string

// The acts.
const (
	Invited       AccessAct = "invited" // which voids the account's password, passkeys and sign-ins
	PasswordSet   AccessAct = "password_set"
	SignedIn      AccessAct = "signed_in"
	Halfway       AccessAct = "asked_for_passkey" // the password was right, and the second factor is still to come
	Vouched       AccessAct = "vouched"           // the identity provider said again who the holder is, and in which groups
	SignedOut     AccessAct = "signed_out"
	TimedOut      AccessAct = "timed_out" // a sign-in, noticed when it is next shown
	SignInFailed  AccessAct = "sign_in_failed"
	SigningFailed AccessAct = "signing_failed"
	LoginRefused  AccessAct = "login_refused" // for what the identity provider said or left out; no failed attempt
	PasskeyLink   AccessAct = "passkey_link"  // with which the holder may add a passkey without a new login
	Locked        AccessAct = "locked"
	Unlocked      AccessAct = "unlocked"
)

// IsRefusal reports whether someone was turned away at a sign-in or a signing.
func (a AccessAct) IsRefusal() bool {
	return a == SignInFailed || a == SigningFailed || a == LoginRefused
}

// Access is something that happened to an account's credentials. It never holds a secret.
type Access struct {
	Act     AccessAct       `json:"act"`
	By      string          `json:"by,omitzero"`                   // who invited or unlocked
	Method  evidence.Method `json:"method,omitzero"`               // of a sign-in
	Cause   string          `json:"cause,omitzero"`                // of a failure
	Refused int             `json:"refused_while_locked,omitzero"` // attempts since the last such entry that have none of their own

	Reason  string `json:"reason,omitzero"`  // see Why; empty if none was given
	Passkey string `json:"passkey,omitzero"` // the id of a sign-in's second factor, in base64url
}

// Why is a sentence on the reason for an unlocking or a passkey link, and otherwise empty.
func (a Access) Why() string {
	if a.Act != Unlocked && a.Act != PasskeyLink {
		return ""
	}
	return why(a.Reason)
}

// SecondFactor begins or ends the need for a passkey, after the password, at each local sign-in.
type SecondFactor struct {
	Required bool   `json:"required"`
	Reason   string `json:"reason,omitzero"`
}

func (s *State) secondFactorSet(_ call.Stamp, f SecondFactor) { s.SecondFactor = f.Required }

func (f SecondFactor) told() (who, text string) {
	if f.Required {
		return Host, "A local sign-in needs a passkey as well as the password. " + why(f.Reason)
	}
	return Host, "A local sign-in needs only the password. " + why(f.Reason)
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
