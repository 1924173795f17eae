package grant_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"

	"github.com/holdpoint/holdpoint/grant"
)

const batch = `{"batch_id":"B-1"}`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func key(id string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(id))
	return ed25519.NewKeyFromSeed(seed[:])
}

func public(id string) []byte { return key(id).Public().(ed25519.PublicKey) }

// gateway serves a key set, at first of the key k1.
type gateway struct {
	*httptest.Server
	ids     atomic.Value
	fetches atomic.Int32
}

func newGateway() *gateway {
	g := &gateway{}
	g.publish("k1")
	mux := http.NewServeMux()
	mux.Handle("/moved", http.RedirectHandler(grant.KeysPath, http.StatusFound))
	mux.HandleFunc(grant.KeysPath, func(w http.ResponseWriter, _ *http.Request) {
		g.fetches.Add(1)
		var keys []map[string]string
		for _, id := range g.ids.Load().([]string) {
			x := base64.RawURLEncoding.EncodeToString(public(id))
			keys = append(keys, map[string]string{"kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "use": "sig", "kid": id, "x": x})
		}
		w.Header().Set("Connection", "close") // an open connection would hold up synctest's clock
		_ = json.MarshalWrite(w, map[string]any{"keys": keys})
	})
	g.Server = httptest.NewServer(mux)
	return g
}

func (g *gateway) publish(ids ...string) { g.ids.Store(ids) }

func (*gateway) sign(id string, g grant.Grant) http.Header {
	return signed(jwt.SigningMethodEdDSA, key(id), id, grant.Type, g)
}

func signed(method jwt.SigningMethod, key any, id, typ string, g grant.Grant) http.Header {
	var claims jwt.MapClaims
	must(0, json.Unmarshal(must(json.Marshal(g)), &claims))
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"], token.Header["typ"] = id, typ
	return http.Header{grant.Header: {must(token.SignedString(key))}}
}

func approved() grant.Grant {
	now := time.Now()
	return grant.Grant{
		Issuer: "log", System: "qms", IdempotencyKey: "once", IssuedAt: now.Unix(), ExpiresAt: now.Add(grant.Life).Unix(),
		Tool: "release_batch", CanonicalDigest: must(grant.CanonicalDigest([]byte(batch))), DecidedBy: "human",
		Session: "sesn_1", CallID: "call_1", Requester: "operator", RequesterBasis: "verified",
		Approvers: []grant.Approver{{User: "qa", Name: "QA reviewer", Role: "quality", Time: now}},
	}
}

func start(t *testing.T) (*gateway, *grant.Checker) {
	g := newGateway()
	t.Cleanup(g.Close)
	return g, &grant.Checker{KeysURL: g.URL + grant.KeysPath, System: "qms"}
}

// expect checks a call, and wants an error that says cause, or none if cause is empty.
func expect(t *testing.T, c *grant.Checker, header http.Header, cause string) {
	t.Helper()
	g, err := c.Check(t.Context(), header, "release_batch", []byte(batch))
	if (err == nil) != (cause == "") || (err != nil && !strings.Contains(err.Error(), cause)) {
		t.Errorf("got the error %v, want %q", err, cause)
	}
	if err == nil {
		return
	}
	if !cmp.Equal(g, grant.Grant{}) {
		t.Errorf("a refusal came with %+v", g)
	}
	for part := range strings.SplitSeq(header.Get(grant.Header), ".") {
		if part != "" && strings.Contains(err.Error(), part) {
			t.Errorf("the error quotes the token: %v", err)
		}
	}
}

func TestGoodGrantIsReturnedWhole(t *testing.T) {
	gateway, checker := start(t)
	want := approved()
	var checks sync.WaitGroup
	for range 8 {
		checks.Go(func() {
			got, err := checker.Check(t.Context(), gateway.sign("k1", want), "release_batch", []byte(` { "batch_id": "B\u002d1" }`))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
	checks.Wait()
}

func TestOtherGrantsAreRefused(t *testing.T) {
	gateway, checker := start(t)
	with := func(change func(*grant.Grant)) http.Header {
		g := approved()
		change(&g)
		return gateway.sign("k1", g)
	}
	for name, c := range map[string]struct {
		header http.Header
		cause  string
	}{
		"no header":       {nil, "no Holdpoint-Grant header"},
		"not a JWT":       {http.Header{grant.Header: {"nonsense"}}, "not a JWT"},
		"expired":         {with(func(g *grant.Grant) { g.ExpiresAt = g.IssuedAt - 31 }), "expired"},
		"within leeway":   {with(func(g *grant.Grant) { g.ExpiresAt = g.IssuedAt - 1 }), ""},
		"no expiry":       {with(func(g *grant.Grant) { g.ExpiresAt = 0 }), "expired"},
		"other system":    {with(func(g *grant.Grant) { g.System = "lims" }), `the system "lims"`},
		"other tool":      {with(func(g *grant.Grant) { g.Tool = "get_batch" }), `the tool "get_batch"`},
		"other arguments": {with(func(g *grant.Grant) { g.CanonicalDigest = must(grant.CanonicalDigest(nil)) }), "other arguments"},
		"unknown key":     {gateway.sign("k9", approved()), "signature"},
		"wrong key":       {signed(jwt.SigningMethodEdDSA, key("k9"), "k1", grant.Type, approved()), "signature"},
		"other type":      {signed(jwt.SigningMethodEdDSA, key("k1"), "k1", "JWT", approved()), grant.Type},
		"none":            {signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "k1", grant.Type, approved()), "EdDSA"},
		"HS256":           {signed(jwt.SigningMethodHS256, public("k1"), "k1", grant.Type, approved()), "EdDSA"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, checker, c.header, c.cause) })
	}
	repeated := []byte(`{"batch_id":"B-2","batch_id":"B-1"}`)
	if _, err := checker.Check(t.Context(), gateway.sign("k1", approved()), "release_batch", repeated); err == nil {
		t.Error("arguments with a repeated key passed")
	}
}

func TestNewKeyWorksAtOnceAndRetiredKeyIsForgotten(t *testing.T) {
	gateway, checker := start(t)
	synctest.Test(t, func(t *testing.T) {
		step := func(id, cause string, fetches int32) {
			t.Helper()
			expect(t, checker, gateway.sign(id, approved()), cause)
			synctest.Wait()
			if got := gateway.fetches.Load(); got != fetches {
				t.Errorf("the keys were fetched %d times, want %d", got, fetches)
			}
		}
		step("k1", "", 1)
		step("k1", "", 1)
		gateway.publish("k1", "k2")
		step("k2", "", 2)
		step("k1", "", 2)
		gateway.publish("k2")
		time.Sleep(5 * time.Minute)
		step("k1", "signature", 3)
		step("k2", "", 3)
	})
}

type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("no network")
}

func TestKeysComeOnlyOverHTTPSOrLoopbackWithNoRedirect(t *testing.T) {
	gateway, _ := start(t)
	secure := httptest.NewTLSServer(gateway.Config.Handler)
	defer secure.Close()
	header := gateway.sign("k1", approved())
	expect(t, &grant.Checker{System: "qms", KeysURL: secure.URL + grant.KeysPath, Transport: secure.Client().Transport}, header, "")
	expect(t, &grant.Checker{System: "qms", KeysURL: "http://keys.invalid" + grant.KeysPath, Transport: noNetwork{}}, header, "use https")
	expect(t, &grant.Checker{System: "qms", KeysURL: gateway.URL + "/moved"}, header, "redirects")
	expect(t, &grant.Checker{System: "qms", KeysURL: gateway.URL + "/missing"}, header, "404")
	expect(t, &grant.Checker{}, header, "use https")
}

func TestDigestsAgreeWithTheClients(t *testing.T) {
	var vectors []struct{ Name, Arguments, Canonical, Digest string }
	text := must(os.ReadFile("../clients/testdata/digests.json"))
	if err := json.Unmarshal(text, &vectors, json.MatchCaseInsensitiveNames(true)); err != nil {
		t.Fatal(err)
	}
	for _, v := range vectors {
		sum := sha256.Sum256([]byte(v.Canonical))
		if got, err := grant.CanonicalDigest([]byte(v.Arguments)); got != v.Digest || got != hex.EncodeToString(sum[:]) {
			t.Errorf("%s: got %s, %v; want the digest of %s", v.Name, got, err, v.Canonical)
		}
	}
}
