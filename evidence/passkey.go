package evidence

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-webauthn/webauthn/protocol"
)

// KindAccount is the kind of the entries that state an account, whose user name is their key. The
// field "passkeys" of the latest one lists the keys that can sign for that user.
const KindAccount = "account"

// Key is the public half of a passkey.
type Key struct {
	ID        []byte    `json:"id"`
	PublicKey []byte    `json:"public_key"` // in COSE form
	Origin    string    `json:"origin"`     // of the console for which it was made
	Name      string    `json:"name"`       // as its holder calls it
	Added     time.Time `json:"added_at"`
}

// Assertion is a passkey's answer to a challenge, as WebAuthn defines it.
type Assertion struct {
	Key               []byte `json:"key"` // its ID
	ClientData        []byte `json:"client_data"`
	AuthenticatorData []byte `json:"authenticator_data"`
	Signature         []byte `json:"signature"`
}

// ErrNoKey is returned for an assertion by a key that is not among the signer's.
var ErrNoKey = errors.New("its key was not the signer's at the time")

// Verify checks that one of keys signed the digest of an encoded statement, on the key's own
// origin, and that the device verified its user. A nil assertion fails.
func (a *Assertion) Verify(statement []byte, keys []Key) error {
	if a == nil {
		return errors.New("it has no assertion")
	}
	i := slices.IndexFunc(keys, func(k Key) bool { return bytes.Equal(k.ID, a.Key) })
	if i < 0 {
		return ErrNoKey
	}
	origin, err := url.Parse(keys[i].Origin)
	if err != nil {
		return err
	}
	var response protocol.CredentialAssertionResponse
	response.ID, response.RawID = base64.RawURLEncoding.EncodeToString(a.Key), a.Key
	response.Type = string(protocol.PublicKeyCredentialType)
	r := &response.AssertionResponse
	r.ClientDataJSON, r.AuthenticatorData, r.Signature = a.ClientData, a.AuthenticatorData, a.Signature
	parsed, err := response.Parse()
	if err != nil {
		return err
	}
	const crossOrigin, verified, present = false, true, true
	digest := StatementDigest(statement)
	challenge := base64.RawURLEncoding.EncodeToString(digest[:])
	return parsed.Verify(challenge, origin.Hostname(), "", []string{keys[i].Origin}, nil, nil,
		protocol.TopOriginExplicitVerificationMode, crossOrigin, verified, present, keys[i].PublicKey, protocol.SignaturePolicy{})
}

// PasskeyVerifier checks every passkey signature of a log against the keys that its signer had at that
// point. It also checks every signature on a document, by any method, against that document, if the
// document's entry was among those given to it. It needs nothing but the entries.
type PasskeyVerifier struct {
	keys   map[string][]Key // by user name
	signed map[string]bool  // by the statement's digest

	documents map[int64]document // by entry
}

type document struct {
	act    Act
	digest string
}

// Verified is the number of passkey signatures that have passed.
func (v *PasskeyVerifier) Verified() int { return len(v.signed) }

// Next takes the log's next entry. Its error is a *BadEntry.
func (v *PasskeyVerifier) Next(e Entry) error {
	if v.keys == nil {
		v.keys, v.signed, v.documents = map[string][]Key{}, map[string]bool{}, map[int64]document{}
	}
	if e.Erased() { // which is for ErasureVerifier to judge
		return nil
	}
	switch e.Kind {
	case KindAccount:
		var account struct {
			Passkeys []Key `json:"passkeys"`
		}
		if err := json.Unmarshal(e.Data, &account); err != nil {
			return &BadEntry{e.Seq, fmt.Sprintf("is an account that cannot be read: %v", err)}
		}
		v.keys[e.Key] = account.Passkeys
	case KindAudit, KindPlan, KindResult, KindRetention, KindErasure, KindAccessReview, KindCriticality:
		if digest := sha256.Sum256(e.Body); e.Key != hex.EncodeToString(digest[:]) {
			return &BadEntry{e.Seq, "is a document whose key is not its digest"}
		}
		v.documents[e.Seq] = document{DocumentActs[e.Kind], e.Key}
	case KindSignature:
		if err := v.signature(e); err != nil {
			return &BadEntry{e.Seq, fmt.Sprintf("is a signature that does not verify: %v", err)}
		}
	}
	return nil
}

func (v *PasskeyVerifier) signature(e Entry) error {
	s, proof, err := ParseSignature(e)
	if err != nil {
		return err
	}
	named, known := v.documents[s.Subject.Entry]
	otherDocument := e.Key != s.Subject.Document || (known && named != document{s.Act, e.Key})
	onCall := s.Act == ActDecide || s.Act == ActNote
	otherCall := e.Session != s.Subject.Session || e.Key != s.Subject.Call
	switch {
	case s.Act.OnDocument() && otherDocument:
		return errors.New("it was made for another document")
	case proof.Method != Passkey:
		return nil
	case v.signed[s.Digest]:
		return errors.New("it repeats an earlier one")
	case onCall && otherCall:
		return errors.New("it was made for another call")
	}
	if err := proof.Assertion.Verify(e.Body, v.keys[s.User]); err != nil {
		return err
	}
	v.signed[s.Digest] = true
	return nil
}
