package proxy

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// The headers by which an application says on whose behalf it acts.
const (
	requesterHeader      = "Holdpoint-Requester"
	requesterTokenHeader = "Holdpoint-Requester-Token"
)

const maxRequester = 200 // characters

func unauthenticated(format string, args ...any) refusal {
	return refuse(http.StatusUnauthorized, format, args...)
}

// authenticate finds the application whose token the request has. Some SDKs send a key as a bearer token, and some do not.
func (x *exchange) authenticate() (*service.Account, error) {
	x.token = strings.TrimSpace(x.in.Header.Get("X-Api-Key"))
	if scheme, bearer, _ := strings.Cut(x.in.Header.Get("Authorization"), " "); x.token == "" && strings.EqualFold(scheme, "Bearer") {
		x.token = strings.TrimSpace(bearer)
	}
	const remedy = "Set ANTHROPIC_API_KEY to a token from: holdpoint token add NAME --role application"
	account, err := x.Identity.Bearer(x.ctx, x.token)
	if lapsed, ok := errors.AsType[identity.Lapsed](err); ok {
		return nil, unauthenticated("This is Holdpoint's proxy, and %v.", lapsed)
	}
	if errors.Is(err, identity.ErrInvalid) {
		return nil, unauthenticated("This is Holdpoint's proxy, and the API key is none of its tokens. %s", remedy)
	}
	if err != nil {
		return nil, err
	}
	workflow, isApplication := account.AsToken(service.Application, x.Gate.Now())
	if !isApplication {
		return nil, forbidden("The token %s is not an application's. %s", account.User, remedy)
	}
	x.request.Application, x.request.Workflow, x.workflow = account.User, workflow, workflow
	return account, nil
}

// readRequester takes the requester from the headers. An ID token outranks a name.
func (x *exchange) readRequester() (err error) {
	names, tokens := x.in.Header.Values(requesterHeader), x.in.Header.Values(requesterTokenHeader)
	name, token := strings.TrimSpace(strings.Join(names, "")), strings.TrimSpace(strings.Join(tokens, ""))
	switch {
	case len(names) > 1 || len(tokens) > 1:
		return forbidden("A request has one requester. Send %s or %s once.", requesterHeader, requesterTokenHeader)
	case token != "":
		x.request.Requester, err = x.verifyRequester(strings.TrimPrefix(token, "Bearer "))
		return err
	case secret.Find(name) != "":
		return forbidden("%s takes a name, and this is a credential. An ID token goes in %s.", requesterHeader, requesterTokenHeader)
	case !utf8.ValidString(name) || visible.Line(name) != name || utf8.RuneCountInString(name) > maxRequester:
		return forbidden("%s must be a user name or an e-mail address, in UTF-8, of up to %d visible characters.", requesterHeader,
			maxRequester)
	case name != "":
		x.request.Requester = call.Requester{Name: name, Basis: call.Asserted}
	}
	return nil
}

func (x *exchange) verifyRequester(idToken string) (call.Requester, error) {
	if x.Provider == nil {
		return call.Requester{}, forbidden("Holdpoint has no --oidc-issuer, so it cannot verify %s. Send a name in %s.",
			requesterTokenHeader, requesterHeader)
	}
	names, err := x.Provider.Requester(x.ctx, idToken)
	switch {
	case errors.Is(err, identity.ErrProvider):
		x.Logger.Warn("a requester was not verified", "error", err)
		return call.Requester{}, refuse(http.StatusServiceUnavailable, "The requester was not verified: %v.", identity.ErrProvider)
	case err != nil:
		return call.Requester{}, unauthenticated("%s was not accepted: %v.", requesterTokenHeader, err)
	}
	return call.Requester{Name: names[0], Basis: call.Verified, Aliases: slices.Clone(names[1:])}, nil
}
