package identity

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// claims is what a token, or the userinfo endpoint, says of a person.
type claims map[string]any

// redeemed is what a login's code was traded for.
type redeemed struct {
	*remote
	id     *oidc.IDToken // verified
	claims claims        // of id
	tokens *oauth2.Token

	userinfo func() (claims, error) // asks at most once; empty if there is nothing to ask
}

// redeem trades a login's code for its tokens.
func (p *Provider) redeem(ctx context.Context, l *Login, code string) (*redeemed, error) {
	r, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	got := &redeemed{remote: r}
	got.tokens, err = r.oauth.Exchange(ctx, code, oauth2.VerifierOption(l.Verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, providerFault("the identity provider gave no token: %s", p.quote(tokenRefusal(refused), code, l.Verifier))
	} else if err != nil {
		return nil, fmt.Errorf("%w: %s", ErrProvider, p.quote(err.Error(), code, l.Verifier))
	}
	raw, _ := got.tokens.Extra("id_token").(string)
	got.id, err = r.verifier.Verify(ctx, raw)
	if err == nil {
		err = got.id.Claims(&got.claims)
	}
	switch party := got.claims.text("azp"); {
	case err != nil:
		return nil, fmt.Errorf("%w: %s", ErrProvider, p.quote(err.Error(), raw))
	case got.id.Nonce != l.Nonce || got.id.Subject == "":
		return nil, fmt.Errorf("%w: the ID token lacks a subject or this login's nonce", ErrProvider)
	case party != "" && party != p.config.ClientID:
		return nil, fmt.Errorf("%w: the ID token was issued to another client", ErrProvider)
	}
	got.userinfo = sync.OnceValues(func() (claims, error) { return got.askUserinfo(ctx) })
	return got, nil
}

func (r *redeemed) askUserinfo(ctx context.Context) (c claims, err error) {
	if r.Userinfo == "" || r.IsEntra() { // whose userinfo says nothing that its ID token does not
		return claims{}, nil
	}
	info, err := r.provider.UserInfo(ctx, oauth2.StaticTokenSource(r.tokens))
	switch {
	case err != nil:
		return nil, err
	case info.Subject != r.id.Subject:
		return nil, errors.New("it spoke of someone else")
	}
	err = info.Claims(&c)
	return c, err
}

// accessClaims returns the access token's claims, if the provider signed it for this person and this client.
func (r *redeemed) accessClaims(ctx context.Context) (c claims) {
	token, err := r.anyAudience.Verify(ctx, r.tokens.AccessToken)
	if err != nil || token.Subject != r.id.Subject || token.Claims(&c) != nil || c.text("azp") != r.oauth.ClientID {
		return nil
	}
	return c
}

// text returns a claim that can stand as a name, and otherwise nothing.
func (c claims) text(name string) string {
	if s, _ := c[name].(string); validName(strings.TrimSpace(s)) {
		return strings.TrimSpace(s)
	}
	return ""
}

// providerError is ErrProvider with words of its own for the page.
type providerError struct{ words Refusal }

func providerFault(format string, args ...any) error {
	return providerError{Refusal(fmt.Sprintf(format, args...))}
}

func (e providerError) Error() string   { return string(e.words) }
func (e providerError) Unwrap() []error { return []error{e.words, ErrProvider} }

func tokenRefusal(refused *oauth2.RetrieveError) string {
	if refused.ErrorCode == "" {
		return fmt.Sprintf("its token endpoint answered %d", refused.Response.StatusCode)
	}
	return refused.ErrorCode + ": " + refused.ErrorDescription
}

// maxQuote bounds what is repeated of a provider's words, in characters.
const maxQuote = 400

// quote returns a provider's words as one short line, without the client's secret or the others that it was sent.
func (p *Provider) quote(said string, secrets ...string) string {
	if p.config.ClientSecret != "" {
		basic := url.QueryEscape(p.config.ClientID) + ":" + url.QueryEscape(p.config.ClientSecret)
		secrets = append(secrets, p.config.ClientSecret, base64.StdEncoding.EncodeToString([]byte(basic)))
	}
	for _, s := range secrets {
		if s != "" {
			said = strings.NewReplacer(s, secret.Masked, url.QueryEscape(s), secret.Masked).Replace(said)
		}
	}
	said, more := prose.Start(visible.Line(strings.Join(strings.Fields(said), " ")), maxQuote)
	if more {
		return said + "…"
	}
	return strings.TrimRight(said, ".: ")
}
