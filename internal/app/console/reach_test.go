package console_test

import (
	"archive/zip"
	"bytes"
	"html"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

var ownLinks = regexp.MustCompile(`href="(/[^"#]*)`)

// crawl follows the console's links, and returns each page by its address. Of the addresses that differ
// only in their queries' values, it takes a few.
func (c *client) crawl(from ...string) map[string]page {
	pages, alike := map[string]page{}, map[string]int{}
	for next := from; len(next) > 0; next = next[1:] {
		address, err := url.Parse(next[0])
		c.Must(err)
		shape := address.Path + strings.Join(slices.Sorted(maps.Keys(address.Query())), "&")
		if _, seen := pages[next[0]]; seen || alike[shape] == 4 {
			continue
		}
		alike[shape]++
		pages[next[0]] = c.get(next[0])
		for _, link := range ownLinks.FindAllStringSubmatch(pages[next[0]].html, -1) {
			next = append(next, html.UnescapeString(link[1]))
		}
	}
	return pages
}

// routeOf returns the pattern of the route that serves an address.
func routeOf(t *testing.T) func(address string) string {
	mux := http.NewServeMux()
	for _, pattern := range registered(t) {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	return func(address string) string {
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil) // crawl has parsed it
		_, pattern := mux.Handler(r)
		return pattern
	}
}

func TestAPersonLimitedToOneWorkflowFindsNothingOfAnother(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := newSplitSite(t, config)
		t.Run("pages", s.checkPages)
		t.Run("api", s.checkAPI)
		t.Run("forms", s.checkForms)
		t.Run("packs", s.checkPacks)
	})
}

func (s *splitSite) checkPages(t *testing.T) {
	unlinked := []string{
		"/", "/frame", "/calls?search=zebr", "/sessions?search=zebr", "/records?search=zebr", "/exceptions?show=all",
		"/calls?at=100", "/calls?class=pending",
		"/dashboard?workflow=labels", "/costs/sessions?figure=input_tokens", path(s.other) + "/notes", "/stops?session=" + s.other.Session,
	}
	everything, limited := s.as("reviewer").crawl(unlinked...), s.as("limited")
	route, tried, telling := routeOf(t), map[string]bool{}, map[string]bool{}
	for address, shown := range everything {
		tried[route(address)] = true
		if s.leak(address, shown.html) != "" {
			telling[route(address)] = true
		}
	}
	for _, pattern := range registered(t) {
		isPublic := regexp.MustCompile(`/signin|/invite|/account/passkey`).MatchString(pattern)
		if strings.HasPrefix(pattern, "GET") && !isPublic && !tried[pattern] {
			t.Errorf("no link leads to %s, so give the site something for it to show", pattern)
		}
	}
	if len(telling) < 25 {
		t.Errorf("even to someone with no limit, only these routes show the workflow: %v", telling)
	}

	for address, shown := range limited.crawl(append(unlinked, slices.Sorted(maps.Keys(everything))...)...) {
		if leak := s.leak(address, shown.html); leak != "" || shown.status >= http.StatusInternalServerError {
			t.Errorf("%s answers %d, and shows %q", address, shown.status, leak)
		}
	}
	for address, shown := range limited.crawl("/") {
		listedByAReview := slices.Contains([]string{"GET /audits/{entry}", "GET /pilots/{entry}", "GET /stops/{entry}"}, route(address))
		if shown.status >= http.StatusBadRequest && !listedByAReview {
			t.Errorf("a link leads to %s, which answers %d", address, shown.status)
		}
	}
	limited.get("/").is(http.StatusOK).shows("DEV-1042", "Your roles show you only deviations")
	limited.get(path(s.own)).is(http.StatusOK).shows("The chiller on line 2")
	limited.get(path(s.other)).is(http.StatusNotFound).shows("to which your roles are limited")
}

func (s *splitSite) bearer(secret string) *client {
	c := s.stranger()
	c.header.Set("Authorization", "Bearer "+secret)
	return c
}

func (s *splitSite) token(name string, grant service.RoleGrant) string {
	secret, err := s.Identity.Add(service.Account{User: name, Name: name, Token: true, Grants: []service.RoleGrant{grant}})
	s.Must(err)
	return secret
}

func (s *splitSite) checkAPI(t *testing.T) {
	var document struct {
		Paths map[string]map[string]any `json:"paths"`
	}
	s.Must(json.Unmarshal([]byte(s.stranger().get("/api/v1/openapi.json").html), &document))
	signIn, err := s.Identity.SignIn(t.Context(), "limited", gatetest.Password)
	s.Must(err)
	everything := s.bearer(s.token("everything", service.RoleGrant{Role: service.Auditor}))
	limited := []*client{s.bearer(signIn), s.bearer(s.token("reporting", service.RoleGrant{Role: service.Auditor, Workflow: "deviations"}))}

	ids := strings.NewReplacer("{session_id}", s.other.Session, "{call_id}", s.other.ID, "{exception_id}", s.exception,
		"{record_key}", s.other.Now().RecordKey(), "{config_hash}", s.other.Now().Config.Hash, "{entry}", "1", "{user}", "reviewer")
	addresses := []string{
		"/api/v1/calls?search=zebr", "/api/v1/calls?workflow=labels", "/api/v1/report?workflow=labels", "/api/v1/report?at=40",
		"/api/v1/ids?of=call&prefix=s", "/api/v1/ids?of=session&prefix=s", "/api/v1/ids?of=exception&prefix=e",
		"/api/v1/ids?of=call&prefix=s&session_id=" + s.other.Session, "/api/v1/report/file?workflow=labels&format=csv",
		"/api/v1/authority?act=decide_call&session_id=" + s.other.Session + "&call_id=" + s.other.ID,
	}
	for template, methods := range document.Paths {
		if methods["get"] != nil {
			addresses = append(addresses, ids.Replace(template))
		}
	}
	telling := 0
	for _, address := range addresses {
		if s.leak(address, everything.get(address).html) != "" {
			telling++
		}
		for _, c := range limited {
			shown := c.get(address)
			if leak := s.leak(address, shown.html); leak != "" || shown.status >= http.StatusInternalServerError {
				t.Errorf("%s answers %d, and shows %q", address, shown.status, leak)
			}
		}
	}
	if telling < 15 {
		t.Errorf("even to a token with no limit, only %d addresses show the workflow", telling)
	}
	for _, c := range limited {
		c.get("/api/v1/queue").is(http.StatusOK).shows(s.own.ID, `"total": 1`)
		c.get("/api/v1/report").is(http.StatusOK).shows(`"workflow": "deviations"`)
	}
}

// checkForms sends every form as if it were about the other workflow.
func (s *splitSite) checkForms(t *testing.T) {
	limited := s.as("limited")
	approval := s.as("reviewer").get(path(s.other)).signing(wire.Allow)
	approval.Set("user", "limited")
	maps.Copy(approval, url.Values{"owner": {"reviewer"}, "by": {"session"}, "workflow": {"labels"}, "from": {"2027-01-01"}})
	documents, err := s.Store.Documents(t.Context(), 0, evidence.KindAudit, evidence.KindPlan, evidence.KindResult)
	s.Must(err)
	for _, pattern := range registered(t) {
		address, isForm := strings.CutPrefix(pattern, "POST ")
		if !isForm || regexp.MustCompile(`/signin|/signout|/invite|/interrupt|/message`).MatchString(address) {
			continue
		}
		for _, d := range documents[:3] {
			id := s.other.ID
			if strings.HasPrefix(address, "/exceptions") {
				id = s.exception
			}
			address := strings.NewReplacer("{session}", s.other.Session, "{id}", id, "{entry}", entryOf(d)).Replace(address)
			shown := limited.post(address, approval)
			if shown.status == http.StatusSeeOther {
				shown = limited.get(shown.header.Get("Location"))
			}
			if leak := s.leak(address+approval.Encode(), shown.html); leak != "" || shown.status >= http.StatusInternalServerError {
				t.Errorf("%s answers %d, and shows %q", address, shown.status, leak)
			}
		}
	}
	after, err := s.Store.Documents(t.Context(), 0, evidence.KindAudit, evidence.KindPlan, evidence.KindResult)
	s.Must(err)
	exception, err := s.Store.Exception(t.Context(), s.exception)
	s.Must(err)
	if c := s.other.Now(); len(c.Signatures) > 0 || c.Owner != "" || exception.Owner != "" || len(after) != len(documents) {
		t.Errorf("a form changed the other workflow: %+v, %+v, %d documents", c, exception, len(after))
	}
}

func entryOf(d *store.Document) string { return strconv.FormatInt(d.Entry, 10) }

func (s *splitSite) checkPacks(t *testing.T) {
	limited := s.as("limited")
	for _, form := range []url.Values{
		{"by": {"session"}, "session": {s.own.Session}},
		{"by": {"record"}, "record": {"DEV-1042"}},
	} {
		zipped := []byte(limited.post("/export", form).is(http.StatusOK).html)
		files, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
		s.Must(err)
		for _, f := range files.File {
			content, err := fs.ReadFile(files, f.Name)
			s.Must(err)
			if leak := s.leak("", string(content)); leak != "" {
				t.Errorf("%s of the pack for %v has %q", f.Name, form, leak)
			}
		}
		if _, err := pack.VerifyZip(t.Context(), bytes.NewReader(zipped), int64(len(zipped)), pack.Options{}); err != nil {
			t.Errorf("the pack for %v does not verify: %v", form, err)
		}
	}
	for _, form := range []url.Values{
		{"by": {"period"}}, {"by": {"session"}, "session": {s.other.Session}}, {"by": {"record"}, "record": {"ZEBRA-7"}},
	} {
		if limited.post("/export", form).header.Get("Content-Type") == "application/zip" {
			t.Errorf("there is a pack for %v", form)
		}
	}
}

func TestALimitedReaderGetsNoPackWithTheListOfAnErasure(t *testing.T) {
	s := newDesk(t)
	erased, _, _ := oldSession(s)
	s.Retain(30, "owner", "reviewer")
	s.Pass(31 * gatetest.Day)
	s.Erase("owner", "reviewer")
	form := url.Values{"by": {"session"}, "session": {erased.Session}}
	s.as("reviewer").post("/export", form).is(http.StatusOK)
	s.Must(s.Identity.Grant("owner", service.RoleGrant{Role: "qa", Workflow: "deviations"}))
	s.Must(s.Identity.Revoke("owner", "process-owner", ""))
	s.as("owner").post("/export", form).is(http.StatusBadRequest).shows("needs the list of an erasure")
}

func TestAnExecutorClaimsOnlyInItsWorkflow(t *testing.T) {
	s := &splitSite{site: bareSite(t, storetest.SQLite(t))}
	const printing = `  - {name: print, tier: draft, tools: ["custom:print_label"], then: allow, why: A draft.}` + "\n"
	s.Start(gatetest.Policy+printing+twoWorkflows, false)
	s.token("elsewhere", service.RoleGrant{Role: service.Executor, Workflow: "deviations"})
	s.token(gatetest.Worker, service.RoleGrant{Role: service.Executor, Workflow: "labels"})
	label := s.Custom(`{}`, gatetest.Allowed)
	x, err := s.Gate.Claim(t.Context(), "elsewhere", gate.Target{Session: label.Session, Call: label.ID}, gatetest.Read)
	if err != nil || x.Answer != gate.Refused || !strings.Contains(x.Cause, "another workflow") {
		t.Errorf("the claim got %+v: %v", x, err)
	}
	label.Claim(gate.Granted)
}
