package console_test

import (
	"cmp"
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/control/softkey"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/providertest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// company is a site whose people log in at a mock of a provider, and get their mail through one of Microsoft 365.
type company struct {
	*site
	provider *providertest.Provider
	exchange *providertest.Exchange
	notifier *notify.Notifier
	logFile  string
}

// newCompany takes from flags what the provider's recipe gives.
func newCompany(t *testing.T, product providertest.Product, flags identity.ProviderConfig) *company {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	logged, err := os.Create(filepath.Join(t.TempDir(), "log"))
	f.Must(err)
	t.Cleanup(func() { _ = logged.Close() })
	log := slog.New(slog.NewTextHandler(logged, nil))

	server := httptest.NewUnstartedServer(nil)
	c := &company{
		site:     &site{Stage: f, t: t, url: "http://" + strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)},
		provider: providertest.Start(t, product, f.Store.Now), exchange: providertest.StartExchange(t), logFile: logged.Name(),
	}
	flags.Issuer, flags.ClientID = c.provider.Issuer, providertest.ClientID
	flags.ClientSecret = cmp.Or(flags.ClientSecret, providertest.ClientSecret)
	provider, err := f.Identity.Provider(flags, c.url+console.CallbackPath)
	f.Must(err)
	server.Config.Handler = console.New(console.Config{
		Store: f.Store, Gate: f.Gate, Identity: f.Identity, Provider: provider, URL: c.url, Logger: log,
	})
	server.Start()
	t.Cleanup(server.Close)

	mail, err := notify.Email(notify.SMTP{
		URL: c.exchange.URL, TLS: notify.TLSRequired, CA: c.exchange.CA, From: providertest.Mailbox, Fallback: "fallback@example.org",
		OAuth: notify.OAuth{URL: c.exchange.TokenURL, ClientID: providertest.ClientID, Secret: providertest.ClientSecret},
	})
	f.Must(err)
	c.notifier = notify.New(f.Store, []notify.Channel{mail}, c.url, log)
	return c
}

// travel follows a page to the provider and back, as often as the console sends the browser there.
func (c *company) travel(browser *client, p page) page {
	c.t.Helper()
	for strings.HasPrefix(p.header.Get("Refresh"), "0; url=") {
		elsewhere := (&site{Stage: c.Stage, t: c.t}).stranger()
		back := elsewhere.get(strings.TrimPrefix(p.header.Get("Refresh"), "0; url=")).is(http.StatusFound)
		p = browser.get(strings.TrimPrefix(back.header.Get("Location"), c.url))
	}
	return p
}

func (c *company) enter(who providertest.Person) (*client, page) {
	c.t.Helper()
	c.provider.LogIn(who)
	browser := c.stranger()
	return browser, c.travel(browser, browser.post("/signin/provider", nil))
}

func (c *company) account(who providertest.Person) *service.Account {
	c.t.Helper()
	state, err := c.Store.Service(c.t.Context())
	c.Must(err)
	for _, a := range state.Accounts {
		if a.Subject == who.Subject {
			return a
		}
	}
	c.t.Fatalf("%s has no account", who.Login)
	return nil
}

// mailed sends what is due, and lists where it went.
func (c *company) mailed() (addresses []string) {
	c.Must(c.notifier.Pass(c.t.Context()))
	c.Must(c.notifier.Pass(c.t.Context())) // for what the first handed to the fallback
	for _, letter := range c.exchange.Take() {
		addresses = append(addresses, letter.To)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (c *company) logged() string {
	text, err := os.ReadFile(c.logFile)
	c.Must(err)
	return string(text)
}

// addPasskey opens a link, and does what the page's script does.
func (c *company) addPasskey(browser *client, link string) gatetest.Device {
	c.t.Helper()
	shown := browser.get(link).is(http.StatusOK).html
	var options struct {
		Challenge []byte `json:"challenge"`
	}
	c.Must(json.Unmarshal([]byte(html.UnescapeString(regexp.MustCompile(`data-options="([^"]*)"`).FindStringSubmatch(shown)[1])), &options))
	device := softkey.New(c.url)
	answer, err := json.Marshal(device.Create(evidence.Hash(options.Challenge)))
	c.Must(err)
	browser.post("/account", url.Values{"do": {"enrol"}, "name": {"Work phone"}, "answer": {string(answer)}}).leadsTo("/account")
	return device
}

func (c *company) passkeyLink(user string) string {
	token, err := c.Identity.AllowPasskey(user)
	c.Must(err)
	return console.PasskeyPath(token)
}

// providersUser adds an account as a first login would, and returns the path of its page.
func (s *site) providersUser() string {
	a := service.Account{User: "external", Name: "Second reviewer", Issuer: "provider", Subject: "1", Enrolled: true}
	a.Grants = []service.RoleGrant{{Role: "reviewer"}}
	s.Must(s.Store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: service.KindAccount, Key: a.User, Data: a})
		return nil
	}))
	return "/people/" + a.User
}

func objectID(n int) string { return fmt.Sprintf("00000000-0000-0000-0000-%012d", n) }

// objectIDs ends with that of the group numbered 1.
func objectIDs(count int) (ids []string) {
	for n := count; n > 0; n-- {
		ids = append(ids, objectID(n))
	}
	return ids
}

// employee is a reviewer, whose address no provider has verified.
func employee(groups, roles []string) providertest.Person {
	return providertest.Person{
		Subject: "subject-1", Login: "quality@example.org", Name: "Quality reviewer", Email: "qa@example.org", Groups: groups, Roles: roles,
	}
}

func verified(who providertest.Person) providertest.Person {
	who.Verified = true
	return who
}

func mapping(group, claim string, domains ...string) identity.ProviderConfig {
	return identity.ProviderConfig{Groups: []string{group + "=reviewer"}, GroupsClaim: claim, MailDomains: domains}
}

func TestEachProviderGivesRolesMailAndSignatures(t *testing.T) {
	t.Parallel()
	quality, authTime := []string{"canteen", "quality"}, []string{"auth_time"}
	const noTime, noPrompt = "did not say when you logged in", "did not ask you to log in again"
	for _, test := range []struct {
		name    string
		product providertest.Product
		flags   identity.ProviderConfig
		who     providertest.Person
		mail    string // where the notice of a call goes
		doubt   string // why a login does not sign; empty if it does
	}{
		{"Entra, app roles", providertest.Entra{}, mapping("quality", "roles"), employee(nil, quality), "qa", noTime},
		{
			"Entra, groups and optional claims", providertest.Entra{Groups: true, Optional: []string{"auth_time", "xms_edov"}},
			mapping(objectID(1), ""), verified(employee(objectIDs(200), nil)), "qa", "",
		},
		{
			"Entra, overage", providertest.Entra{Groups: true, Optional: authTime},
			mapping(objectID(1), ""), employee(objectIDs(450), nil), "qa", "",
		},
		{
			"Entra, app roles beside an overage", providertest.Entra{Groups: true, NoConsent: true, Optional: authTime},
			mapping("quality", "roles"), employee(objectIDs(450), quality), "qa", "",
		},
		{
			"Entra, no second prompt, and another domain", providertest.Entra{Lenient: true, Optional: authTime},
			mapping("quality", "roles", "example.com"), employee(nil, quality), "fallback", noPrompt,
		},
		{"Okta", providertest.Okta{}, mapping("quality", ""), verified(employee(quality, nil)), "qa", ""},
		{"Okta, unverified", providertest.Okta{}, mapping("quality", ""), employee(quality, nil), "fallback", ""},
		{
			"Keycloak, realm roles", providertest.Keycloak{},
			mapping("quality", "realm_access.roles", "example.org"), employee(nil, quality), "qa", "",
		},
		{
			"Keycloak, client roles, unverified", providertest.Keycloak{},
			mapping("quality", "resource_access.holdpoint.roles"), employee(nil, quality), "fallback", "",
		},
		{
			"Keycloak, groups, and another client's scope", providertest.Keycloak{GroupsScope: true, GroupMapper: true},
			mapping("/quality", ""), verified(employee(quality, nil)), "qa", "",
		},
		{"Google", providertest.Google{}, mapping("qa@example.org", "email"), verified(employee(nil, nil)), "qa", noTime},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			c := newCompany(t, test.product, test.flags)
			browser, arrival := c.enter(test.who)
			arrival.leadsTo("/")
			a := c.account(test.who)
			if service.Describe(a.Grants) != "reviewer" || a.Name != test.who.Name || (a.Email != "") != test.who.Verified {
				t.Errorf("the account is %+v", a)
			}
			call := c.Ask("close", `{}`)
			if got := c.mailed(); !slices.Equal(got, []string{test.mail + "@example.org"}) {
				t.Errorf("mail went to %q", got)
			}

			c.Pass(time.Minute)
			sign := func() page {
				return c.travel(browser, browser.post("/sign", browser.get(path(call)).signing(wire.Allow)))
			}
			method := evidence.OIDC
			if test.doubt == "" {
				sign().is(http.StatusSeeOther)
			} else {
				for range identity.MaxFailures + 1 {
					sign().is(http.StatusForbidden).shows("Nothing was signed.", test.doubt, "does not count against you")
				}
				browser.get("/account").shows("A login at the identity provider was refused").omits("A signing failed", "Locked")
				device := c.addPasskey(browser, c.passkeyLink(a.User))
				c.Pass(identity.VouchLife)
				c.travel(browser, browser.signsWith(device, call)).is(http.StatusSeeOther)
				method = evidence.Passkey
			}
			if signed := call.Now().Signatures; len(signed) != 1 || signed[0].Method != method {
				t.Errorf("the signatures are %+v", signed)
			}

			left := test.who
			left.Groups, left.Roles, left.Email = nil, nil, "moved@example.org"
			_, refused := c.enter(left)
			refused.is(http.StatusForbidden).shows("None of your groups")
			browser.get("/").leadsTo("/signin")
		})
	}
}

func TestGroupsThatCannotBeReadRefuseTheLoginAndLeaveTheRoles(t *testing.T) {
	t.Parallel()
	one, many := employee(objectIDs(1), nil), employee(objectIDs(201), nil)
	for _, test := range []struct {
		product providertest.Product
		flags   identity.ProviderConfig
		broken  string
		first   providertest.Person
		then    providertest.Person
		cause   string
	}{
		{providertest.Entra{Groups: true, NoConsent: true}, mapping(objectID(1), ""), "", one, many, "403 Authorization_RequestDenied"},
		{providertest.Entra{Groups: true}, mapping(objectID(1), ""), "/v1.0/me/transitiveMemberOf", one, many, "did not list them: 503"},
		{providertest.Entra{Groups: true}, mapping("quality", ""), "", employee([]string{"quality"}, nil), many, "gives only object ids"},
		{providertest.Okta{}, mapping(objectID(1), ""), "/userinfo", one, one, "userinfo endpoint failed: 503"},
		{providertest.Google{}, mapping("qa@example.org", "email"), "", verified(one), one, "has not verified gives no role"},
	} {
		c := newCompany(t, test.product, test.flags)
		browser, _ := c.enter(test.first)
		c.provider.Break(test.broken)
		_, refused := c.enter(test.then)
		refused.is(http.StatusForbidden).shows("Your groups could not be read", test.cause)
		browser.get("/account").shows("reviewer", "was refused", test.cause).omits("roles as none")
		if !strings.Contains(c.logged(), test.cause) {
			t.Errorf("the log lacks %q: %s", test.cause, c.logged())
		}
	}
}

func TestAProvidersOwnErrorReachesThePageAndTheLogAsText(t *testing.T) {
	t.Parallel()
	wrong := mapping("quality", "")
	wrong.ClientSecret = "SECRET of/another"
	c := newCompany(t, providertest.Okta{Unassigned: true}, wrong)
	for _, words := range []string{"access_denied: User is not assigned to the client application", "invalid_client: The secret"} {
		_, refused := c.enter(employee(nil, nil))
		refused.is(http.StatusForbidden).shows(words).omits("SECRET")
		if logged := c.logged(); !strings.Contains(logged, words) || strings.Contains(logged, "SECRET") {
			t.Errorf("the log is: %s", logged)
		}
		c.provider.SetUp(providertest.Okta{})
	}

	browser := c.stranger()
	answer := func(leaving page, query string) page {
		address, err := url.Parse(strings.TrimPrefix(leaving.header.Get("Refresh"), "0; url="))
		c.Must(err)
		return browser.get(console.CallbackPath + "?state=" + address.Query().Get("state") + query)
	}
	const badScope = "&error=invalid_scope&error_description=%3Cb%3Eno%3C/b%3E%0A%E2%80%AE"
	again := answer(browser.post("/signin/provider", nil), badScope).is(http.StatusOK)
	if shown := answer(again, badScope).is(http.StatusForbidden).shows("invalid_scope", "U+202E"); strings.Contains(shown.html, "<b>") {
		t.Error("the provider's words became markup")
	}
	if next := browser.post("/signin/provider", nil).header.Get("Refresh"); !strings.Contains(next, "+groups") {
		t.Errorf("one browser's answer took the scope from the next login: %s", next)
	}
}

func TestAnAddressThatItsHolderChoseIsOnlyForTheirOwnNotices(t *testing.T) {
	t.Parallel()
	c := newCompany(t, providertest.Keycloak{}, mapping("quality", "realm_access.roles", "example.org"))
	owner, other := verified(employee(nil, []string{"quality"})), employee(nil, []string{"quality"})
	other.Subject, other.Login, other.Name = "subject-2", "", "Second reviewer"
	c.enter(other) // before the address is known to be anyone's
	c.enter(owner)
	if a, b := c.account(owner), c.account(other); a.Email != owner.Email || b.Email != "" || b.User == owner.Email {
		t.Errorf("the accounts are %+v and %+v", a, b)
	}
	browser, _ := c.enter(other)
	browser.get("/account").omits(owner.Email)
	if a, b := c.account(owner), c.account(other); a.Mailbox() != owner.Email || b.Mailbox() != "" {
		t.Errorf("mail goes to %q and %q", a.Mailbox(), b.Mailbox())
	}
}

func TestAPasskeyLinkTakesAnAdministratorAndItsHolder(t *testing.T) {
	t.Parallel()
	flags := identity.ProviderConfig{GroupsClaim: "roles", Groups: []string{"quality=reviewer", "it=admin"}}
	c := newCompany(t, providertest.Entra{}, flags)
	holder, _ := c.enter(employee(nil, []string{"quality"}))
	c.travel(holder, holder.post("/account", url.Values{"do": {"begin-enrolment"}})).is(http.StatusForbidden).shows("can give you a link")
	const theirs = "/people/quality@example.org"
	ask := url.Values{"do": {"passkey-link"}, "reason": {"They asked for one."}}
	holder.post(theirs, ask).is(http.StatusForbidden).shows("Only an administrator")

	admin, _ := c.enter(providertest.Person{Subject: "subject-2", Login: "it", Name: "Administrator", Roles: []string{"it"}})
	admin.post("/people/it", ask).is(http.StatusForbidden).shows("own account")
	issue := func() string {
		c.Pass(identity.VouchLife)
		return regexp.MustCompile(`/account/passkey/\w+`).FindString(c.travel(admin, admin.post(theirs, ask)).is(http.StatusOK).html)
	}
	replaced, link := issue(), issue()
	holder.get(replaced).is(http.StatusNotFound)
	admin.get(link).is(http.StatusForbidden).shows("someone else's")
	c.stranger().get(link).is(http.StatusSeeOther)
	c.stranger().get(console.InvitePath(strings.TrimPrefix(link, "/account/passkey/"))).is(http.StatusNotFound)
	c.addPasskey(holder, link)
	holder.get(link).is(http.StatusNotFound)
	holder.get("/account").shows("A link for adding a passkey was issued by it", "added the passkey Work phone")

	late := issue()
	c.Pass(identity.InviteLife)
	holder, _ = c.enter(employee(nil, []string{"quality"}))
	holder.get(late).is(http.StatusNotFound)
}

func TestARefusedAddressIsShownToItsHolderAndToAdministrators(t *testing.T) {
	t.Parallel()
	c := newCompany(t, providertest.Okta{}, mapping("quality", ""))
	c.Person("admin", "Administrator", service.Admin)
	c.Person("auditor", "Site auditor", service.Auditor)
	who := verified(employee([]string{"quality"}, nil))
	who.Email = "gone@example.org"
	holder, _ := c.enter(who)
	c.Ask("close", `{}`)
	if got := c.mailed(); !slices.Equal(got, []string{"fallback@example.org"}) {
		t.Errorf("mail went to %q", got)
	}
	const theirs = "/people/quality@example.org"
	admin := c.as("admin")
	holder.get("/").shows("Your notices are not reaching you.", "gone@example.org").omits("not getting through")
	admin.get(theirs).shows("refuses the address of quality@example.org", "refused the recipient with 550").omits("not getting through")
	c.as("auditor").get(theirs).omits("refuse", "not getting through")

	who.Email = "qa@example.org"
	c.enter(who)
	admin.get(theirs).omits("refuse")
}
