// Package providertest has loopback mocks of identity providers and of Microsoft 365's mail. Each
// follows its maker's documentation, and none has been compared with the live service.
package providertest

import (
	"crypto/rand"
	"crypto/rsa"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
)

// Holdpoint's registration, at every mock.
const (
	ClientID     = "holdpoint"
	ClientSecret = "SECRET~of/the+client"
)

type object = map[string]any

// Person is someone in a provider's directory.
type Person struct {
	Subject, Login, Name, Email string
	Verified                    bool // of Email
	Groups, Roles               []string
}

// Product is how one kind of provider behaves, as its administrator has set it up.
type Product interface {
	// describe adds to the discovery document, and returns the issuer's path.
	describe(origin string, discovery object) (path string)
	// refuses returns the error and its description for a login's request, or nothing.
	refuses(request url.Values) (code, description string)
	// prompts reports whether the request makes someone who logged in a while ago do so again.
	prompts(request url.Values, since time.Duration) bool
	// claims returns what is said of a login, beyond iss, sub, aud, exp and nonce. The access token is opaque if it has none.
	claims(l login) said
}

// said is the claims in each place.
type said struct{ id, access, userinfo object }

// login is one that the provider has accepted.
type login struct {
	Person
	request  url.Values
	authTime time.Time
}

func (l login) asked(scope string) bool {
	return strings.Contains(" "+l.request.Get("scope")+" ", " "+scope+" ")
}

// Provider is an identity provider at which one person is logged in.
type Provider struct {
	Issuer string

	origin string
	now    func() time.Time

	mu       sync.Mutex
	product  Product
	person   Person
	loggedIn time.Time
	codes    map[string]login
	tokens   map[string]login // by access token
	down     string           // a path that answers 503
}

var signingKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

// Start runs a provider until the test ends.
func Start(t testing.TB, product Product, now func() time.Time) *Provider {
	p := &Provider{product: product, now: now, codes: map[string]login{}, tokens: map[string]login{}}
	mux := http.NewServeMux()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if r.URL.Path == p.down {
			http.Error(w, "try again later", http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.origin, p.Issuer = server.URL, server.URL+product.describe(server.URL, object{})
	mux.HandleFunc("GET /", p.discovery)
	mux.HandleFunc("GET /authorize", p.authorize)
	mux.HandleFunc("POST /token", p.token)
	mux.HandleFunc("GET /userinfo", p.userinfo)
	mux.HandleFunc("GET /v1.0/me/transitiveMemberOf", p.memberships)
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: signingKey().Public(), KeyID: "1", Use: "sig"}}})
	})
	return p
}

// LogIn has a person log in at the provider now. Every later request is theirs.
func (p *Provider) LogIn(person Person) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.person, p.loggedIn = person, p.now()
}

// Break makes one path answer 503, and mends any other.
func (p *Provider) Break(path string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = path
}

// SetUp changes the provider's settings.
func (p *Provider) SetUp(product Product) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.product = product
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // it fails only if the client has gone
}

func (p *Provider) discovery(w http.ResponseWriter, r *http.Request) {
	if !strings.HasSuffix(r.URL.Path, "/.well-known/openid-configuration") {
		http.NotFound(w, r)
		return
	}
	discovery := object{
		"issuer": p.Issuer, "authorization_endpoint": p.origin + "/authorize", "token_endpoint": p.origin + "/token",
		"userinfo_endpoint": p.origin + "/userinfo", "jwks_uri": p.origin + "/keys",
		"response_types_supported": []string{"code", "id_token"}, "id_token_signing_alg_values_supported": []string{"RS256"},
	}
	p.product.describe(p.origin, discovery)
	answer(w, http.StatusOK, discovery)
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	request := r.URL.Query()
	back := url.Values{"state": request["state"]}
	if code, description := p.product.refuses(request); code != "" {
		back.Set("error", code)
		back.Set("error_description", description)
	} else {
		if p.product.prompts(request, p.now().Sub(p.loggedIn)) {
			p.loggedIn = p.now()
		}
		back.Set("code", rand.Text())
		p.codes[back.Get("code")] = login{p.person, request, p.loggedIn}
	}
	http.Redirect(w, r, request.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

// clientSecret returns the secret that a request has in its header or its form.
func clientSecret(r *http.Request) string {
	if _, escaped, ok := r.BasicAuth(); ok {
		secret, _ := url.QueryUnescape(escaped)
		return secret
	}
	return r.PostFormValue("client_secret")
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	if secret := clientSecret(r); secret != ClientSecret { // which it repeats, as a careless provider might
		answer(w, http.StatusUnauthorized, object{"error": "invalid_client", "error_description": "The secret " + secret + " is wrong."})
		return
	}
	if _, onlyBasic := p.product.(Okta); onlyBasic && r.PostForm.Has("client_secret") { // its default, client_secret_basic
		answer(w, http.StatusUnauthorized, object{"error": "invalid_client", "error_description": "Client authentication failed."})
		return
	}
	l, known := p.codes[r.PostFormValue("code")]
	delete(p.codes, r.PostFormValue("code"))
	if !known || oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) != l.request.Get("code_challenge") {
		answer(w, http.StatusBadRequest, object{"error": "invalid_grant", "error_description": "The code is not valid."})
		return
	}
	claims := p.product.claims(l)
	claims.id["aud"], claims.id["nonce"] = ClientID, l.request.Get("nonce")
	accessToken := rand.Text()
	if claims.access != nil {
		accessToken = p.sign(l, claims.access)
	}
	p.tokens[accessToken] = l
	answer(w, http.StatusOK, object{"token_type": "Bearer", "access_token": accessToken, "id_token": p.sign(l, claims.id)})
}

func (p *Provider) sign(l login, claims object) string {
	all := jwt.MapClaims{"iss": p.Issuer, "sub": l.Subject, "iat": p.now().Unix(), "exp": p.now().Add(time.Hour).Unix(), "jti": rand.Text()}
	maps.Copy(all, claims)
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, all)
	token.Header["kid"] = "1"
	signed, err := token.SignedString(signingKey())
	if err != nil {
		panic(err)
	}
	return signed
}

// bearer returns the login whose access token a request has. If there is none, it answers the request.
func (p *Provider) bearer(w http.ResponseWriter, r *http.Request) (l login, ok bool) {
	l, ok = p.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	if !ok {
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
	return l, ok
}

func (p *Provider) userinfo(w http.ResponseWriter, r *http.Request) {
	if l, ok := p.bearer(w, r); ok {
		info := p.product.claims(l).userinfo
		info["sub"] = l.Subject
		answer(w, http.StatusOK, info)
	}
}
