package identity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// Discovery is what a provider publishes of itself. A list is empty if it does not say.
type Discovery struct {
	Userinfo      string   `json:"userinfo_endpoint"`
	Scopes        []string `json:"scopes_supported"`
	ResponseTypes []string `json:"response_types_supported"`
	Challenges    []string `json:"code_challenge_methods_supported"`
	ACR           []string `json:"acr_values_supported"`
	GraphHost     string   `json:"msgraph_host"`
}

// IsEntra reports whether the provider is Microsoft Entra ID, in any of its clouds.
func (d Discovery) IsEntra() bool { return d.GraphHost != "" }

// remote is the provider, once it is discovered.
type remote struct {
	Discovery
	provider *oidc.Provider
	oauth    oauth2.Config
	verifier *oidc.IDTokenVerifier

	anyAudience *oidc.IDTokenVerifier // leaves the audience for its caller to check
}

func (p *Provider) discover(ctx context.Context) (*remote, error) {
	if known := p.remote.Load(); known != nil {
		return known, nil
	}
	r, err := p.contact(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", ErrProvider, p.quote(err.Error()))
	}
	r.verifier = r.provider.Verifier(&oidc.Config{ClientID: p.config.ClientID, Now: p.people.store.Now})
	r.anyAudience = r.provider.Verifier(&oidc.Config{SkipClientIDCheck: true, Now: p.people.store.Now})
	p.remote.Store(r)
	return r, nil
}

// contact reads the provider's discovery document.
func (p *Provider) contact(ctx context.Context) (*remote, error) {
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.config.Issuer)
	if err != nil {
		return nil, err
	}
	r := &remote{provider: found, oauth: oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, Endpoint: found.Endpoint(), RedirectURL: p.callback,
	}}
	return r, found.Claims(&r.Discovery)
}

// Probe reads what the provider publishes, and shows it the client's id and secret with a code that
// it never gave out. refusal has its words if it turns those down. Probe needs no store.
func (p *Provider) Probe(ctx context.Context) (d Discovery, refusal string, err error) {
	r, err := p.contact(ctx)
	if err != nil {
		return d, "", err
	}
	// A provider may take the secret in only one of the two ways, and a login tries both.
	for _, style := range []oauth2.AuthStyle{oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams} {
		r.oauth.Endpoint.AuthStyle = style
		_, err = r.oauth.Exchange(oidc.ClientContext(ctx, p.client), "holdpoint-doctor", oauth2.VerifierOption(oauth2.GenerateVerifier()))
		refused, answered := errors.AsType[*oauth2.RetrieveError](err)
		if !answered {
			return r.Discovery, "", err
		}
		if refused.ErrorCode != "invalid_client" && refused.Response.StatusCode != http.StatusUnauthorized {
			return r.Discovery, "", nil
		}
		refusal = cmp.Or(refusal, p.quote(tokenRefusal(refused)))
	}
	return r.Discovery, refusal, nil
}
