package identity

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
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

	NoGroupsScope bool // the provider has refused that scope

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
	l.NoGroupsScope = l.NoGroupsScope || p.noGroupsScope.Load()
	scope := "openid profile email"
	if slices.Contains(r.Scopes, "groups") && !l.NoGroupsScope { // some providers give groups only under this scope
		scope += " groups"
	}
	options := []oauth2.AuthCodeOption{oauth2.SetAuthURLParam("scope", scope), oidc.Nonce(l.Nonce), oauth2.S256ChallengeOption(l.Verifier)}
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

// Retry reports whether l should begin once more, and prepares it for that. Keycloak lists every
// scope of its realm, and refuses those that are not the client's.
func (l *Login) Retry(answer url.Values) bool {
	if answer.Get("error") != "invalid_scope" || l.NoGroupsScope {
		return false
	}
	l.NoGroupsScope = true
	return true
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
	if !who.owns(state.Accounts[l.User]) {
		return evidence.Proof{}, p.people.try(l.User, service.SigningFailed, func(*keyring) error { return errSomeoneElse })
	}
	if err := p.people.admit(who, func(*keyring) {}); err != nil {
		return evidence.Proof{}, err
	}
	fault := who.doubt(l.Began, p.people.store.Now(), terms)
	if err := p.note(ctx, freshnessStage, who.Subject, LoginTrouble{Fault: fault}); err != nil {
		return evidence.Proof{}, err
	}
	if fault != "" {
		return evidence.Proof{}, cmp.Or(p.logRefusal(who, doubts[fault]), error(doubts[fault]+wayOut))
	}
	err = p.people.try(l.User, service.SigningFailed, func(*keyring) error { return nil }) // for the lock
	return evidence.Proof{Method: evidence.OIDC, Claims: &who.Claims}, err
}

const wayOut = ". That does not count against you. A passkey signs without a new login, and an administrator can give you a link to add one"

// doubts are the provider's doing, so none is a failed attempt.
var doubts = map[LoginFault]Refusal{
	NoAuthTime: "the identity provider did not say when you logged in",
	NotFresh:   "the identity provider did not ask you to log in again",
	ClockAhead: "the identity provider's clock is ahead of this server's",
	WrongKind:  "the login was not of the kind that a signature needs here",
}

// doubt says why who's login cannot stand for a signing that began at the given time. It is empty if it can.
func (who person) doubt(began, now time.Time, terms service.LoginTerms) LoginFault {
	switch {
	case who.AuthTime.IsZero():
		return NoAuthTime
	case who.AuthTime.Before(began.Add(-clockSkew)):
		return NotFresh
	case who.AuthTime.After(now.Add(clockSkew)):
		return ClockAhead
	case !showsOneOf(terms.ACR, who.ACR) || !showsOneOf(terms.AMR, who.AMR...):
		return WrongKind
	}
	return ""
}

// showsOneOf is also true if nothing is wanted.
func showsOneOf(wanted []string, shown ...string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(shown, func(s string) bool { return slices.Contains(wanted, s) })
}
