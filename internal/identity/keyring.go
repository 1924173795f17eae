package identity

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/wire"
)

const (
	credentialNotes store.Notes[credentials] = "credentials" // by user name
	passNotes       store.Notes[pass]        = "pass"        // by the digest of the secret
)

// credentials is all by which one account can prove itself.
type credentials struct {
	Password *hash    `json:"password,omitzero"` // nil until the person sets one
	Passes   []string `json:"passes,omitzero"`   // oldest first

	Failures    int       `json:"failures,omitzero"` // in a row
	LockedUntil time.Time `json:"locked_until,omitzero"`
	Refused     int       `json:"refused,omitzero"` // attempts during a lock that the log has yet to count
}

// keyring is one account's credentials inside a transaction.
type keyring struct {
	credentials
	tx   *store.Tx
	user string
}

// edit runs change on a user's keyring, and keeps the result unless change fails.
func (s *Service) edit(user string, change func(*keyring) error) error {
	return s.store.Update(func(tx *store.Tx) error {
		k := &keyring{tx: tx, user: user}
		if held := credentialNotes.In(tx, user); held != nil {
			k.credentials = *held
		}
		if err := change(k); err != nil {
			return err
		}
		credentialNotes.Put(tx, user, k.credentials)
		return nil
	})
}

func (k *keyring) account() *service.Account { return k.tx.Service().Accounts[k.user] }

func (k *keyring) save(a service.Account) {
	k.tx.Append(store.Record{Kind: service.KindAccount, Key: k.user, Data: a})
}

func (k *keyring) log(act service.Act) {
	k.tx.Append(store.Record{Kind: service.KindAccess, Key: k.user, Data: service.Access{Act: act, Refused: k.Refused}})
	k.Refused = 0
}

// maxPasses bounds the browsers in which one person is signed in.
const maxPasses = 20

// issue makes a pass, and returns its secret.
func (k *keyring) issue(p purpose) string {
	if len(k.Passes) >= maxPasses {
		k.revoke(k.Passes[0])
	}
	secret := string(p) + "_" + rand.Text()
	passNotes.Put(k.tx, digest(secret), pass{Purpose: p, User: k.user, Issued: k.tx.Now(), Used: k.tx.Now()})
	k.Passes = append(k.Passes, digest(secret))
	return secret
}

func (k *keyring) holds(id string) bool { return slices.Contains(k.Passes, id) }

func (k *keyring) revoke(id string) {
	passNotes.Delete(k.tx, id)
	k.Passes = slices.DeleteFunc(k.Passes, func(held string) bool { return held == id })
}

// void leaves the account with no way in, and no lock.
func (k *keyring) void() {
	for _, id := range k.Passes {
		passNotes.Delete(k.tx, id)
	}
	k.credentials = credentials{Refused: k.Refused}
}

func (k *keyring) invite() string {
	k.void()
	k.log(service.Invited)
	return k.issue(invite)
}

// digest needs no salt or stretching, since a secret has at least 128 random bits.
func digest(secret string) string { return wire.Digest([]byte(secret)) }
