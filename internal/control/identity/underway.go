package identity

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/store"
)

// A login that is under way is in the store, since the provider may send the browser back to
// another replica, or after a restart. It holds what the person typed, and no erasure looks there,
// so it is sealed under the secret that only their browser has.
const (
	sealedLogins store.Notes[[]byte]   = "login"  // by the digest of the key that opens it
	loginLists   store.Notes[[]listed] = "logins" // one list, oldest first, under the empty id
)

// Each person's logins are bounded apart from those of strangers, who so cannot push them out.
const maxOwnLogins, maxStrangerLogins = 8, 512

type listed struct {
	ID    string    `json:"id"`
	User  string    `json:"user,omitzero"`
	Began time.Time `json:"began"`
}

// loginSeal returns the id and the cipher of the login that a browser began with a state.
func loginSeal(browser, state string) (id string, seal cipher.AEAD, err error) {
	key := sha256.Sum256([]byte("holdpoint/login/v1\n" + browser + "\n" + state))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return "", nil, err
	}
	seal, err = cipher.NewGCMWithRandomNonce(block)
	return wire.Digest(key[:]), seal, err
}

// keep stores l, and drops the logins that are too old or too many.
func (p *Provider) keep(browser, state string, l Login) error {
	id, seal, err := loginSeal(browser, state)
	if err != nil {
		return err
	}
	plain, err := json.Marshal(l, rawjson.Lenient)
	if err != nil {
		return err
	}
	return p.people.store.Update(func(tx *store.Tx) error {
		room := maxOwnLogins - 1
		if l.User == "" {
			room = maxStrangerLogins - 1
		}
		kept := []listed{{id, l.User, l.Began}}
		for _, other := range slices.Backward(listedLogins(tx)) {
			if other.User == l.User {
				room--
			}
			// A login is kept beyond its life, so that a late signer still gets back what they typed.
			tooOld := l.Began.Sub(other.Began) > SignInLife
			tooMany := other.User == l.User && room < 0
			if tooOld || tooMany {
				sealedLogins.Delete(tx, other.ID)
			} else {
				kept = append(kept, other)
			}
		}
		slices.Reverse(kept)
		loginLists.Put(tx, "", kept)
		sealedLogins.Put(tx, id, seal.Seal(nil, nil, plain, nil))
		return nil
	})
}

func listedLogins(tx *store.Tx) []listed {
	if all := loginLists.In(tx, ""); all != nil {
		return *all
	}
	return nil
}

// Take returns the login that the provider's answer belongs to, and forgets it. It returns
// ErrInvalid if that is over, or if another browser began it.
func (p *Provider) Take(ctx context.Context, browser string, answer url.Values) (*Login, error) {
	id, seal, err := loginSeal(browser, answer.Get("state"))
	if err != nil {
		return nil, err
	}
	sealed, err := sealedLogins.Get(ctx, p.people.store.Reader, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, ErrInvalid
	} else if err != nil {
		return nil, err
	}
	err = p.people.store.Update(func(tx *store.Tx) error {
		if sealedLogins.In(tx, id) == nil { // another request has just taken it
			return ErrInvalid
		}
		sealedLogins.Delete(tx, id)
		loginLists.Put(tx, "", slices.DeleteFunc(listedLogins(tx), func(other listed) bool { return other.ID == id }))
		return nil
	})
	if err != nil {
		return nil, err
	}
	plain, err := seal.Open(nil, nil, *sealed, nil)
	if err != nil {
		return nil, err
	}
	var l Login
	return &l, json.Unmarshal(plain, &l)
}
