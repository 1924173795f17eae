// Package grant lets an MCP server check that Holdpoint's gateway has allowed a call, and learn who
// signed for it. It is described in docs/reference/gateway.md.
package grant

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// Header is the request header that has the grant, as a JWT signed with EdDSA.
	Header = "Holdpoint-Grant"
	// Type is the "typ" in that JWT's own header.
	Type = "holdpoint-grant+jwt"
	// KeysPath is where the gateway and the console serve the public keys, as a JWK set.
	KeysPath = "/.well-known/jwks.json"
	// Life is how long a grant is valid.
	Life = 2 * time.Minute
)

// Grant is Holdpoint's leave for one call to one tool. It is the JWT's payload.
type Grant struct {
	Issuer         string `json:"iss"` // the name of Holdpoint's log
	System         string `json:"aud"` // as the policy names it
	IdempotencyKey string `json:"jti"` // also sent as the header Idempotency-Key
	IssuedAt       int64  `json:"iat"` // in seconds since 1970, as is ExpiresAt
	ExpiresAt      int64  `json:"exp"`

	Tool            string `json:"tool"`
	InputDigest     string `json:"input_digest"`     // the SHA-256 of the arguments' bytes, as in Holdpoint's evidence
	CanonicalDigest string `json:"canonical_digest"` // see the function of that name
	DecidedBy       string `json:"decided_by"`       // "human", "rule", or "lookup" for Holdpoint's own read of a record

	// The rest is empty for a lookup, and for a tool that the policy allows outright.
	Session        string     `json:"session_id,omitzero"`
	CallID         string     `json:"call_id,omitzero"`
	Requester      string     `json:"requester,omitzero"`       // who started the session; empty if nothing says
	RequesterBasis string     `json:"requester_basis,omitzero"` // "verified", "asserted" or "metadata"
	Approvers      []Approver `json:"approvals,omitzero"`       // empty if a rule allowed the call
}

// Approver is a person who signed for a call.
type Approver struct {
	User string    `json:"user"` // the account
	Name string    `json:"name"`
	Role string    `json:"role"` // in which they signed
	Time time.Time `json:"time"`
}

// CanonicalDigest returns the SHA-256, in hex, of a call's arguments in the form of RFC 8785. A server
// can work it out after its SDK has decoded them. No arguments, or null, count as an empty object.
func CanonicalDigest(arguments []byte) (string, error) {
	canonical := jsontext.Value(arguments).Clone()
	if len(canonical) == 0 || canonical.Kind() == 'n' {
		canonical = jsontext.Value("{}")
	}
	if err := canonical.Canonicalize(); err != nil {
		return "", err
	}
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:]), nil
}
