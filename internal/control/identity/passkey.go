package identity

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/protocol/webauthncose"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// The limits on passkeys.
const (
	MaxPasskeys   = 10
	enrolmentLife = 5 * time.Minute
)

// ErrPasskey is returned for an assertion that does not prove what it should.
const ErrPasskey Refusal = "the passkey's answer was not accepted"

// Algorithms lists the kinds of key that a passkey may have, by their COSE numbers.
var Algorithms = []webauthncose.COSEAlgorithmIdentifier{webauthncose.AlgES256, webauthncose.AlgEdDSA, webauthncose.AlgRS256}

// enrolment is leave to add one passkey, from one browser.
type enrolment struct {
	Text   string    `json:"text"` // stands in for a statement: the challenge is its digest
	SignIn string    `json:"sign_in"`
	Until  time.Time `json:"until"`
}

// NewPasskey is a browser's answer to an enrolment's challenge.
type NewPasskey struct {
	ClientData  []byte `json:"client_data"`
	Attestation []byte `json:"attestation"`

	// Assertion shows that the sender holds the key, which an attestation need not.
	Assertion evidence.Assertion `json:"assertion"`
}

// BeginEnrolment returns the challenge for a new passkey. The caller has just authenticated user
// afresh, and signIn is the secret of the sign-in from which they did it.
func (s *Service) BeginEnrolment(user, signIn string) (challenge evidence.Hash, err error) {
	err = s.withAccount(user, func(k *keyring, a service.Account) error {
		if err := MayEnrol(&a); err != nil {
			return err
		}
		text := "holdpoint/enrolment/v1 " + rand.Text()
		k.Enrolment = &enrolment{Text: text, SignIn: digest(signIn), Until: k.tx.Now().Add(enrolmentLife)}
		challenge = evidence.StatementDigest([]byte(text))
		return nil
	})
	return challenge, err
}

// MayEnrol says why an account can add no passkey. It is nil if it can.
func MayEnrol(a *service.Account) error {
	switch {
	case a.Token || !a.Enrolled || a.Suspended:
		return Refusal("only a person's active account can have a passkey")
	case a.Unconfirmed(): // whoever issued the link could otherwise leave a key behind in a confirmed account
		return refuse("someone other than %s must first confirm, on your page under People, that you hold this account", a.InvitedBy)
	case len(a.Passkeys) >= MaxPasskeys:
		return refuse("an account has at most %d passkeys", MaxPasskeys)
	}
	return nil
}

// Enrol adds the passkey that answers BeginEnrolment's challenge on the console at origin.
func (s *Service) Enrol(user, signIn, origin, name string, answer NewPasskey) error {
	return s.withAccount(user, func(k *keyring, _ service.Account) error {
		e := k.Enrolment
		if e == nil || e.SignIn != digest(signIn) || !k.tx.Now().Before(e.Until) {
			return Refusal("the time for adding the passkey has passed, so start again")
		}
		return k.enrol(e.Text, origin, name, answer)
	})
}

// enrol adds the passkey that answers the challenge of a text.
func (k *keyring) enrol(text, origin, name string, answer NewPasskey) (err error) {
	a := *k.account()
	key := evidence.Key{ID: answer.Assertion.Key, Origin: origin, Name: strings.TrimSpace(name), Added: k.tx.Now()}
	if !validName(key.Name) {
		return Refusal("the passkey's name must be 1 to 200 visible characters")
	}
	key.PublicKey, err = answer.publicKey(origin, text)
	if err != nil || answer.Assertion.Verify([]byte(text), []evidence.Key{key}) != nil {
		return ErrPasskey
	}
	for _, account := range k.tx.Service().Accounts {
		if hasPasskey(account, key.ID) {
			return Refusal("that passkey has already been added")
		}
	}
	k.endPasskeyLinks()
	k.Enrolment, a.Passkeys = nil, append(slices.Clone(a.Passkeys), key)
	return k.save(a, a.User, "added the passkey "+key.Name)
}

func hasPasskey(a *service.Account, id []byte) bool {
	return slices.ContainsFunc(a.Passkeys, func(key evidence.Key) bool { return bytes.Equal(key.ID, id) })
}

func (n NewPasskey) publicKey(origin, text string) ([]byte, error) {
	console, err := url.Parse(origin)
	if err != nil {
		return nil, err
	}
	var response protocol.CredentialCreationResponse
	response.ID = base64.RawURLEncoding.EncodeToString(n.Assertion.Key)
	response.RawID = n.Assertion.Key
	response.Type = string(protocol.PublicKeyCredentialType)
	response.AttestationResponse.ClientDataJSON, response.AttestationResponse.AttestationObject = n.ClientData, n.Attestation
	parsed, err := response.Parse()
	if err != nil {
		return nil, err
	}
	var kinds []protocol.CredentialParameter
	for _, algorithm := range Algorithms {
		kinds = append(kinds, protocol.CredentialParameter{Type: protocol.PublicKeyCredentialType, Algorithm: algorithm})
	}
	const crossOrigin, verified, present = false, true, true
	challenge := evidence.StatementDigest([]byte(text))
	_, err = parsed.Verify(base64.RawURLEncoding.EncodeToString(challenge[:]), console.Hostname(), []string{origin}, nil, nil,
		protocol.TopOriginExplicitVerificationMode, crossOrigin, verified, present, nil, kinds,
		protocol.AttestationPolicy{}, protocol.SignaturePolicy{})
	return parsed.Response.AttestationObject.AuthData.AttData.CredentialPublicKey, err
}

// AuthenticatePasskey checks that one of user's passkeys has signed an encoded statement of theirs.
// It returns ErrPasskey or ErrLocked if they may not sign, and ErrUnvouched if the identity
// provider has to be asked first.
func (s *Service) AuthenticatePasskey(user string, statement []byte, assertion *evidence.Assertion) error {
	// The statement has been through the browser, so it may be anyone's, or padded.
	var read evidence.Statement
	if json.Unmarshal(statement, &read) != nil {
		return ErrPasskey
	}
	canonical, err := read.Encode()
	if err != nil {
		return err
	}
	var vouched bool
	err = s.try(user, service.SigningFailed, func(k *keyring) error {
		vouched = vouchedFor(k.tx, user)
		isTheirs := read.User == user && bytes.Equal(canonical, statement)
		if !isTheirs || k.account() == nil || assertion.Verify(statement, k.account().Passkeys) != nil {
			return ErrPasskey
		}
		return nil
	})
	if err == nil && !vouched {
		return ErrUnvouched
	}
	return err
}
