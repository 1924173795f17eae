// Package softkey is a passkey in software, with which qualify and the tests play a person's device.
package softkey

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"

	"github.com/go-webauthn/webauthn/protocol/webauthncbor"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
)

// The flags of authenticator data.
const (
	UserPresent  = 0x01
	userVerified = 0x04
	hasKey       = 0x40
)

// Device is a passkey in software, which can misbehave in ways that a browser's cannot.
type Device struct {
	ID      []byte
	Origin  string
	Flags   byte
	host    string
	private ed25519.PrivateKey
}

// New returns a device that behaves, for the console at an origin.
func New(origin string) Device {
	console, _ := url.Parse(origin)           // the server has checked it
	_, private, _ := ed25519.GenerateKey(nil) // it cannot fail
	return Device{[]byte(rand.Text()), origin, UserPresent | userVerified, console.Hostname(), private}
}

func (d Device) data(ceremony string, challenge evidence.Hash, flags byte) (client, authenticator []byte) {
	sum := sha256.Sum256([]byte(d.host))
	encoded := base64.RawURLEncoding.EncodeToString(challenge[:])
	client = fmt.Appendf(nil, `{"type":%q,"challenge":%q,"origin":%q}`, ceremony, encoded, d.Origin)
	return client, append(sum[:], d.Flags|flags, 0, 0, 0, 0)
}

// Assert signs a challenge.
func (d Device) Assert(challenge evidence.Hash) *evidence.Assertion {
	client, authenticator := d.data("webauthn.get", challenge, 0)
	sum := sha256.Sum256(client)
	signature := ed25519.Sign(d.private, slices.Concat(authenticator, sum[:]))
	return &evidence.Assertion{Key: d.ID, ClientData: client, AuthenticatorData: authenticator, Signature: signature}
}

// Create answers the challenge of an enrolment.
func (d Device) Create(challenge evidence.Hash) identity.NewPasskey {
	// Maps of numbers and bytes always encode.
	key, _ := webauthncbor.Marshal(map[int]any{1: 1, 3: -8, -1: 6, -2: []byte(d.private[ed25519.SeedSize:])})
	client, authenticator := d.data("webauthn.create", challenge, hasKey)
	attestation, _ := webauthncbor.Marshal(map[string]any{
		"fmt": "none", "attStmt": map[string]any{},
		"authData": slices.Concat(authenticator, make([]byte, 16), []byte{0, byte(len(d.ID))}, d.ID, key),
	})
	return identity.NewPasskey{ClientData: client, Attestation: attestation, Assertion: *d.Assert(challenge)}
}
