package evidence

import "time"

// Method is the way in which a signer proved who they are, afresh for one statement.
type Method string

// The methods.
const (
	Password Method = "password"
	OIDC     Method = "oidc"
	Passkey  Method = "passkey"
)

// Proof is what was checked before a signature was taken. It never holds a secret.
type Proof struct {
	Method    Method     `json:"method"`
	Claims    *Claims    `json:"claims,omitzero"`    // with OIDC
	Assertion *Assertion `json:"assertion,omitzero"` // with Passkey

	// Sitting is set if a password was given without the user name. It is the entry of the full
	// signature that the signer had made earlier in the same sitting.
	Sitting int64 `json:"sitting,omitzero"`
}

// Claims is the part of an identity provider's ID token by which a signature was judged.
type Claims struct {
	Issuer   string    `json:"iss"`
	Subject  string    `json:"sub"`
	Nonce    string    `json:"nonce"` // the statement's digest
	AuthTime time.Time `json:"auth_time"`
	ACR      string    `json:"acr,omitzero"`
	AMR      []string  `json:"amr,omitempty"`
}
