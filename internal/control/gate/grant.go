package gate

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/grant"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// grantOf returns what a system is told of a call that has just been granted.
func grantOf(l *call.Ledger, c *call.Call) grant.Grant {
	g := grant.Grant{
		System: c.Tool.Server, Tool: c.Tool.Name, IdempotencyKey: c.Grant.Key, DecidedBy: string(c.Decision.By),
		Session: c.Session, CallID: c.ID, Requester: l.StartedBy, RequesterBasis: string(l.StartedByBasis()),
	}
	for _, s := range c.Signatures {
		g.Approvers = append(g.Approvers, grant.Approver{User: s.User, Name: s.Name, Role: s.Role, Time: s.Time})
	}
	return g
}

// freshKey is the idempotency key of a request that is tied to no call.
func freshKey() string { return "holdpoint-" + rand.Text() }

// grantForLookup lets a system ask every call of its tools for a grant. It is empty for a GET.
func (g *Gate) grantForLookup(ctx context.Context, system string, q policy.Query) (string, error) {
	if q.Tool == "" {
		return "", nil
	}
	key, err := g.store.GrantKey(ctx)
	if err != nil {
		return "", err
	}
	lookup := grant.Grant{System: system, Tool: q.Tool, IdempotencyKey: freshKey(), DecidedBy: "lookup"}
	return signGrant(key, g.store.Now(), lookup, q.Arguments), nil
}

// signGrant completes a grant for an input that is sound JSON, and returns it as a JWT. With such
// an input and a key that has signed the log, no step can fail.
func signGrant(key store.GrantKey, now time.Time, g grant.Grant, input []byte) string {
	g.Issuer, g.IssuedAt, g.ExpiresAt = key.Log, now.Unix(), now.Add(grant.Life).Unix()
	g.InputDigest = wire.Digest(input)
	g.CanonicalDigest, _ = grant.CanonicalDigest(input)
	payload, _ := json.Marshal(g, rawjson.Lenient)
	options := new(jose.SignerOptions).WithType(grant.Type).WithHeader("kid", key.ID)
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key.Private}, options)
	signed, _ := signer.Sign(payload)
	token, _ := signed.CompactSerialize()
	return token
}

// GrantKeys returns the public keys that a valid grant may be signed with.
func (g *Gate) GrantKeys(ctx context.Context) (set jose.JSONWebKeySet, err error) {
	keys, err := g.store.PublicKeysSince(ctx, g.store.Now().Add(-2*grant.Life))
	for id, key := range keys {
		set.Keys = append(set.Keys, jose.JSONWebKey{Key: key, KeyID: id, Algorithm: string(jose.EdDSA), Use: "sig"})
	}
	return set, err
}
