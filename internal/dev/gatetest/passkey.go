package gatetest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/go-webauthn/webauthn/protocol/webauthncbor"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
)

const host = "holdpoint.example.com"

// Origin is the console for which a Device is made.
const Origin = "https://" + host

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
	private ed25519.PrivateKey
}

// NewDevice returns a device that behaves.
func NewDevice() Device {
	_, private, _ := ed25519.GenerateKey(nil) // it cannot fail
	return Device{[]byte(rand.Text()), Origin, UserPresent | userVerified, private}
}

func (d Device) data(ceremony string, challenge evidence.Hash, flags byte) (client, authenticator []byte) {
	sum := sha256.Sum256([]byte(host))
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
func (d Device) Create(f *Feed, challenge evidence.Hash) identity.NewPasskey {
	key, err := webauthncbor.Marshal(map[int]any{1: 1, 3: -8, -1: 6, -2: []byte(d.private[ed25519.SeedSize:])})
	f.Must(err)
	client, authenticator := d.data("webauthn.create", challenge, hasKey)
	attestation, err := webauthncbor.Marshal(map[string]any{
		"fmt": "none", "attStmt": map[string]any{},
		"authData": slices.Concat(authenticator, make([]byte, 16), []byte{0, byte(len(d.ID))}, d.ID, key),
	})
	f.Must(err)
	return identity.NewPasskey{ClientData: client, Attestation: attestation, Assertion: *d.Assert(challenge)}
}

// Passkey gives a person a new passkey.
func (f *Feed) Passkey(user string) Device {
	f.t.Helper()
	challenge, err := f.Identity.BeginEnrolment(user, "this browser")
	f.Must(err)
	d := NewDevice()
	f.Must(f.Identity.Enrol(user, "this browser", Origin, "Work phone", d.Create(f, challenge)))
	return d
}
