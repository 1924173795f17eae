package identity_test

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

// issuer is a mock identity provider, and a Provider that trusts it.
type issuer struct {
	*gatetest.Stage
	mock     *mockoidc.MockOIDC
	provider *identity.Provider
}

func newIssuer(t *testing.T) issuer {
	f := gatetest.New(t, storetest.SQLite(t))
	mock, err := mockoidc.Run()
	f.Must(err)
	t.Cleanup(func() { _ = mock.Server.Close() })
	provider, err := f.Identity.Provider(identity.ProviderConfig{
		Issuer: mock.Issuer(), ClientID: mock.ClientID, Groups: []string{"quality=reviewer"}, RequesterAudiences: []string{"portal", ""},
	}, "http://localhost/callback")
	f.Must(err)
	return issuer{f, mock, provider}
}

// token returns a valid ID token, but for the given changes. A nil value leaves a claim out.
func (i issuer) token(changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": i.mock.Issuer(), "aud": i.mock.ClientID, "sub": "subject-1", "exp": i.Store.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token, err := i.mock.Keypair.SignJWT(claims)
	i.Must(err)
	return token
}

func TestRequesterIsNamedByAllThatTheTokenSays(t *testing.T) {
	i := newIssuer(t)
	for _, c := range []struct {
		claims jwt.MapClaims
		want   []string
	}{
		{nil, []string{"subject-1"}},
		{jwt.MapClaims{"aud": []string{"other", "portal"}, "azp": "portal"}, []string{"subject-1"}},
		{jwt.MapClaims{"email": "qa@example.com"}, []string{"subject-1", "qa@example.com"}},
		{jwt.MapClaims{"email": "qa@example.com", "preferred_username": "qa"}, []string{"qa", "subject-1", "qa@example.com"}},
		{jwt.MapClaims{"preferred_username": "q\u202ea", "name": "two\nlines", "oid": 7}, []string{"subject-1"}},
		{
			jwt.MapClaims{
				"email": "qa@example.com", "email_verified": true, "preferred_username": "qa",
				"upn": "qa@corp.example", "oid": "object-1", "name": "QA reviewer",
			},
			[]string{"qa@example.com", "qa", "subject-1", "qa@corp.example", "object-1", "QA reviewer"},
		},
	} {
		if names, err := i.provider.Requester(t.Context(), i.token(c.claims)); err != nil || !slices.Equal(names, c.want) {
			t.Errorf("%v gave %q, want %q: %v", c.claims, names, c.want, err)
		}
	}
	if roster, err := i.Identity.Roster(t.Context(), time.Time{}); err != nil || len(roster.Accounts) != 0 {
		t.Errorf("the accounts are %v: %v", roster.Accounts, err)
	}
}

func TestRequesterSaysWhatIsWrongWithAToken(t *testing.T) {
	i := newIssuer(t)
	now, notOurs := i.Store.Now(), "not an ID token signed by "+i.mock.Issuer()
	valid, other := strings.Split(i.token(nil), "."), strings.Split(i.token(jwt.MapClaims{"sub": "subject-2"}), ".")
	for token, want := range map[string]string{
		i.token(jwt.MapClaims{"exp": now.Add(-time.Second).Unix()}):    "expired on",
		i.token(jwt.MapClaims{"exp": nil}):                             "when it expires",
		i.token(jwt.MapClaims{"nbf": now.Add(time.Hour).Unix()}):       "not valid yet",
		i.token(jwt.MapClaims{"aud": "payroll"}):                       `the audience "payroll"`,
		i.token(jwt.MapClaims{"aud": ""}):                              "--oidc-requester-audience",
		i.token(jwt.MapClaims{"sub": nil, "preferred_username": "qa"}): "no subject",
		i.token(jwt.MapClaims{"sub": "a\nb", "name": "QA reviewer"}):   "no subject",
		i.token(jwt.MapClaims{"iss": "https://login.example.com"}):     notOurs,
		valid[0] + "." + other[1] + "." + valid[2]:                     notOurs,
		"an-opaque-access-token":                                       notOurs,
	} {
		names, err := i.provider.Requester(t.Context(), token)
		says(t, err, want)
		isRefusal := errors.As(err, new(identity.Refusal)) && !errors.Is(err, identity.ErrProvider)
		if names != nil || !isRefusal || strings.Contains(err.Error(), token) {
			t.Errorf("in place of %q came %q and %v", want, names, err)
		}
	}
	var none *identity.Provider
	says(t, second(none.Requester(t.Context(), i.token(nil))), "--oidc-issuer")
}

func TestRequesterTellsAnOutageFromABadToken(t *testing.T) {
	i := newIssuer(t)
	token := i.token(nil)
	i.mock.QueueError(&mockoidc.ServerError{Code: http.StatusServiceUnavailable, Error: "down"})
	is(t, identity.ErrProvider)(i.provider.Requester(t.Context(), token))
	says(t, second(i.provider.Requester(t.Context(), "malformed")), "not an ID token") // discovery is done, and no key is fetched yet
	i.Must(i.mock.Server.Close())
	is(t, identity.ErrProvider)(i.provider.Requester(t.Context(), token))
}
