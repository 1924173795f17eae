package identity

import (
	"context"
	"crypto/rand"
	"crypto/subtle"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

// lane hashes one password at a time, and lets only so many wait. That bounds the memory and the
// cores that a flood of attempts can take from the gate.
type lane struct{ waiting, hashing chan struct{} }

func newLane() lane { return lane{make(chan struct{}, 64), make(chan struct{}, 1)} }

// ErrBusy is returned for a password that was not looked at.
const ErrBusy Refusal = "too many passwords are being checked, so try again in a moment"

// hash is a password under Argon2id. It carries its cost, so that the cost can rise later.
type hash struct {
	Time   uint32 `json:"time"`
	Memory uint32 `json:"memory_kib"`
	Salt   string `json:"salt"`
	Key    []byte `json:"key"`
}

// newHash returns a hash that lacks only its key.
func newHash() *hash { return &hash{Time: 2, Memory: 19 << 10, Salt: rand.Text()} }

func (h *hash) matches(stored *hash) bool {
	return stored != nil && subtle.ConstantTimeCompare(h.Key, stored.Key) == 1
}

// derive returns the key that password has under h's salt and cost.
func (l lane) derive(ctx context.Context, h *hash, password string) ([]byte, error) {
	select {
	case l.waiting <- struct{}{}:
		defer func() { <-l.waiting }()
	default:
		return nil, ErrBusy
	}
	select {
	case l.hashing <- struct{}{}:
		defer func() { <-l.hashing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// A phone and a desktop keyboard can spell the same accented letter differently.
	return argon2.IDKey([]byte(norm.NFKC.String(password)), []byte(h.Salt), h.Time, h.Memory, 1, 32), nil
}
