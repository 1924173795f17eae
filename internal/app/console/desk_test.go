package console_test

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// controlled is gatetest.Policy with a workflow, under change control. looser also allows close.
const (
	controlled = gatetest.Policy + "workflows: [{name: deviations, agents: [agent_clerk]}]\nchange_control: {approver: qa}\n"
	closing    = `  - {name: closing, tier: draft, tools: ["mcp:qms/close"], then: allow, why: Can be reopened.}` + "\n"
	looser     = gatetest.Policy + closing + "workflows: [{name: deviations, agents: [agent_clerk]}]\nchange_control: {approver: qa}\n"
)

// newDesk runs under controlled, and has the accounts "reviewer" and "owner".
func newDesk(t *testing.T) *site { return deskOn(t, storetest.SQLite(t)) }

func deskOn(t *testing.T, config store.Config) *site {
	s := bareSite(t, config)
	s.Start(controlled, false)
	s.Person("reviewer", "QA reviewer", "reviewer", "qa")
	s.Person("owner", "Process owner", "process-owner")
	return s
}

// say records a message from the user or the agent. text is as in a JSON string.
func (s *site) say(session, who, text string) {
	s.Read(session, s.Event(`"type": "`+who+`.message", "content": [{"type": "text", "text": "`+text+`"}]`))
}

// builtin records a paused call to one of the platform's own tools, and returns its path.
func (s *site) builtin(session, tool, input string) string {
	e := s.Event(`"type": "agent.tool_use", "name": "` + tool + `", "input": ` + input + `, ` + gatetest.Asks)
	s.Read(session, e)
	return "/calls/" + session + "/" + e.ID
}

func (c *client) upload(source string) page {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("policy", "next.yaml")
	c.Must(err)
	_, err = io.WriteString(file, source)
	c.Must(err)
	c.Must(form.Close())
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.url+"/policy", &body)
	c.Must(err)
	request.Header.Set("Content-Type", form.FormDataContentType())
	response, err := c.http.Do(request)
	c.Must(err)
	defer response.Body.Close()
	html, err := io.ReadAll(response.Body)
	c.Must(err)
	return page{t: c.t, status: response.StatusCode, header: response.Header, html: string(html)}
}

func TestQueueIsMostUrgentFirstAndFollowsOwners(t *testing.T) {
	s := newDesk(t)
	plain := s.Ask("close", `{}`)
	quorum := s.Ask("update", `{}`)
	reviewer, owner := s.as("reviewer"), s.as("owner")
	if html := owner.get("/").shows("(2) Queue").html; strings.Index(html, plain.ID) > strings.Index(html, quorum.ID) {
		t.Error("the later deadline comes first")
	}
	owner.get("/?show=signable").shows("mcp:qms/update", "1 to 1 of 1").omits("mcp:qms/close")
	owner.get("/?show=mine").shows("You own no waiting call")

	owner.post(path(quorum)+"/owner", url.Values{"owner": {"owner"}}).leadsTo(path(quorum))
	owner.get("/?show=mine").shows("Owner: Process owner")
	owner.post(path(plain)+"/owner", url.Values{"owner": {"owner"}}).is(http.StatusConflict).shows("Only someone who can sign")
	owner.post(path(quorum)+"/owner", url.Values{"owner": {"reviewer"}}).leadsTo(path(quorum))
	owner.get("/?show=mine").omits("mcp:qms/update")
	reviewer.get(path(quorum)).shows("Owner QA reviewer", "Taken by owner.", "Handed over to reviewer by owner.")
}

func TestRefreshDoesNotKeepASignInAlive(t *testing.T) {
	s := newSite(t)
	tab := s.as("reviewer")
	tab.header.Set("Holdpoint-Refresh", "1")
	s.Pass(20 * time.Minute)
	tab.get("/").is(http.StatusOK)
	s.Pass(20 * time.Minute)
	tab.get("/").is(http.StatusUnauthorized)
}

func TestCallShowsTheRequestAndTheStepsBeforeIt(t *testing.T) {
	s := newSite(t)
	session := s.Session()
	s.say(session, "user", "An earlier request.")
	s.say(session, "user", "Close DEV-1042.")
	s.Attempt(session, "read", `{"id": "SOP-114"}`, gatetest.Allowed).Result(false)
	late := s.Event(`"type": "agent.message", "content": [{"type": "text", "text": "It can be closed."}]`)
	c := s.Attempt(session, "close", `{}`, gatetest.Asks)
	s.Read(session, late)
	s.say(session, "user", "An afterthought.")
	s.as("reviewer").get(path(c)).shows("The user asked Close DEV-1042.", "3 steps before", "SOP-114", "It can be closed.").
		omits("earlier request", "afterthought")
}

func TestToolsInputsAreReadableAndWhole(t *testing.T) {
	s := newSite(t)
	reviewer := s.as("reviewer")
	for _, test := range []struct{ tool, input, want string }{
		{"edit", `{"old_string": "a\nb\n", "new_string": "a\nc\n", "replace_all": true}`, "aRemoved:bAdded:creplace_allbooleantrue"},
		{"edit", `{"old_string": "a\n", "new_string": "a"}`, "Removed:aAdded:a no line break at the end"},
		{"edit", `{"old_string": "a", "new_string": "a\u202e"}`, "The input has hidden characters."},
		{"edit", `{"old_string": "a", "new_string": "b", "new_string": "c"}`, "old_stringanew_stringbnew_string Repeated keyc"},
		{"edit", `{"old_string": 1, "new_string": "b"}`, "old_stringnumber1new_stringb"},
		{"bash", `{"command": "ls", "restart": true}`, "commandlsrestartbooleantrue"},
		{"write", `{"content": "a\nb"}`, "proposes: Write a file"},
	} {
		shown := reviewer.get(s.builtin(s.Session(), test.tool, test.input)).shows(test.input[:12])
		shown.html = strings.NewReplacer("<del>", "Removed:", "<ins>", "Added:").Replace(shown.html)
		shown.shows(test.want)
	}
	reviewer.get(path(s.Ask("bash", `{"command": "ls"}`))).shows("Use mcp:qms/bash").omits("Run a command")
}

func TestHistoryShowsALapsedApproval(t *testing.T) {
	s := newDesk(t)
	c := s.Ask("update", `{}`).Sign("owner", wire.Allow, "Checked.")
	s.Person("admin", "Administrator", "admin")
	s.Must(s.Identity.As("admin").Because("Asked for.").Disable("owner"))
	c.Sign("reviewer", wire.Allow, "Checked.")
	s.as("reviewer").get(path(c)).shows("Waiting for process-owner", "no longer count", "The approval of owner lapsed")
}

func TestCredentialsInASessionsURLsAreMasked(t *testing.T) {
	s := newSite(t)
	const agent = `"agent": {"id": "agent_clerk", "mcp_servers": [{"name": "qms", "url": "https:\/\/qms.example/mcp?token=opensesame"}]}`
	session := s.Session(agent)
	s.Read(session, s.Event(`"type": "session.updated", `+agent),
		s.Event(`"type": "session.error", "error": {"message": "https://qms.example/mcp?token=opensesame is down"}`))
	c := s.Attempt(session, "fetch", `{"url": "https://example.com/?q=kept"}`, gatetest.Asks)
	reviewer := s.as("reviewer")
	reviewer.get(path(c)).shows("token=***", "is masked here", "?q=kept").omits("opensesame")
	reviewer.get("/sessions/" + session).shows("token=***masked*** is down").omits("opensesame")
}

func TestSearch(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := bareSite(t, config)
		s.Start(controlled, false).Person("auditor", "Site auditor", "auditor")
		old := s.Ask("close", `{"note": "K\u00fchlraum \"2\" at 100%"}`)
		s.Pass(48 * time.Hour)
		s.Attempt(s.Session(`"title": "Release of B-2291"`), "update", `{"lot": "L-2207"}`, gatetest.Asks)
		auditor := s.as("auditor")
		for query, want := range map[string]int{
			"/calls?search=" + old.ID: 1, "/calls?search=" + old.Session: 1, "/calls?search=QMS/": 2, "/calls?search=l-2207": 1,
			"/calls?search=" + url.QueryEscape(`KÜHLRAUM "2"`): 1, "/calls?search=100%25": 1, "/calls?search=always_ask": 0,
			"/calls?search=%00%ff": 0,
			"/calls?to=2027-01-12": 1, "/calls?from=2027-01-13": 1, "/calls?from=2027-01-13&search=close": 0,
			"/calls?workflow=deviations": 2,
			"/sessions":                  2, "/sessions?search=release": 1, "/sessions?search=" + old.Session: 1, "/sessions?search=%25": 0,
			"/sessions?workflow=other": 0,
		} {
			if got := strings.Count(auditor.get(query).is(http.StatusOK).html, `<td class="lead">`); got != want {
				t.Errorf("%s finds %d, want %d", query, got, want)
			}
		}
		auditor.get("/calls?from=yesterday").is(http.StatusBadRequest)
	})
}

func TestLongTimelineIsPaged(t *testing.T) {
	s := newSite(t)
	session := s.Session()
	var events []wire.Event
	for i := range 205 {
		events = append(events, s.Event(fmt.Sprintf(`"type": "agent.message", "content": [{"type": "text", "text": "Step %03d."}]`, i)))
	}
	s.Read(session, events...)
	reviewer := s.as("reviewer")
	_, link, _ := strings.Cut(reviewer.get("/sessions/"+session).shows("Step 005.", "Step 204.").omits("Step 004.").html, `href="?before=`)
	before, _, _ := strings.Cut(link, `"`)
	reviewer.get("/sessions/"+session+"?before="+before).shows("Step 000.", "Step 004.", "Latest").omits("Step 005.", "Earlier")
}

func TestInterruptReachesThePlatformAndTheTimeline(t *testing.T) {
	r := rig.Start(t, rig.Options{Policy: rig.Policy})
	s := &site{Stage: gatetest.On(t, r.Store, r.Gate), t: t}
	config := console.Config{Store: r.Store, Gate: r.Gate, Identity: s.Identity, Instruct: r.Watcher.Instruct}
	server := httptest.NewServer(console.New(config))
	defer server.Close()
	s.url = server.URL
	s.Person("reviewer", "QA reviewer", "reviewer")
	session := r.Session()
	id := session.Attempt(simulator.Call{Tool: "mcp:qms/close", Input: `{}`})[0]
	r.Await(id, call.Pending, call.StatePending)

	reviewer, timeline := s.as("reviewer"), "/sessions/"+session.ID
	reviewer.get(timeline).shows("Its waiting calls close unanswered").omits("Send the agent a message")
	reviewer.post(timeline+"/messages", fields("page", timeline, "message", "Too early.")).is(http.StatusBadGateway).
		shows("It was not delivered", "It is on record all the same", "Your message Too early.").omits("Nothing was done.")
	reviewer.post(timeline+"/interrupt", nil).leadsTo(timeline)
	rig.Eventually(t, "the call has closed", func() bool { return r.Call(id).Class == call.ClosedUnanswered })
	reviewer.get(timeline).shows("Interrupted the session.", "The session was interrupted.")
	reviewer.get("/calls/" + session.ID + "/" + id).shows("QA reviewer (reviewer) interrupted the session.")

	rig.Eventually(t, "a message is offered", func() bool { return strings.Contains(reviewer.get(timeline).html, "/messages") })
	message := reviewer.get(timeline).shows("you can no longer approve").form("", "/messages").with(fields("message", "Go on."))
	reviewer.send(message).leadsTo(timeline)
	reviewer.get(timeline).shows("The platform took your message.", "Sent a message: Go on.")
}

func TestExceptionIsOwnedFallsDueAndIsClosedBySignature(t *testing.T) {
	s := newDesk(t)
	session := s.Session()
	exception := "/exceptions/" + s.Attempt(session, "purge", `{}`, gatetest.Denied).Now().Raised[0]
	s.as("reviewer").post(exception+"/owner", url.Values{"owner": {"owner"}, "due": {"2027-01-12"}}).leadsTo(exception)
	s.as("owner").get("/exceptions?show=mine").shows("Exceptions 1", "Process owner", "Due 2027-01-12").omits("Overdue")

	s.Pass(24 * time.Hour)
	owner := s.as("owner")
	form := owner.get(exception).shows("Overdue").signing(evidence.Correct)
	form.Set("reference", "CAPA-77")
	owner.post("/sign", form).leadsTo(exception)
	owner.get(exception).shows("Closed by signature", "Process owner", "CAPA-77").omits("Overdue")
	owner.get("/exceptions").shows("No open exceptions").omits("Exceptions 1")
	owner.get("/exceptions?show=all").shows("Closed by signature")

	s.Attempt(session, "purge", `{}`, gatetest.Denied)
	owner.get(exception).shows("CAPA-77", "It has happened again")
}

func TestStopCoversOnlyWhatWasChosen(t *testing.T) {
	s := newDesk(t)
	first, second, reviewer := s.Ask("close", `{}`), s.Ask("close", `{}`), s.as("reviewer")
	for _, scope := range []string{"", "session:", "workflow:", "workflow:other", "session:sesn_unseen"} {
		reviewer.post("/stops", url.Values{"scope": {scope}}).is(http.StatusConflict)
	}
	reviewer.post("/stops", url.Values{"scope": {"session:" + first.Session}}).is(http.StatusSeeOther)
	reviewer.get(path(first)).shows("Holdpoint denied this call by itself. An emergency stop is in force.")
	if !second.Now().Waiting() {
		t.Error("the stop reached another session")
	}
	reviewer.post("/stops", url.Values{"scope": {"workflow:deviations"}, "reason": {"Wrong records."}}).is(http.StatusSeeOther)
	reviewer.get("/agents").shows("in force on the session "+first.Session, "in force on the workflow deviations")
	reviewer.get("/stops").shows("They gave no reason.", "Wrong records.").omits(service.NoReason)
	if second.Now().Waiting() {
		t.Error("the workflow's call still waits")
	}
}

func TestUploadIsOnlyAProposal(t *testing.T) {
	s := newDesk(t)
	s.Ask("close", `{}`)
	owner := s.as("owner")
	owner.upload("version: 1\nrulez: []\n").is(http.StatusUnprocessableEntity).shows("Nothing was done. next.yaml:2:")
	owner.upload(looser + "#" + strings.Repeat("x", 1<<20+8<<10)).is(http.StatusRequestEntityTooLarge)
	owner.upload(controlled).is(http.StatusConflict).shows("That is the policy in force.")
	owner.post("/policy", nil).is(http.StatusBadRequest)
	owner.upload(looser + strings.Repeat("# "+strings.Repeat("x", 1000)+"\n", 200)).leadsTo("/policy/proposal")

	owner.upload(looser).leadsTo("/policy/proposal")
	owner.get("/").shows("A policy change waits for two signatures.")
	owner.get("/policy/proposal").shows("Can be reopened.", "unchanged lines", "1 of 1 call, and 1 would be newly allowed")
	s.Ask("close", `{}`)
	form := owner.get("/policy/proposal").shows("1 of 1 call").signing(evidence.Reject)
	owner.post("/sign", form).is(http.StatusSeeOther)
	owner.get("/policy").shows("In force: 3 rules", "Rejected", "Replaced", "Unsigned", "Rejection of this policy").omits("change waits")
	owner.get("/policy/0").is(http.StatusNotFound)
}

// BenchmarkQueue renders the queue while 10,000 calls wait in 1,000 sessions.
func BenchmarkQueue(b *testing.B) {
	f := gatetest.New(b, storetest.SQLite(b)).Start(gatetest.Policy, false)
	for range 1000 {
		var events []wire.Event
		for i := range 10 {
			events = append(events, f.Event(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "update",
				"input": {"deviation_id": "DEV-`+strconv.Itoa(i)+`"}, `+gatetest.Asks))
		}
		f.Read(f.Session(), events...)
	}
	f.Person("reviewer", "QA reviewer", "qa")
	handler := console.New(console.Config{Store: f.Store, Gate: f.Gate, Identity: f.Identity})
	credentials := url.Values{"user": {"reviewer"}, "password": {gatetest.Password}}
	signIn := httptest.NewRequest(http.MethodPost, "/signin", strings.NewReader(credentials.Encode()))
	signIn.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	signedIn := httptest.NewRecorder()
	handler.ServeHTTP(signedIn, signIn)

	for name, test := range map[string]struct{ path, want string }{
		"first": {"/", "1 to 50 of 10000"}, "last": {"/?offset=9950", "10000 of 10000"},
		"signable": {"/?show=signable", "1 to 50 of"}, "search": {"/calls?search=dev-7", "1 to 50 of 500"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				request, response := httptest.NewRequest(http.MethodGet, test.path, nil), httptest.NewRecorder()
				request.Header.Set("Cookie", strings.Split(signedIn.Header().Get("Set-Cookie"), ";")[0])
				if handler.ServeHTTP(response, request); !strings.Contains(response.Body.String(), test.want) {
					b.Fatalf("the page lacks %q", test.want)
				}
			}
		})
	}
}
