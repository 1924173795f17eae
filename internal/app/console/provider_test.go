package console_test

import (
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// federation is a site on localhost, where passkeys work, with an identity provider on another host name.
type federation struct {
	*site
	provider *mockoidc.MockOIDC
	logFile  string
}

func newFederation(t *testing.T) *federation {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	mock, err := mockoidc.Run()
	f.Must(err)
	t.Cleanup(func() { _ = mock.Server.Close() })
	return federate(t, f, mock, "mfa")
}

// federate serves a console whose flags ask a signing login for one of amr.
func federate(t *testing.T, f *gatetest.Stage, mock *mockoidc.MockOIDC, amr ...string) *federation {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	f.Must(err)
	t.Cleanup(func() { _ = log.Close() })

	server := httptest.NewUnstartedServer(nil)
	address := "http://" + strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	provider, err := f.Identity.Provider(identity.ProviderConfig{
		Issuer: mock.Issuer(), ClientID: mock.ClientID, ClientSecret: mock.ClientSecret, AMR: amr,
		Groups: []string{"quality=reviewer", "cn=owners,dc=example=process-owner:deviations", "it=admin"},
	}, address+console.CallbackPath)
	f.Must(err)
	f.Must(provider.RecordTerms(t.Context()))
	server.Config.Handler = console.New(console.Config{
		Store: f.Store, Gate: f.Gate, Identity: f.Identity, Provider: provider, URL: address,
		Logger: slog.New(slog.NewTextHandler(log, nil)),
	})
	server.Start()
	t.Cleanup(server.Close)
	return &federation{&site{Stage: f, t: t, url: address}, mock, log.Name()}
}

// claims is who logs in at the provider.
type claims jwt.MapClaims

func (claims) ID() string { return "" }
func (c claims) Userinfo([]string) ([]byte, error) {
	return json.Marshal(map[string]any{"sub": c["sub"]})
}

func (c claims) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	all := jwt.MapClaims{"iss": base.Issuer, "aud": base.Audience, "nonce": base.Nonce}
	maps.Copy(all, c)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return all, nil
}

// expect has the next login be a reviewer's who has just authenticated, but for the given changes.
func (f *federation) expect(changes claims) {
	now := f.Store.Now()
	all := claims{
		"sub": "subject-1", "preferred_username": "Quality", "name": "Quality reviewer", "groups": []string{"quality", "canteen"},
		"auth_time": now.Unix(), "exp": now.Add(time.Hour).Unix(), "amr": []string{"pwd", "mfa"},
	}
	maps.Copy(all, changes)
	f.provider.QueueUser(all)
}

// logIn goes from a page to the provider, and returns the path to which that sends the browser back.
func (f *federation) logIn(leaving page, changes claims) string {
	f.t.Helper()
	f.expect(changes)
	elsewhere := (&site{Stage: f.Stage, t: f.t}).stranger()
	back := elsewhere.get(strings.TrimPrefix(leaving.is(http.StatusOK).header.Get("Refresh"), "0; url=")).is(http.StatusFound)
	return strings.TrimPrefix(back.header.Get("Location"), f.url)
}

func (f *federation) enter(changes claims) (*client, page) {
	f.t.Helper()
	c := f.stranger()
	return c, c.get(f.logIn(c.post("/signin/provider", nil), changes))
}

func (f *federation) accounts() map[string]*service.Account {
	state, err := f.Store.Service(f.t.Context())
	f.Must(err)
	return state.Accounts
}

func TestProviderKnowsPeopleByIssuerAndSubjectAlone(t *testing.T) {
	f := newFederation(t)
	_, err := f.Identity.Add(service.Account{User: "quality", Name: "Local reviewer", Email: "qa@example.com",
		Grants: []service.RoleGrant{{Role: "qa"}}})
	f.Must(err)
	_, refused := f.enter(claims{"groups": []string{"canteen"}})
	refused.is(http.StatusForbidden).shows("None of your groups")
	if n := len(f.accounts()); n != 1 {
		t.Errorf("there are %d accounts after a login without a group", n)
	}

	first, _ := f.enter(claims{"email": "qa@example.com", "email_verified": true})
	first.get("/account").is(http.StatusOK).shows("Quality reviewer", "quality-", "qa@example.com").omits("Local reviewer")
	f.enter(claims{"preferred_username": "renamed", "email": "other@example.com", "groups": []string{"quality", "cn=owners,dc=example"}})
	first.get("/account").shows("quality-", "process-owner in deviations", "other@example.com (unverified)").omits("qa@example.com")
	f.enter(claims{"groups": []string{"quality", "it"}})
	for user, a := range f.accounts() {
		followed := service.Describe(a.Grants) == service.Admin && a.Is("qa@example.com") && a.Is("renamed")
		if a.External() && !followed || len(f.accounts()) != 2 {
			t.Errorf("%s is %+v", user, a)
		}
		if _, err := f.Identity.Reinvite(user); (err != nil) != a.External() {
			t.Errorf("resetting %s: %v", user, err)
		}
	}

	f.enter(claims{"groups": nil})
	first.get("/").leadsTo("/signin")
}

func TestProviderAnswerCountsOnceAndInOneBrowser(t *testing.T) {
	f := newFederation(t)
	c, other := f.stranger(), f.stranger()
	back := f.logIn(c.post("/signin/provider", url.Values{"next": {"/people"}}), nil)
	other.post("/signin/provider", nil).is(http.StatusOK)
	other.get(back).is(http.StatusForbidden).shows("another browser")
	c.get(back).leadsTo("/people")
	c.get(back).is(http.StatusForbidden).shows("already over")

	f.Must(f.Identity.Disable("quality"))
	c.get("/").leadsTo("/signin")
	_, again := f.enter(nil)
	again.is(http.StatusForbidden).shows("disabled")
}

func TestOnlyAFreshLoginOfTheSignerSigns(t *testing.T) {
	f := newFederation(t)
	c, now := f.Ask("close", `{}`), f.Store.Now()
	signer, _ := f.enter(nil)
	leave := func() page { return signer.post("/sign", signer.get(path(c)).signing(wire.Allow)) }
	const reason = "Checked against the batch record."

	for _, test := range []struct {
		changes claims
		cause   string
	}{
		{claims{"auth_time": now.Add(-time.Minute).Unix()}, "did not ask you to log in again"},
		{claims{"auth_time": nil, "iat": now.Unix()}, "did not say when"},
		{claims{"auth_time": now.Add(time.Minute).Unix()}, "clock is ahead"},
		{claims{"sub": "subject-2"}, "Someone else logged in"},
		{claims{"nonce": "another statement's"}, "not valid"},
		{claims{"aud": "another-client"}, "not valid"},
		{claims{"iss": "https://other.example.com"}, "not valid"},
		{claims{"amr": []string{"pwd"}}, "not of the kind"},
	} {
		signer.get(f.logIn(leave(), test.changes)).is(http.StatusForbidden).shows("Nothing was signed.", test.cause, reason)
	}
	for _, cause := range []string{"Someone else", "Someone else", "Someone else", "locked"} { // only these count as failures
		signer.get(f.logIn(leave(), claims{"sub": "subject-2"})).shows(cause)
	}
	signer.get(f.logIn(leave(), nil)).is(http.StatusForbidden).shows("locked")
	f.Must(f.Identity.Unlock("quality"))

	signer.get(f.logIn(leave(), nil)+"&error=access_denied").is(http.StatusForbidden).shows("cancelled", reason)
	signer.get(f.logIn(leave(), claims{"groups": "it"})).is(http.StatusConflict).shows("you hold no such role", reason)
	f.enter(nil)
	late := f.logIn(leave(), nil)
	f.Pass(11 * time.Minute)
	signer.get(late).is(http.StatusForbidden).shows("took too long", reason)
	if signatures := c.Now().Signatures; len(signatures) > 0 {
		t.Fatalf("the call was signed: %+v", signatures)
	}

	leaving := leave()
	for _, want := range []string{"prompt=login", "max_age=0", "code_challenge_method=S256"} {
		if address := leaving.header.Get("Refresh"); !strings.Contains(address, want) {
			t.Errorf("%s lacks %s", address, want)
		}
	}
	signer.get(f.logIn(leaving, nil)).leadsTo(path(c))
	e, err := f.Store.Entry(t.Context(), c.Now().Signatures[0].Seq)
	f.Must(err)
	signature, proof, err := evidence.ParseSignature(e)
	f.Must(err)
	got := proof.Claims
	if got.Nonce != signature.Digest || got.Subject != "subject-1" || got.Issuer != f.provider.Issuer() ||
		!got.AuthTime.Equal(f.Store.Now()) {
		t.Errorf("the proof of %s holds %+v", signature.Digest, got)
	}
}

func TestNoSecretReachesTheEvidenceAPageOrALogLine(t *testing.T) {
	f := newFederation(t)
	link, err := f.Identity.Invite("reviewer", "QA reviewer", nil)
	f.Must(err)
	token, err := f.Identity.AddToken("reporting", service.Auditor)
	f.Must(err)
	const wrong, typedAsName = "a wrong guess", "password-in-the-name-field"
	c, local := f.Ask("close", `{}`), f.stranger()
	pages := []page{
		local.post(console.InvitePath(link), url.Values{"password": {wrong}, "again": {gatetest.Password}}),
		local.post(console.InvitePath(link), url.Values{"password": {gatetest.Password}, "again": {gatetest.Password}}),
		local.post("/signin", url.Values{"user": {typedAsName}, "password": {wrong}}),
	}
	local = f.as("reviewer")
	form := local.get(path(c)).signing(wire.Allow)
	pages = append(pages, f.stranger().post("/sign", form))
	form.Set("user", typedAsName)
	pages = append(pages, local.post("/sign", form).is(http.StatusForbidden))

	external, _ := f.enter(nil)
	back := f.logIn(external.post("/sign", external.get(path(c)).signing(wire.Allow)), nil)
	answer, err := url.Parse(back)
	f.Must(err)
	secrets := []string{link, token, gatetest.Password, wrong, typedAsName, f.provider.ClientSecret, answer.Query().Get("code")}
	f.provider.QueueError(&mockoidc.ServerError{Code: http.StatusBadRequest, Error: "invalid_grant",
		Description: strings.Join(secrets[5:], " ")})
	pages = append(pages, external.get(back).is(http.StatusForbidden), local.get("/account"), local.get("/people"),
		local.get("/people/quality"), local.get(path(c)+"/json"))
	for _, c := range []*client{local, external} {
		for _, cookie := range c.http.Jar.Cookies(&url.URL{Scheme: "http", Host: "localhost"}) {
			secrets = append(secrets, cookie.Value)
		}
	}

	logged, err := os.ReadFile(f.logFile)
	f.Must(err)
	if !strings.Contains(string(logged), "invalid_grant") {
		t.Errorf("the log does not say why the login failed: %s", logged)
	}
	written := []string{string(logged)}
	for _, p := range pages {
		written = append(written, p.html)
	}
	for _, session := range []string{"", c.Session} {
		entries, err := f.Store.Entries(t.Context(), session, 0, 1000)
		f.Must(err)
		for _, e := range entries {
			written = append(written, e.Key+string(e.Data)+string(e.Body))
		}
	}
	for _, text := range written {
		for _, secret := range secrets {
			if strings.Contains(text, secret) || strings.Contains(text, strings.ReplaceAll(secret, " ", "&#43;")) {
				t.Errorf("%q is in: %.500s", secret, text)
			}
		}
	}
}
