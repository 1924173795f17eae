package identity

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/loopback"
)

// ProviderConfig names an OpenID Connect identity provider, and says what its groups stand for.
type ProviderConfig struct {
	Issuer       string // empty if there is no provider
	ClientID     string
	ClientSecret string   // empty for a public client
	Groups       []string // each GROUP=ROLE or GROUP=ROLE:WORKFLOW
	GroupsClaim  string   // empty means "groups"

	// A signing login must show one of each of these, where an empty list keeps what the log has.
	ACR, AMR []string

	// RequesterAudiences are the other clients whose ID tokens can say who asked for a session.
	RequesterAudiences []string
}

// Provider signs people in, and authenticates their signatures, at an identity provider. It does
// not contact the provider until someone needs it.
type Provider struct {
	config   ProviderConfig
	people   *Service
	callback string
	grants   map[string][]service.RoleGrant // by group
	client   *http.Client
	remote   atomic.Pointer[remote]
}

// remote is what discovery tells of the provider.
type remote struct {
	oauth    oauth2.Config
	verifier *oidc.IDTokenVerifier

	anyAudience *oidc.IDTokenVerifier // leaves the audience for its caller to check
}

// Provider checks config. callback is the URL to which the provider sends people back.
func (s *Service) Provider(config ProviderConfig, callback string) (*Provider, error) {
	switch {
	case !validIssuer(config.Issuer):
		return nil, errors.New("--oidc-issuer must be an https URL")
	case config.ClientID == "":
		return nil, errors.New("--oidc-issuer needs --oidc-client-id")
	case len(config.Groups) == 0:
		return nil, errors.New("--oidc-issuer needs at least one --oidc-group, or nobody could sign in")
	}
	p := &Provider{
		config: config, people: s, callback: callback,
		grants: map[string][]service.RoleGrant{}, client: &http.Client{Timeout: 10 * time.Second},
	}
	for _, mapping := range config.Groups {
		i := strings.LastIndex(mapping, "=") // a directory's group names have their own
		if i < 1 {
			return nil, fmt.Errorf("--oidc-group %q is not GROUP=ROLE or GROUP=ROLE:WORKFLOW", mapping)
		}
		role, workflow, scoped := strings.Cut(mapping[i+1:], ":")
		g := service.RoleGrant{Role: role, Workflow: workflow}
		if scoped && workflow == "" {
			return nil, fmt.Errorf("--oidc-group %q names no workflow after its colon", mapping)
		}
		if err := checkGrant(g, false); err != nil {
			return nil, fmt.Errorf("--oidc-group %q: %w", mapping, err)
		}
		p.grants[mapping[:i]] = append(p.grants[mapping[:i]], g)
	}
	return p, nil
}

func validIssuer(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil {
		return false
	}
	return u.Scheme == "https" || (u.Scheme == "http" && loopback.Is(u.Hostname()))
}

// ErrProvider is wrapped by the errors whose cause is for the server's log, and not for a page.
const ErrProvider Refusal = "the identity provider could not be reached, or its answer was not valid"

func (p *Provider) discover(ctx context.Context) (*remote, error) {
	if known := p.remote.Load(); known != nil {
		return known, nil
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.config.Issuer)
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if err == nil {
		err = found.Claims(&offered)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %.300s", ErrProvider, err.Error())
	}
	r := &remote{
		oauth: oauth2.Config{
			ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, Endpoint: found.Endpoint(), RedirectURL: p.callback,
			Scopes: []string{oidc.ScopeOpenID, "profile", "email"},
		},
		verifier:    found.Verifier(&oidc.Config{ClientID: p.config.ClientID, Now: p.people.store.Now}),
		anyAudience: found.Verifier(&oidc.Config{SkipClientIDCheck: true, Now: p.people.store.Now}),
	}
	// Some providers give groups only under this scope, and others refuse a scope that they lack.
	if slices.Contains(offered.Scopes, "groups") {
		r.oauth.Scopes = append(r.oauth.Scopes, "groups")
	}
	p.remote.Store(r)
	return r, nil
}

// redeem trades a login's code for its verified ID token.
func (p *Provider) redeem(ctx context.Context, l *Login, code string) (*oidc.IDToken, error) {
	r, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	tokens, err := r.oauth.Exchange(ctx, code, oauth2.VerifierOption(l.Verifier))
	var refused *oauth2.RetrieveError
	if errors.As(err, &refused) { // whose text can quote the code or the client's secret
		return nil, fmt.Errorf("%w: the token endpoint answered %d %.40q", ErrProvider, refused.Response.StatusCode, refused.ErrorCode)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProvider, err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := r.verifier.Verify(ctx, raw)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrProvider, err)
	case token.Nonce != l.Nonce || token.Subject == "":
		return nil, fmt.Errorf("%w: the ID token lacks a subject or this login's nonce", ErrProvider)
	}
	return token, nil
}
