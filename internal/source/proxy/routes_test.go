package proxy_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// sdkRoutes lists every route in the SDK's api.md, as in "GET /v1/agents/{agent_id}".
func sdkRoutes(t *testing.T) (routes []string) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/anthropics/anthropic-sdk-go/v2").Output()
	if err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "api.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, found := range regexp.MustCompile(`title="([a-z]+) (/[^"?]*)`).FindAllStringSubmatch(string(page), -1) {
		routes = append(routes, strings.ToUpper(found[1])+" "+found[2])
	}
	slices.Sort(routes)
	if len(routes) < 200 {
		t.Fatalf("api.md has only %d routes", len(routes))
	}
	return slices.Compact(routes)
}

func TestEveryRouteOfTheSDKAsEachCaller(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: labs})
	owner, other, nobody := s.app("cork-portal", "cork"), s.app("basel-portal", "basel"), app{s, http.Header{}}
	agent := s.Sim.AddAgent(asksAlways)
	deploy := `{"agent":"` + agent.ID + `","environment_id":"env_cloud","name":"daily","initial_events":` + hello[10:len(hello)-1] + `}`
	bodies := map[string]string{
		"POST /v1/sessions":                     `{"agent":"` + agent.ID + `","environment_id":"env_cloud"}`,
		"POST /v1/sessions/{session_id}/events": hello,
		"POST /v1/deployments":                  deploy,
	}
	served := regexp.MustCompile(
		`^/v1/(sessions|agents|deployments|deployment_runs|environments|skills|files|vaults|memory_stores|messages|models)(/|$)`)

	for _, route := range sdkRoutes(t) {
		method, pattern, _ := strings.Cut(route, " ")
		path := pattern
		if strings.Contains(pattern, "{session_id}") {
			path = strings.Replace(path, "{session_id}", owner.begin(agent, "").ID, 1)
		}
		if strings.Contains(pattern, "/deployment") {
			deployment := owner.post("/v1/deployments", deploy).field("id")
			run := owner.post("/v1/deployments/"+deployment+"/run", "").field("id")
			path = strings.NewReplacer("{deployment_id}", deployment, "{deployment_run_id}", run).Replace(path)
		}
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "id_1")
		isServed := served.MatchString(pattern) && !strings.Contains(pattern, "/work")
		isOwned := regexp.MustCompile(`^/v1/(sessions|deployments|deployment_runs)/`).MatchString(pattern)
		isLogged := method != http.MethodGet && !strings.HasPrefix(pattern, "/v1/messages")

		try := func(who string, a app, refusedWith int) {
			s.proxy.Wait()
			s.takeSent()
			entriesBefore := s.writeEntries()
			response := a.open(method, path, strings.NewReader(bodies[route]))
			response.Body.Close()
			s.proxy.Wait()
			forwarded := slices.ContainsFunc(s.takeSent(), func(r sentRequest) bool { return r.method == method && r.target == path })
			fromPlatform := response.Header.Get("Request-Id") != ""
			switch {
			case refusedWith == 0 && (!forwarded || !fromPlatform):
				t.Errorf("%s as %s was not forwarded: %d", route, who, response.StatusCode)
			case refusedWith != 0 && (response.StatusCode != refusedWith || fromPlatform || forwarded && method != http.MethodGet):
				t.Errorf("%s as %s gave %d, want %d; forwarded: %t", route, who, response.StatusCode, refusedWith, forwarded)
			case (s.writeEntries() > entriesBefore) != (isLogged && refusedWith == 0):
				t.Errorf("%s as %s left %d entries", route, who, s.writeEntries()-entriesBefore)
			}
		}
		try("nobody", nobody, http.StatusUnauthorized)
		switch {
		case !isServed:
			try("an application", owner, http.StatusForbidden)
			try("another", other, http.StatusForbidden)
		case isOwned:
			try("another", other, http.StatusForbidden)
			try("its application", owner, 0)
		default:
			try("an application", owner, 0)
			try("another", other, 0)
		}
	}
}

// writeEntries counts the entries that stand for a forwarded write.
func (s *site) writeEntries() (n int) {
	s.feed.Must(s.db.QueryRow(`SELECT count(*) FROM entries WHERE kind IN ($1, $2)`, service.KindRequest, call.KindForwarded).Scan(&n))
	return n
}

func TestAPathThatCouldBeReadInTwoWaysIsRefused(t *testing.T) {
	t.Parallel()
	for _, observe := range []bool{false, true} {
		s := start(t, rig.Options{Policy: plain, Observe: observe})
		a, id := s.app("portal", ""), s.Session().ID
		for _, path := range []string{
			"/v1/sessions/" + id + "/events/", "//v1/sessions/" + id + "/events", "/v1/sessions/" + id + "//events",
			"/v1/agents/../sessions/" + id + "/events", "/v1/agents/%2e%2e%2fsessions%2f" + id + "%2fevents",
			"/v1/agents/a%2F..%2F..%2Fsessions", "/v1/sessions/" + id + "/%65vents", "/v1/sessions/" + id + "/events;a",
			"/v1/agents/..;/sessions", "/v1/agents/a%5c..%5csessions", "/v1/agents/a%3fb", "/v1/agents/a%00", "/v1/agents/.",
			"/v1/agents/" + strings.Repeat("a", 1000),
		} {
			a.post(path, hello).refused("path")
		}
		if sent := s.takeSent(); len(sent) > 0 {
			t.Errorf("the proxy sent %v", sent)
		}
	}
}

func TestOnlyKnownMethodsAndSpellingsHaveARoute(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a, id := s.app("portal", ""), s.Session().ID
	for _, route := range []string{
		"PUT /v1/sessions/ID/events", "PATCH /v1/sessions/ID", "OPTIONS /v1/sessions", "POST /V1/sessions/ID/events",
		"POST /v1/sessions/ID/Events", "POST /v1/sessions/ID/events.json", "POST /v2/sessions/ID/events", "POST /v1/oauth/token",
		"POST /v1/sessions/ID/threads/t/events", "POST /v1/v1/sessions",
	} {
		method, path, _ := strings.Cut(strings.Replace(route, "ID", id, 1), " ")
		a.do(method, path, hello).refused("route")
	}
	a.post("/v1/sessions/"+id+"/events?events[0][type]=user.tool_confirmation", hello).refused("query")
	if sent := s.takeWrites(); len(sent) > 0 {
		t.Errorf("the proxy sent %v", sent)
	}
	a.post("/v1/sessions/"+id+"/events?beta=true", hello).ok()
}

func TestATokenWithAWorkflowListsOnlyWhatIsInIt(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: labs})
	cork, basel, all := s.app("cork-portal", "cork"), s.app("basel-portal", "basel"), s.app("platform", "")
	agent := s.Sim.AddAgent(asksAlways)
	deployment := cork.deploy(agent).field("id")
	run := cork.post("/v1/deployments/"+deployment+"/run", "").field("id")
	session := cork.begin(agent, `,"metadata":{"site":"basel"}`).ID
	for list, id := range map[string]string{"/v1/sessions": session, "/v1/deployments": deployment, "/v1/deployment_runs": run} {
		for _, sees := range []app{cork, all} {
			if page := sees.get(list).ok().body; !strings.Contains(page, id) {
				t.Errorf("%s lacks %s: %s", list, id, page)
			}
		}
		if page := basel.get(list).ok().body; !strings.Contains(page, `"data":[]`) {
			t.Errorf("another workflow's %s is %s", list, page)
		}
	}
	basel.get("/v1/files?scope_id=" + session).refused("basel")
	cork.get("/v1/files?scope_id=" + session).ok()
}

func TestABaseURLThatEndsInV1IsNamedAsTheSlip(t *testing.T) {
	t.Parallel()
	start(t, rig.Options{Policy: plain}).app("portal", "").get("/v1/v1/sessions").refused("ANTHROPIC_BASE_URL")
}
