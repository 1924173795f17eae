package doctor

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/providertest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// federate gives the clinic a provider, at which the group quality gives the role qa.
func (c *clinic) federate(product providertest.Product) *providertest.Provider {
	mock := providertest.Start(c.t, product, time.Now)
	c.Provider = identity.ProviderConfig{
		Issuer: mock.Issuer, ClientID: providertest.ClientID, ClientSecret: providertest.ClientSecret, Groups: []string{"quality=qa"},
	}
	return mock
}

// logIn makes a login as a browser would, whether or not it is refused.
func (c *clinic) logIn(s *store.Store, mock *providertest.Provider, who providertest.Person) {
	mock.LogIn(who)
	p, err := identity.New(s).Provider(c.Provider, "/callback")
	must(c.t, err)
	address, err := p.Begin(c.t.Context(), "browser", identity.Login{})
	must(c.t, err)
	response, err := http.DefaultTransport.RoundTrip(httptest.NewRequest(http.MethodGet, address, nil))
	must(c.t, err)
	must(c.t, response.Body.Close())
	back, err := url.Parse(response.Header.Get("Location"))
	must(c.t, err)
	l, err := p.Take(c.t.Context(), "browser", back.Query())
	must(c.t, err)
	_, _ = p.SignIn(c.t.Context(), l, back.Query())
}

func TestAProviderIsJudgedByWhatItPublishes(t *testing.T) {
	c := newClinic(t, storetest.SQLite(t))
	c.federate(providertest.Okta{})
	c.finds("ok provider: the provider answers.*\nwarning mail")

	mock := c.federate(providertest.Keycloak{})
	c.Provider.ClientSecret, c.Provider.ACR = "SECRET-old", []string{"gold"}
	c.finds("failed provider: it refuses the client: invalid_client", "warning provider: it lists no value of --oidc-acr.*0, 1")
	c.Provider.Issuer += "/"
	c.finds(`failed provider: the provider calls itself "` + mock.Issuer + `"`)
	mock.Break("/realms/company/.well-known/openid-configuration")
	c.finds("failed provider: there is no OpenID configuration")

	c.federate(providertest.Entra{})
	c.finds("warning provider: Entra ID lists groups by their object ids")

	common := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"issuer": "http://%s/{tenantid}/v2.0"}`, r.Host)
	}))
	c.Provider.Issuer = common.URL + "/common/v2.0"
	c.finds("failed provider: that issuer stands for every tenant")
	common.Close()
	c.finds("failed provider: the provider gave no answer: the connection was refused")
}

func TestWhatGoogleCannotDoIsSaid(t *testing.T) {
	got := fmt.Sprint(judgeDiscovery(identity.ProviderConfig{Issuer: googleIssuer}, identity.Discovery{}, false))
	if !strings.Contains(got, "failed Google sends no groups") || !strings.Contains(got, "warning Google cannot be asked for a new login") {
		t.Errorf("the findings are %s", got)
	}
}

func TestRecentLoginsShowWhatIsWrongUntilItIsMended(t *testing.T) {
	storetest.Both(t, func(t *testing.T, place store.Config) {
		c := newClinic(t, place)
		s, mock := c.serve(), c.federate(providertest.Keycloak{})
		who := providertest.Person{Subject: "1", Login: "quality", Groups: []string{"quality"}, Roles: []string{"quality"}}
		const lately = "warning provider: in 1 recent login, last at .*: "

		c.logIn(s, mock, who)
		c.finds(lately + `there was no claim "groups", but there was realm_access.roles, resource_access.holdpoint.roles`)
		mock.Break("/userinfo")
		c.logIn(s, mock, who)
		c.finds(lately + "the groups could not be read: its userinfo endpoint failed: 503")
		mock.SetUp(providertest.Keycloak{GroupMapper: true})
		c.logIn(s, mock, who)
		c.finds(lately + `no group gave a role, of \[/quality\]`)
		mock.Break("/token")
		c.logIn(s, mock, who)
		c.finds(lately + "the identity provider gave no token: its token endpoint answered 503")

		mock.Break("")
		c.Provider.Groups = []string{"/quality=qa"}
		c.logIn(s, mock, who)
		c.finds("ok provider: .*\n(ok|warning) mail")

		mock = c.federate(providertest.Entra{})
		c.Provider.GroupsClaim = "roles"
		c.logIn(s, mock, who)
		c.finds(lately + "there was no auth_time")
	})
}

func TestThoseWhoGetNoMailAreNamed(t *testing.T) {
	c := newClinic(t, storetest.SQLite(t))
	c.Mail = func(context.Context) (bool, error) { return true, nil }
	s, mock := c.serve(), c.federate(providertest.Okta{})
	who := providertest.Person{Subject: "1", Login: "quality", Email: "qa@example.org", Verified: true, Groups: []string{"quality"}}
	c.logIn(s, mock, who)
	c.finds("ok recipients: everyone")

	who.Subject, who.Login, who.Verified = "2", "unverified", false
	c.logIn(s, mock, who)
	c.person(s, "local", "qa")
	must(t, s.Update(func(tx *store.Tx) error {
		for _, user := range []string{"quality", health.Fallback} {
			health.RefusedAddresses.Put(tx, user, health.Refusal{Address: who.Email, Cause: "it is gone", Latest: time.Now()})
		}
		return nil
	}))
	c.finds("warning recipients: quality gets no mail at qa@example.org: it is gone",
		"warning recipients: the fallback address gets no mail",
		"warning recipients: .* no address: local", "warning recipients: .* can be used: unverified.*--oidc-mail-domain")
}
