package identity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// Requester verifies the ID token of someone for whom an application acts. The first name is the one
// to show, and the others are all else by which their account may be known. They need no account or
// group. A nil Provider verifies nobody.
func (p *Provider) Requester(ctx context.Context, idToken string) (names []string, err error) {
	if p == nil {
		return nil, Refusal("an ID token cannot be verified, since holdpoint serve has no --oidc-issuer")
	}
	r, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	token, err := r.anyAudience.Verify(ctx, strings.TrimSpace(idToken))
	if err != nil {
		return nil, p.whyUnverified(err)
	}
	if !slices.ContainsFunc(token.Audience, p.admitsAudience) {
		return nil, refuse("the ID token is for the audience %.100q; holdpoint serve admits one with --oidc-requester-audience",
			strings.Join(token.Audience, ", "))
	}
	var c claims
	if token.Claims(&c) != nil || token.Subject == "" {
		return nil, errNobody
	}
	who := p.person(token, c)
	for _, name := range slices.Concat([]string{who.email, who.handle, who.Subject}, who.aliases, []string{who.name}) {
		if validName(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if who.email == "" && who.handle == "" && !validName(who.Subject) {
		return nil, errNobody
	}
	return names, nil
}

const errNobody Refusal = "the ID token has no subject that can name a person"

func (p *Provider) admitsAudience(audience string) bool {
	return audience == p.config.ClientID || (audience != "" && slices.Contains(p.config.RequesterAudiences, audience))
}

// whyUnverified rewords the verifier's error, which can quote the token. Only its text tells most causes apart.
func (p *Provider) whyUnverified(err error) error {
	var expired *oidc.TokenExpiredError
	switch {
	case errors.As(err, &expired) && expired.Expiry.IsZero():
		return Refusal("the ID token does not say when it expires")
	case errors.As(err, &expired):
		return refuse("the ID token expired on %s; send a fresh one", prose.UTC(expired.Expiry))
	case strings.HasPrefix(err.Error(), "oidc: current time"):
		return Refusal("the ID token is not valid yet; compare the identity provider's clock with Holdpoint's")
	case strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys"):
		return fmt.Errorf("%w: %.300s", ErrProvider, err.Error())
	}
	return refuse("the requester's token is not an ID token signed by %s; send the person's ID token, and nothing else", p.config.Issuer)
}
