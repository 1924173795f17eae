package store

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
)

// GrantKey is the log's signing key, in the form that signs the gateway's grants. So every replica has
// it, and it is rotated and backed up with the log. A checkpoint has line ends, and a grant has
// none, so neither can pass for the other.
type GrantKey struct {
	ID      string
	Log     string // the log's name
	Private ed25519.PrivateKey
}

func grantKeyOf(signer note.Signer, private string) GrantKey {
	const prefix = "PRIVATE+KEY+"
	return GrantKey{keyID(signer.KeyHash()), signer.Name(), ed25519.NewKeyFromSeed(keyBytes(strings.TrimPrefix(private, prefix)))}
}

func keyID(hash uint32) string { return fmt.Sprintf("%08x", hash) }

// keyBytes returns the Ed25519 key in name+hash+key, which package note has accepted.
func keyBytes(spelt string) []byte {
	withAlgorithm, _ := base64.StdEncoding.DecodeString(strings.SplitN(spelt, "+", 3)[2])
	return withAlgorithm[1:]
}

// GrantKey returns the key in force, as the transaction sees it.
func (tx *Tx) GrantKey() GrantKey { return tx.w.key.forGrants }

// GrantKey returns the key in force.
func (s *Store) GrantKey(ctx context.Context) (GrantKey, error) {
	key, _, err := s.keyInForce(ctx, s.Reader)
	if err != nil {
		return GrantKey{}, err
	}
	return key.forGrants, nil
}

// PublicKeysSince returns, by id, the keys that have been in force since a time.
func (r Reader) PublicKeysSince(ctx context.Context, t time.Time) (map[string]ed25519.PublicKey, error) {
	custody, err := r.Custody(ctx)
	if err != nil {
		return nil, err
	}
	keys := map[string]ed25519.PublicKey{}
	for i, key := range custody.Keys {
		if i+1 < len(custody.Keys) && custody.Keys[i+1].Time.Before(t) {
			continue
		}
		verifier, err := note.NewVerifier(key.Public)
		if err != nil {
			return nil, err
		}
		keys[keyID(verifier.KeyHash())] = keyBytes(key.Public)
	}
	return keys, nil
}
