package gate

import (
	"context"

	"github.com/holdpoint/holdpoint/evidence"
)

// Signed returns the signature that a user made with a nonce, or store.ErrNotFound.
func (g *Gate) Signed(ctx context.Context, user, nonce string) (evidence.Signature, error) {
	seq, err := nonces.Get(ctx, g.store.Reader, user+" "+nonce)
	if err != nil {
		return evidence.Signature{}, err
	}
	entry, err := g.store.Entry(ctx, *seq)
	if err != nil {
		return evidence.Signature{}, err
	}
	signature, _, err := evidence.ParseSignature(entry)
	return signature, err
}
