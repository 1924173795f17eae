package console_test

import (
	"bytes"
	"cmp"
	"context"
	"html"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

// replicas serves two consoles, each with its own connection to one store. It returns the second's address.
func replicas(t *testing.T, config store.Config) (s *site, second string) {
	f := gatetest.New(t, config).Start(controlled, false)
	mock, err := mockoidc.Run()
	f.Must(err)
	t.Cleanup(func() { _ = mock.Server.Close() })
	serve := func(s *store.Store) string {
		g, people := gate.New(s), identity.New(s)
		provider, err := people.Provider(identity.ProviderConfig{
			Issuer: mock.Issuer(), ClientID: mock.ClientID, ClientSecret: mock.ClientSecret, Groups: []string{"quality=reviewer"},
		}, "http://localhost"+console.CallbackPath)
		f.Must(err)
		server := httptest.NewServer(console.New(console.Config{
			Store: s, Gate: g, Identity: people, Provider: provider, URL: "http://localhost",
			Instruct: func(_ context.Context, user, session, message string) error {
				_, err := g.Instruct(user, session, message)
				return err
			},
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	config.Now = f.Store.Now
	return &site{Stage: f, t: t, url: serve(f.Store)}, serve(storetest.Open(t, config))
}

// shownForm is a form as a browser would send it.
type shownForm struct {
	action, html string
	fields       url.Values
}

var forms = regexp.MustCompile(`(?s)<form [^>]*method="post"[^>]*>.*?</form>`)

// form returns the first form of a page whose markup has a text, with its hidden fields and its button. address is the page's.
func (p page) form(address, has string) shownForm {
	p.t.Helper()
	for _, markup := range forms.FindAllString(p.html, -1) {
		if !strings.Contains(markup, has) {
			continue
		}
		f := shownForm{address, markup, url.Values{}}
		if action := regexp.MustCompile(`^<form [^>]*action="([^"]*)"`).FindStringSubmatch(markup); action != nil {
			f.action = html.UnescapeString(action[1])
		}
		for _, field := range hiddenFields.FindAllStringSubmatch(markup, -1) {
			f.fields.Add(field[1], html.UnescapeString(field[2]))
		}
		if button := regexp.MustCompile(`<button [^>]*name="(do)" value="([^"]*)"`).FindStringSubmatch(markup); button != nil {
			f.fields.Set(button[1], button[2])
		}
		return f
	}
	p.t.Fatalf("no form has %s: %s", has, p.text())
	return shownForm{}
}

func (f shownForm) with(typed ...url.Values) shownForm {
	f.fields = maps.Clone(f.fields)
	for _, values := range typed {
		maps.Copy(f.fields, values)
	}
	return f
}

// send posts a form. The field "file" is uploaded as a policy.
func (c *client) send(f shownForm) page {
	if !f.fields.Has("file") {
		return c.post(f.action, f.fields)
	}
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	for name := range f.fields {
		if name != "file" {
			c.Must(parts.WriteField(name, f.fields.Get(name)))
		}
	}
	file, err := parts.CreateFormFile("policy", "next.yaml")
	c.Must(err)
	_, err = io.WriteString(file, f.fields.Get("file"))
	c.Must(cmp.Or(err, parts.Close()))
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.url+f.action, &body)
	c.Must(err)
	request.Header.Set("Content-Type", parts.FormDataContentType())
	response, err := c.http.Do(request)
	c.Must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	c.Must(err)
	return page{t: c.t, status: response.StatusCode, header: response.Header, html: string(answer)}
}

// logs returns a function that lists the kinds of the entries since it was last called.
func (s *site) logs() func() string {
	seen, err := s.Store.Size(s.t.Context())
	s.Must(err)
	return func() string {
		size, err := s.Store.Size(s.t.Context())
		s.Must(err)
		var kinds []string
		for ; seen < size; seen++ {
			e, err := s.Store.Entry(s.t.Context(), seen)
			s.Must(err)
			if e.Kind != "checkpoint" {
				kinds = append(kinds, e.Kind)
			}
		}
		return strings.Join(kinds, " ")
	}
}

func TestEveryFormIsSafeToSendTwiceToReloadAndToGetWrong(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s, second := replicas(t, config)
		var tried []string
		for _, row := range everyForm(s) {
			tried = append(tried, "POST "+row.pattern)
			t.Run(row.pattern+" "+row.has, func(t *testing.T) {
				here := *s
				here.t = t
				c := here.stranger()
				if row.user != "" {
					c = here.as(row.user)
				}
				if row.mistake != nil {
					row.getWrong(c)
				}
				row.sendTwice(c, second)
			})
		}
		for _, pattern := range registered(t) {
			if strings.HasPrefix(pattern, "POST ") && !slices.Contains(tried, pattern) {
				t.Errorf("%s needs a row in everyForm", pattern)
			}
		}
	})
}

func (row formRow) filledIn(c *client) shownForm {
	if row.open != nil {
		return row.open(c)
	}
	f := c.get(row.page).is(http.StatusOK).form(row.page, row.has).with(row.typed)
	f.action = cmp.Or(row.action, f.action)
	return f
}

func (row formRow) getWrong(c *client) {
	f, logged := row.filledIn(c).with(row.mistake), c.logs()
	first := c.send(f)
	if kinds := logged(); strings.Trim(strings.ReplaceAll(kinds, "access", ""), " ") != "" {
		c.t.Errorf("the mistake logs %q", kinds)
	}
	for _, answer := range []page{first, c.send(f)} {
		answer.is(first.status).shows(row.cause)
		if answer.status < 400 {
			c.t.Errorf("the mistake is answered with %d", answer.status)
		}
		again := answer.form(row.page, row.has)
		for name := range f.fields {
			row.checkKept(c.t, again, name, f.fields.Get(name))
		}
	}
	if kinds := logged(); kinds != "" {
		c.t.Errorf("a reload of the mistake logs %q", kinds)
	}
}

func (row formRow) checkKept(t *testing.T, again shownForm, name, typed string) {
	tag := regexp.MustCompile(`<\w+ [^>]*name="` + regexp.QuoteMeta(name) + `"[^>]*>`).FindString(again.html)
	markup := html.UnescapeString(again.html)
	isCredential := strings.Contains(tag, `type="password"`)
	var kept bool
	switch {
	case isCredential && strings.Contains(markup, typed):
		t.Errorf("the page has the password in %s", name)
	case isCredential, tag == "", strings.Contains(tag, `type="hidden"`), name == "user" && row.typed.Has("password"):
		return
	case strings.HasPrefix(tag, "<textarea"):
		kept = strings.Contains(markup, ">"+strings.ReplaceAll(typed, "\r\n", "\n")+"</textarea>")
	case strings.HasPrefix(tag, "<select"):
		kept = strings.Contains(markup, `"`+typed+`" selected`) || strings.Contains(markup, `selected="">`+typed+"<")
	case strings.Contains(tag, `type="radio"`), strings.Contains(tag, `type="checkbox"`):
		kept = regexp.MustCompile(`value="` + regexp.QuoteMeta(typed) + `"[^>]* checked`).MatchString(markup)
	default:
		kept = strings.Contains(html.UnescapeString(tag), `value="`+typed+`"`)
	}
	if !kept {
		t.Errorf("the form has lost %s=%q: %s", name, typed, tag)
	}
}

func (row formRow) sendTwice(c *client, second string) {
	t, f, logged := c.t, row.filledIn(c), c.logs()
	elsewhere, there := *c, *c.site
	there.url, elsewhere.site = second, &there
	var answers [3]page
	var clicks sync.WaitGroup
	clicks.Go(func() { answers[0] = c.send(f) })
	clicks.Go(func() { answers[1] = elsewhere.send(f) })
	clicks.Wait()
	answers[2] = c.send(f) // a reload
	if kinds := logged(); kinds != row.logs {
		t.Errorf("three copies log %q, want %q", kinds, row.logs)
	}
	for _, answer := range answers {
		sameHeader := func(name string) bool { return answer.header.Get(name) == answers[0].header.Get(name) }
		isSame := sameHeader("Location") && sameHeader("Refresh") && (row.repeats || answer.html == answers[0].html)
		if answer.status >= 400 || !isSame {
			t.Fatalf("a copy is answered with %d, or not as the first was: %.2000s", answer.status, answer.text())
		}
	}
	if answers[0].status != http.StatusSeeOther {
		answers[0].shows(row.says)
		return
	}
	next := answers[0].header.Get("Location")
	c.get(next).is(http.StatusOK).shows(row.says)
	if reloaded := c.get(next).is(http.StatusOK); strings.Contains(reloaded.html, `class="told"`) {
		t.Errorf("a reload of %s has the notice again", next)
	}
}
