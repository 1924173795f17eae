package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

func TestFirstPersonGetsInByOneTimeLink(t *testing.T) {
	s := bareSite(t, storetest.SQLite(t))
	c := s.stranger()
	c.get("/").leadsTo("/signin")
	c.get("/signin").shows("holdpoint user add")

	token, err := s.Identity.Invite("reviewer", "QA reviewer", nil)
	s.Must(err)
	link := console.InvitePath(token)
	passwords := func(first, again string) url.Values { return url.Values{"password": {first}, "again": {again}} }
	c.get(link).is(http.StatusOK).shows("QA reviewer")
	c.post(link, passwords(gatetest.Password, "another")).is(http.StatusUnprocessableEntity).shows("differ")
	c.post(link, passwords("short", "short")).is(http.StatusUnprocessableEntity).shows("Use 12 to 256 characters.")
	c.post(link, passwords(gatetest.Password, gatetest.Password)).leadsTo("/signin?user=reviewer")
	c.get(link).is(http.StatusNotFound).shows("no longer works")
	s.as("reviewer").get("/").is(http.StatusOK).shows("QA reviewer")
}

func TestEvidenceNeedsASignIn(t *testing.T) {
	s := newSite(t)
	denied := s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied)
	token, err := s.Identity.AddToken("reporting", "auditor")
	s.Must(err)

	program, left := s.stranger(), s.as("reviewer")
	program.header.Set("Cookie", "holdpoint_signin="+token)
	address, _ := url.Parse(s.url)
	copied := s.stranger()
	copied.http.Jar.SetCookies(address, left.http.Jar.Cookies(address))
	left.post("/signout", nil).leadsTo("/signin")

	reviewer := s.as("reviewer")
	for _, p := range []string{"/calls", path(denied), path(denied) + "/json", "/exceptions", "/exceptions/" + denied.Now().Raised[0]} {
		reviewer.get(p).is(http.StatusOK)
		for _, c := range []*client{s.stranger(), program, left, copied} {
			c.get(p).leadsTo("/signin?next=" + url.QueryEscape(p))
		}
	}
}

func TestSignInLeadsOnlyToOurOwnPages(t *testing.T) {
	s := newSite(t)
	signIn := func(next string) page {
		return s.stranger().post("/signin", url.Values{"user": {" Reviewer "}, "password": {gatetest.Password}, "next": {next}})
	}
	for _, own := range []string{
		"/calls/import:1f/sevt_01", "/calls?class=pending&offset=50", "/exceptions", "/?offset=50", "/people/qa@example.com",
		"/policy/proposal",
	} {
		signIn(own).leadsTo(own)
	}
	for _, other := range []string{
		"", "https://example.org", "//example.org", `/\example.org`, "/\t/example.org", `/calls/../\example.org`, "/calls/..//example.org",
	} {
		signIn(other).leadsTo("/")
	}
}

func TestFailedSignInDoesNotSayWhoExists(t *testing.T) {
	s := newSite(t)
	try := func(user string) string {
		return s.stranger().post("/signin", url.Values{"user": {user}, "password": {"a wrong guess"}}).is(http.StatusForbidden).text()
	}
	if known, unknown := try("reviewer"), try("nobody"); known != unknown {
		t.Errorf("the pages differ:\n%s\n%s", known, unknown)
	}
}

func TestCookieAndHeadersAreStrict(t *testing.T) {
	s := newSite(t)
	c := s.stranger()
	c.header.Set("X-Forwarded-Proto", "https") // which anyone can send
	header := c.post("/signin", url.Values{"user": {"reviewer"}, "password": {gatetest.Password}}).header
	cookie, err := http.ParseSetCookie(header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.Secure || cookie.SameSite != http.SameSiteLaxMode {
		t.Errorf("the cookie is %v: %v", cookie, err)
	}
	policy := header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the content security policy is %q", policy)
	}
	c.get("/static/base.css").is(http.StatusOK)
	c.get("/static/..%2Ftemplates%2Fcall.html").omits("{{define")
}
