package system

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"

	"github.com/holdpoint/holdpoint/internal/lib/cache"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// Token is a bearer token for a system. The zero Token is none.
type Token struct {
	value  string
	client oauthClient // that it was issued to, if it was
}

// oauthClient has the secret too, so that a new one gets a new token.
type oauthClient struct {
	policy.Credential
	secret string
}

// maxClients is well over the number of systems.
const maxClients = 256

var (
	issued  = cache.New[oauthClient, *oauth2.Token](maxClients)
	issuing singleflight.Group
)

// TokenFor reads the credential anew each time, so that a changed file needs no restart.
func TokenFor(c policy.Credential) (Token, error) {
	value, err := readCredential(c)
	if err != nil || c.TokenURL == "" {
		return Token{value: value}, err
	}
	return oauthClient{c, value}.token()
}

// CheckCredential says why this process lacks a credential. It connects to nothing.
func CheckCredential(c policy.Credential) error {
	_, err := readCredential(c)
	return err
}

func readCredential(c policy.Credential) (string, error) {
	if c.Env == "" {
		return "", nil
	}
	value, err := secret.FromEnv(c.Env)
	value = strings.TrimSpace(value)
	switch {
	case err != nil:
		return "", err
	case value == "":
		return "", fmt.Errorf("%s is not set", c.Env)
	case c.TokenURL == "" && !httpguts.ValidHeaderFieldValue(value):
		return "", fmt.Errorf("%s must be one line, with only the token", c.Env)
	}
	return value, nil
}

func (c oauthClient) token() (Token, error) {
	if t, _ := issued.Get(c); t.Valid() {
		return Token{t.AccessToken, c}, nil
	}
	fresh, err, _ := issuing.Do(fmt.Sprint(c), func() (any, error) { return c.request() })
	if err != nil {
		return Token{}, fmt.Errorf("no OAuth token was issued: %w", err)
	}
	return Token{fresh.(*oauth2.Token).AccessToken, c}, nil
}

func (c oauthClient) request() (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), oauth2.HTTPClient, clientOver(lookups)), LookupTime)
	defer cancel()
	config := clientcredentials.Config{ClientID: c.ClientID, ClientSecret: c.secret, TokenURL: c.TokenURL, Scopes: strings.Fields(c.Scope)}
	if c.Resource != "" {
		config.EndpointParams = url.Values{"resource": {c.Resource}}
	}
	t, err := config.Token(ctx)
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // whose own text has the whole answer
		err = fmt.Errorf("the token URL answered %d %.60s", refused.Response.StatusCode, refused.ErrorCode)
	}
	if err != nil {
		return nil, Token{value: c.secret}.Explain(err, LookupTime)
	}
	issued.Put(c, t)
	return t, nil
}

// Rejected notes that the system has refused the token, so that the next request gets a new one.
func (t Token) Rejected() { issued.Put(t.client, nil) }

// AddTo gives a request the token.
func (t Token) AddTo(h http.Header) {
	if t.value != "" {
		h.Set("Authorization", "Bearer "+t.value)
	}
}
