package grant

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/lib/loopback"
)

const (
	leeway  = 30 * time.Second // for a clock that is ahead of the gateway's
	keyLife = 5 * time.Minute
)

// Checker checks the grants that are sent to one system. Make one and keep it: it remembers the public
// keys for five minutes, and fetches them sooner if none fits a grant. It is safe for concurrent use.
type Checker struct {
	KeysURL   string            // ends in KeysPath; https, or http on loopback
	System    string            // as the policy names it
	Transport http.RoundTripper // for a private certificate authority, say; nil means the default

	mu      sync.Mutex
	keys    *oidc.RemoteKeySet
	staleAt time.Time
}

// Check returns the grant in a request's header if Holdpoint signed it for this system, tool and
// arguments, and it has not expired. An error says why not, and may be shown to the caller.
//
// Check does not remember grants. To act only once on each, store its IdempotencyKey with the change.
func (c *Checker) Check(ctx context.Context, header http.Header, tool string, arguments []byte) (Grant, error) {
	g, err := c.verify(ctx, header.Get(Header))
	if err != nil {
		return Grant{}, err
	}
	digest, err := CanonicalDigest(arguments)
	switch {
	case err != nil:
		return Grant{}, fmt.Errorf("the arguments have no canonical form: %w", err)
	case time.Since(time.Unix(g.ExpiresAt, 0)) >= leeway:
		return Grant{}, errors.New("the grant has expired")
	case g.System != c.System:
		return Grant{}, fmt.Errorf("the grant is for the system %q, not %q", g.System, c.System)
	case g.Tool != tool:
		return Grant{}, fmt.Errorf("the grant is for the tool %q, not %q", g.Tool, tool)
	case g.CanonicalDigest != digest:
		return Grant{}, errors.New("the grant is for other arguments")
	}
	return g, nil
}

// verify returns the payload of a token that one of the keys has signed as a grant.
func (c *Checker) verify(ctx context.Context, token string) (Grant, error) {
	if token == "" {
		return Grant{}, errors.New("the request has no " + Header + " header")
	}
	// The key set would accept any algorithm and any type.
	var head struct {
		Algorithm string `json:"alg"`
		Type      string `json:"typ"`
	}
	encoded, _, _ := strings.Cut(token, ".")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(text, &head) != nil || head.Algorithm != "EdDSA" || head.Type != Type {
		return Grant{}, errors.New("the grant is not a JWT of the type " + Type + ", signed with EdDSA")
	}
	keys, err := c.keySet()
	if err != nil {
		return Grant{}, err
	}
	payload, err := keys.VerifySignature(ctx, token)
	if err != nil {
		return Grant{}, fmt.Errorf("the grant's signature was not verified with the keys at %s: %w", c.KeysURL, err)
	}
	var g Grant
	if err := json.Unmarshal(payload, &g); err != nil {
		return Grant{}, fmt.Errorf("the grant is malformed: %w", err)
	}
	return g, nil
}

func (c *Checker) keySet() (*oidc.RemoteKeySet, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.staleAt) {
		return c.keys, nil
	}
	u, err := url.Parse(c.KeysURL)
	if err != nil || (u.Scheme != "https" && !loopback.Is(u.Hostname())) {
		return nil, errors.New("the URL of the grant's keys must use https, or be on loopback")
	}
	client := &http.Client{
		Transport:     c.Transport,
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("redirects are not followed") },
	}
	// A RemoteKeySet keeps a key for as long as it verifies, so only a new one forgets a retired key.
	c.keys, c.staleAt = oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), client), c.KeysURL), time.Now().Add(keyLife)
	return c.keys, nil
}
