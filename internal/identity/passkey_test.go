package identity_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/go-webauthn/webauthn/protocol/webauthncbor"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/gatetest"
	"github.com/holdpoint/holdpoint/internal/identity"
	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/storetest"
)

const host, origin = "holdpoint.example.com", "https://holdpoint.example.com"

// The flags of authenticator data.
const userPresent, userVerified, hasKey = 0x01, 0x04, 0x40

// device is a passkey in software, which can misbehave in ways that a browser's cannot.
type device struct {
	id      []byte
	private ed25519.PrivateKey
	origin  string
	flags   byte
}

func newDevice() device {
	_, private, _ := ed25519.GenerateKey(nil) // it cannot fail
	return device{[]byte(rand.Text()), private, origin, userPresent | userVerified}
}

func (d device) data(ceremony string, challenge evidence.Hash, flags byte) (client, authenticator []byte) {
	sum := sha256.Sum256([]byte(host))
	client = fmt.Appendf(nil, `{"type":%q,"challenge":%q,"origin":%q}`, ceremony, base64.RawURLEncoding.EncodeToString(challenge[:]), d.origin)
	return client, append(sum[:], d.flags|flags, 0, 0, 0, 0)
}

func (d device) assert(challenge evidence.Hash) *evidence.Assertion {
	client, authenticator := d.data("webauthn.get", challenge, 0)
	sum := sha256.Sum256(client)
	return &evidence.Assertion{Key: d.id, ClientData: client, AuthenticatorData: authenticator, Signature: ed25519.Sign(d.private, slices.Concat(authenticator, sum[:]))}
}

func (d device) create(f *gatetest.Feed, challenge evidence.Hash) identity.NewPasskey {
	key, err := webauthncbor.Marshal(map[int]any{1: 1, 3: -8, -1: 6, -2: []byte(d.private[ed25519.SeedSize:])})
	f.Must(err)
	client, authenticator := d.data("webauthn.create", challenge, hasKey)
	attestation, err := webauthncbor.Marshal(map[string]any{
		"fmt": "none", "attStmt": map[string]any{}, "authData": slices.Concat(authenticator, make([]byte, 16), []byte{0, byte(len(d.id))}, d.id, key),
	})
	f.Must(err)
	return identity.NewPasskey{ClientData: client, Attestation: attestation, Assertion: *d.assert(challenge)}
}

func enrolled(t *testing.T, f *gatetest.Feed, user string) device {
	t.Helper()
	challenge, err := f.Identity.BeginEnrolment(user, "this browser")
	f.Must(err)
	d := newDevice()
	f.Must(f.Identity.Enrol(user, "this browser", origin, "Work phone", d.create(f, challenge)))
	return d
}

func approval(f *gatetest.Feed, user string) []byte {
	statement, err := f.Gate.Prepare(user, gatetest.Deciding(f.Ask("close", `{}`).Now(), evidence.Allow, "Checked."))
	f.Must(err)
	return statement
}

func TestEnrolmentIsForOneKeyFromOneBrowser(t *testing.T) {
	f := withReviewer(t, storetest.SQLite(t))
	challenge, err := f.Identity.BeginEnrolment("reviewer", "this browser")
	f.Must(err)
	d, unverified := newDevice(), newDevice()
	enrol := func(browser string, answer identity.NewPasskey) error {
		return f.Identity.Enrol("reviewer", browser, origin, "Work phone", answer)
	}
	unverified.flags = userPresent
	unproven := d.create(f, challenge)
	unproven.Assertion.Signature = newDevice().assert(challenge).Signature
	for _, answer := range []identity.NewPasskey{{}, unproven, unverified.create(f, challenge), d.create(f, evidence.Hash{})} {
		is(t, identity.ErrPasskey)(nil, enrol("this browser", answer))
	}
	says(t, enrol("another browser", d.create(f, challenge)), "start again")
	f.Must(enrol("this browser", d.create(f, challenge)))
	says(t, enrol("this browser", newDevice().create(f, challenge)), "start again")

	challenge, err = f.Identity.BeginEnrolment("reviewer", "this browser")
	f.Must(err)
	says(t, enrol("this browser", d.create(f, challenge)), "already been added")
	f.Pass(time.Hour)
	says(t, enrol("this browser", newDevice().create(f, challenge)), "start again")
}

func TestPasskeySignsOnlyItsHoldersOwnStatement(t *testing.T) {
	f := withReviewer(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	f.Person("second", "Second reviewer")
	own, others := enrolled(t, f, "reviewer"), enrolled(t, f, "second")
	statement, theirs := approval(f, "reviewer"), approval(f, "second")
	digest, padded := evidence.StatementDigest(statement), append([]byte(" "), statement...)
	unverified, elsewhere := own, own
	unverified.flags, elsewhere.origin = userPresent, "https://other.example.com"

	for name, test := range map[string]struct {
		statement []byte
		assertion *evidence.Assertion
	}{
		"no assertion":        {statement, nil},
		"another's key":       {statement, others.assert(digest)},
		"another's statement": {theirs, own.assert(evidence.StatementDigest(theirs))},
		"another challenge":   {statement, own.assert(evidence.Hash{})},
		"padded":              {padded, own.assert(evidence.StatementDigest(padded))},
		"user not verified":   {statement, unverified.assert(digest)},
		"another site":        {statement, elsewhere.assert(digest)},
	} {
		t.Run(name, func(t *testing.T) {
			is(t, identity.ErrPasskey)(nil, f.Identity.AuthenticatePasskey("reviewer", test.statement, test.assertion))
			is(t, nil)(nil, f.Identity.AuthenticatePasskey("reviewer", statement, own.assert(digest)))
		})
	}

	f.Must(f.Identity.As("reviewer").RevokePasskey("reviewer", own.id))
	says(t, f.Gate.Sign(statement, evidence.Proof{Method: evidence.Passkey, Assertion: own.assert(digest)}), "no longer sign")
	for range identity.MaxFailures - 1 {
		is(t, identity.ErrPasskey)(nil, f.Identity.AuthenticatePasskey("second", theirs, nil))
	}
	is(t, identity.ErrLocked)(nil, f.Identity.AuthenticatePasskey("second", theirs, nil))
	is(t, identity.ErrLocked)(nil, f.Identity.AuthenticatePasskey("second", theirs, others.assert(evidence.StatementDigest(theirs))))
}

func TestLogAloneShowsWhetherAPasskeySignatureHolds(t *testing.T) {
	f := withReviewer(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	latest := func(seq int64) evidence.Entry {
		e, err := f.Store.Entry(t.Context(), seq)
		f.Must(err)
		return e
	}
	d, statement := enrolled(t, f, "reviewer"), approval(f, "reviewer")
	added := latest(reviewer(t, f).Entry)
	size, err := f.Store.Size(t.Context())
	f.Must(err)
	f.Must(f.Gate.Sign(statement, evidence.Proof{Method: evidence.Passkey, Assertion: d.assert(evidence.StatementDigest(statement))}))
	f.Must(f.Identity.RevokePasskey("reviewer", d.id))
	signed, revoked := latest(size), latest(reviewer(t, f).Entry)
	if v, err := f.Store.Verify(t.Context()); err != nil || v.Passkeys != 1 {
		t.Errorf("verify counts %d passkey signatures: %v", v.Passkeys, err)
	}

	reworded, moved, givenAway := signed, signed, added
	reworded.Body = bytes.Replace(signed.Body, []byte("Checked."), []byte("Skimmed."), 1)
	moved.Key, givenAway.Key = "sevt_another", service.Admin
	for _, test := range []struct {
		log  []evidence.Entry
		want string
	}{
		{[]evidence.Entry{added, reworded}, "challenge"},
		{[]evidence.Entry{added, moved}, "another call"},
		{[]evidence.Entry{added, signed, signed}, "repeats"},
		{[]evidence.Entry{signed}, "not the signer's"},
		{[]evidence.Entry{givenAway, signed}, "not the signer's"},
		{[]evidence.Entry{added, revoked, signed}, "not the signer's"},
	} {
		var verifier evidence.PasskeyVerifier
		for _, e := range test.log[:len(test.log)-1] {
			f.Must(verifier.Next(e))
		}
		says(t, verifier.Next(test.log[len(test.log)-1]), test.want)
	}
}
