package identity

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

const (
	credentialNotes store.Notes[credentials] = "credentials" // by user name
	passNotes       store.Notes[pass]        = "pass"        // by the digest of the secret
)

// credentials is all by which one account can prove itself.
type credentials struct {
	Password *hash    `json:"password,omitzero"` // nil until the person sets one
	Passes   []string `json:"passes,omitzero"`   // oldest first

	Enrolment *enrolment `json:"enrolment,omitzero"` // of a passkey, if one is under way
	Sitting   *sitting   `json:"sitting,omitzero"`   // the latest, unless something has ended it
	Vouched   time.Time  `json:"vouched,omitzero"`   // when the identity provider last spoke of the holder

	Failures    int       `json:"failures,omitzero"` // in a row
	LockedUntil time.Time `json:"locked_until,omitzero"`
	Refused     int       `json:"refused,omitzero"` // attempts during a lock that the log has yet to count
}

// keyring is one account's credentials inside a transaction.
type keyring struct {
	credentials
	tx   *store.Tx
	user string

	reason string // for a change that is made with it; may be empty
}

// edit runs change on a user's keyring, and keeps the result unless change fails.
func (s *Service) edit(user string, change func(*keyring) error) error {
	return s.store.Update(func(tx *store.Tx) error {
		return editIn(tx, user, func(k *keyring) error {
			k.reason = s.reason
			return change(k)
		})
	})
}

func editIn(tx *store.Tx, user string, change func(*keyring) error) error {
	k := &keyring{tx: tx, user: user}
	if stored := credentialNotes.In(tx, user); stored != nil {
		k.credentials = *stored
	}
	if err := change(k); err != nil {
		return err
	}
	credentialNotes.Put(tx, user, k.credentials)
	return nil
}

// withAccount is edit for an account that exists and is not disabled. change gets a shallow copy.
func (s *Service) withAccount(user string, change func(*keyring, service.Account) error) error {
	missing := refuse("no account is named %q", user)
	if !validUser.MatchString(user) {
		return missing
	}
	return s.edit(user, func(k *keyring) error {
		switch a := k.account(); {
		case a == nil:
			return missing
		case a.Disabled:
			return refuse("the account %s is disabled", user)
		default:
			return change(k, *a)
		}
	})
}

func (k *keyring) account() *service.Account { return k.tx.Service().Accounts[k.user] }

// save logs an account's new state, with who changed what.
func (k *keyring) save(a service.Account, by, change string) error {
	if err := check(a); err != nil {
		return err
	}
	a.By, a.Change, a.Reason, a.Entry = by, change, k.reason, 0
	k.tx.Append(store.Record{Kind: service.KindAccount, Key: k.user, Data: a})
	return nil
}

func (k *keyring) log(act service.AccessAct) { k.record(service.Access{Act: act}) }

func (k *keyring) record(access service.Access) {
	access.Refused, k.Refused = k.Refused, 0
	k.tx.Append(store.Record{Kind: service.KindAccess, Key: k.user, Data: access})
}

// maxPasses bounds the browsers in which one person is signed in.
const maxPasses = 20

// issue makes a pass, and returns its secret.
func (k *keyring) issue(p purpose) string { return k.issueWith(p, nil) }

// issueWith is issue for a pass that rests on a passkey too, unless that is nil.
func (k *keyring) issueWith(p purpose, passkey []byte) string {
	if len(k.Passes) >= maxPasses {
		k.revoke(k.Passes[0])
	}
	k.Sitting = nil // the holder may now be at another device
	secret := string(p) + "_" + rand.Text()
	passNotes.Put(k.tx, digest(secret), pass{Purpose: p, User: k.user, Issued: k.tx.Now(), Used: k.tx.Now(), Passkey: passkey})
	k.Passes = append(k.Passes, digest(secret))
	return secret
}

func (k *keyring) holds(id string) bool { return slices.Contains(k.Passes, id) }

func (k *keyring) revoke(id string) {
	passNotes.Delete(k.tx, id)
	k.Passes = slices.DeleteFunc(k.Passes, func(other string) bool { return other == id })
}

// endPasses revokes every pass but the one with the given id.
func (k *keyring) endPasses(except string) {
	k.Sitting = nil
	for _, id := range slices.Clone(k.Passes) {
		if id != except {
			k.revoke(id)
		}
	}
}

// void leaves the account with no secret that opens it, and no lock.
func (k *keyring) void() {
	k.endPasses("")
	k.credentials = credentials{Refused: k.Refused}
}

// invite leaves a new link as the only way into a. Whoever sees that link may be the one who uses
// it, so nothing that an earlier holder had, a confirmation included, carries over.
func (k *keyring) invite(a service.Account, by, change string) (token string, err error) {
	k.void()
	a.Enrolled, a.Passkeys, a.Confirmed, a.InvitedBy = false, nil, nil, by
	a.Accepted = service.Acceptance{}
	if by == service.Host { // which could as well write the password itself
		a.InvitedBy = ""
	}
	if err := k.save(a, by, change); err != nil {
		return "", err
	}
	k.record(service.Access{Act: service.Invited, By: by})
	return k.issue(invite), nil
}

// digest needs no salt or stretching, since a secret has at least 128 random bits.
func digest(secret string) string { return wire.Digest([]byte(secret)) }
