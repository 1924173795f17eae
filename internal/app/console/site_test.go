package console_test

import (
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

// site is a console over HTTP, on a gate that the test feeds.
type site struct {
	*gatetest.Stage
	t   *testing.T
	url string
}

// bareSite has no accounts, and a gate that has never started.
func bareSite(t *testing.T, config store.Config) *site {
	f := gatetest.New(t, config)
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	server := httptest.NewServer(console.New(console.Config{Store: f.Store, Gate: f.Gate, Identity: f.Identity, Logger: logger}))
	t.Cleanup(server.Close)
	return &site{f, t, server.URL}
}

// newSite runs under gatetest.Policy, and has the account "reviewer".
func newSite(t *testing.T) *site {
	s := bareSite(t, storetest.SQLite(t))
	s.Start(gatetest.Policy, false)
	s.Person("reviewer", "QA reviewer", "reviewer", "qa")
	return s
}

func path(c gatetest.Call) string { return "/calls/" + c.Session + "/" + c.ID }

// client keeps cookies, and follows no redirect.
type client struct {
	*site
	http   *http.Client
	header http.Header
	user   string
}

func (s *site) stranger() *client {
	jar, err := cookiejar.New(nil)
	s.Must(err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client{s, &http.Client{Jar: jar, CheckRedirect: stay}, http.Header{}, ""}
}

func (s *site) as(user string) *client {
	s.t.Helper()
	c := s.stranger()
	c.user = user
	c.post("/signin", url.Values{"user": {user}, "password": {gatetest.Password}}).is(http.StatusSeeOther)
	return c
}

type page struct {
	t      *testing.T
	status int
	header http.Header
	html   string
	user   string // who asked for it
}

func (c *client) get(path string) page { return c.do(http.MethodGet, path, nil) }

func (c *client) post(path string, form url.Values) page { return c.do(http.MethodPost, path, form) }

func (c *client) do(method, path string, form url.Values) page {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(form.Encode()))
	c.Must(err)
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := c.http.Do(request)
	c.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	c.Must(err)
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		checkWords(c.t, method+" "+path, string(body))
	}
	return page{c.t, response.StatusCode, response.Header, string(body), c.user}
}

var (
	tags         = regexp.MustCompile(`<[^>]*>`)
	hiddenFields = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)
)

func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(p.html, ""))), " ")
}

func (p page) is(status int) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("status %d, want %d: %s", p.status, status, p.text())
	}
	return p
}

func (p page) leadsTo(location string) {
	p.t.Helper()
	if got := p.is(http.StatusSeeOther).header.Get("Location"); got != location {
		p.t.Errorf("the redirect is to %q, want %q", got, location)
	}
}

func (p page) shows(texts ...string) page {
	p.t.Helper()
	text := p.text()
	for _, want := range texts {
		if !strings.Contains(text, want) {
			p.t.Errorf("the page lacks %q: %.3000s", want, text)
		}
	}
	return p
}

func (p page) omits(texts ...string) page {
	p.t.Helper()
	text := p.text()
	for _, unwanted := range texts {
		if strings.Contains(text, unwanted) {
			p.t.Errorf("the page shows %q: %.3000s", unwanted, text)
		}
	}
	return p
}

func (p page) offers(result string) bool {
	return strings.Contains(p.html, `name="decision" value="`+result+`"`)
}

// signing fills in the page's signing form, which is posted to /sign.
func (p page) signing(result string) url.Values {
	form := url.Values{
		"decision": {result}, "user": {p.user}, "reason": {"Checked against the batch record."}, "password": {gatetest.Password},
	}
	for _, field := range hiddenFields.FindAllStringSubmatch(p.html, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	return form
}

const deviation = `{"deviation_id": "DEV-1042", "expected_version": 7, "changes": {"severity": "major", "product_impact": false,
	"root_cause": "The chiller on line 2 tripped at 03:10.\nThe hold tank was above 8 °C for 41 minutes."}, "lots": ["L-2207", "L-2208"]}`
