package identity

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

const (
	loginLife = 10 * time.Minute
	clockSkew = 5 * time.Second // between the provider and this machine
)

// Login is one trip to the identity provider. It can be finished once.
type Login struct {
	User      string     // who has to authenticate afresh; empty for a sign-in
	Statement []byte     // what they sign by that; may be empty
	Form      url.Values // the caller's, to carry on with afterwards

	// Resume is the caller's too: where Form is to go again. With it, the provider is only asked to
	// vouch for User, which it may do without a prompt.
	Resume string

	// Begin sets these.
	Nonce, Verifier string
	Began           time.Time
}

// Begin returns the address at which a person logs in. browser is a secret that only their
// browser holds, and that it must show again.
func (p *Provider) Begin(ctx context.Context, browser string, l Login) (address string, err error) {
	r, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	l.Nonce, l.Verifier, l.Began = rand.Text(), oauth2.GenerateVerifier(), p.people.store.Now()
	if len(l.Statement) > 0 {
		sum := evidence.StatementDigest(l.Statement)
		l.Nonce = hex.EncodeToString(sum[:])
	}
	options := []oauth2.AuthCodeOption{oidc.Nonce(l.Nonce), oauth2.S256ChallengeOption(l.Verifier)}
	if l.User != "" && l.Resume == "" {
		// These pass through the browser, which can drop them. Only the token is judged.
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"), oauth2.SetAuthURLParam("max_age", "0"))
		terms, err := p.terms(ctx)
		if err != nil {
			return "", err
		}
		if len(terms.ACR) > 0 {
			options = append(options, oauth2.SetAuthURLParam("acr_values", strings.Join(terms.ACR, " ")))
		}
	}
	state := rand.Text()
	return r.oauth.AuthCodeURL(state, options...), p.keep(browser, state, l)
}

// SignIn finishes a login that has no User, and returns the secret of a new sign-in. A person's
// first one creates their account.
func (p *Provider) SignIn(ctx context.Context, l *Login, answer url.Values) (secret string, err error) {
	who, err := p.finish(ctx, l, answer)
	if err != nil {
		return "", err
	}
	err = p.people.admit(who, func(k *keyring) {
		secret = k.issue(signIn)
		k.record(service.Access{Act: service.SignedIn, Method: evidence.OIDC})
	})
	return secret, err
}

// Authenticate finishes a login that has a User. It returns a proof only if that very person has
// authenticated since the login began, and it brings their roles up to date first.
func (p *Provider) Authenticate(ctx context.Context, l *Login, answer url.Values) (evidence.Proof, error) {
	who, err := p.finish(ctx, l, answer)
	if err != nil {
		return evidence.Proof{}, err
	}
	state, err := p.people.store.Service(ctx)
	if err != nil {
		return evidence.Proof{}, err
	}
	terms, err := p.terms(ctx)
	if err != nil {
		return evidence.Proof{}, err
	}
	same := who.owns(state.Accounts[l.User])
	if same {
		if err := p.people.admit(who, func(*keyring) {}); err != nil {
			return evidence.Proof{}, err
		}
	}
	err = p.people.try(l.User, service.SigningFailed, func(k *keyring) error {
		switch {
		case !same:
			return errSomeoneElse
		case who.AuthTime.IsZero():
			return Refusal("the identity provider did not say when you logged in")
		case who.AuthTime.Before(l.Began.Add(-clockSkew)):
			return Refusal("the identity provider did not ask you to log in again")
		case who.AuthTime.After(k.tx.Now().Add(clockSkew)):
			return Refusal("the identity provider's clock is ahead of this server's")
		case !showsOneOf(terms.ACR, who.ACR) || !showsOneOf(terms.AMR, who.AMR...):
			return Refusal("the login was not of the kind that a signature needs here")
		}
		return nil
	})
	return evidence.Proof{Method: evidence.OIDC, Claims: &who.Claims}, err
}

// showsOneOf is also true if nothing is wanted.
func showsOneOf(wanted []string, shown ...string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(shown, func(s string) bool { return slices.Contains(wanted, s) })
}

func (p *Provider) finish(ctx context.Context, l *Login, answer url.Values) (person, error) {
	switch {
	case answer.Has("error") || answer.Get("code") == "":
		return person{}, Refusal("the login at the identity provider was cancelled or turned down")
	case p.people.store.Now().Sub(l.Began) > loginLife:
		return person{}, Refusal("the login at the identity provider took too long")
	}
	token, err := p.redeem(ctx, l, answer.Get("code"))
	if err != nil {
		return person{}, err
	}
	who, err := p.person(token)
	if err != nil {
		return person{}, fmt.Errorf("%w: %w", ErrProvider, err)
	}
	if who.party != "" && who.party != p.config.ClientID {
		return person{}, fmt.Errorf("%w: the ID token was issued to another client", ErrProvider)
	}
	return who, nil
}
