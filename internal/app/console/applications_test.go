package console_test

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

const (
	proxiedPolicy = gatetest.Policy + `workflows:
  - {name: deviations, agents: [agent_clerk]}
  - {name: labels, agents: [agent_labeller], require: [proxy]}
`
	hostileName = "=1+1 <img src=x onerror=alert(1)>\u202e (verified by an ID token)"
)

func proxySite(t *testing.T) *site {
	s := bareSite(t, storetest.SQLite(t))
	s.Start(proxiedPolicy, false)
	s.Person("reviewer", "QA reviewer", "reviewer", "qa")
	s.Person("admin", "Administrator", service.Admin)
	s.Pass(time.Minute)
	return s
}

// application adds a token, which never ends if life is 0, and returns its secret.
func (s *site) application(name, workflow string, life time.Duration) string {
	g := service.RoleGrant{Role: service.Application, Workflow: workflow}
	if life > 0 {
		g.Until = s.Store.Now().Add(life)
	}
	secret, err := s.Identity.Add(service.Account{User: name, Name: name, Token: true, Grants: []service.RoleGrant{g}})
	s.Must(err)
	return secret
}

func (s *site) createdNow() string {
	return `"created_at": "` + s.Store.Now().Format(time.RFC3339) + `"`
}

// startThroughProxy tells the gate what the proxy would of a new session, and returns its id.
func (s *site) startThroughProxy(by call.Caller) string {
	state, err := s.Store.Service(s.t.Context())
	s.Must(err)
	closed := call.Override{Changes: []string{"bash asks", "mcp:qms/release is disabled"}}
	admitted, err := s.Gate.Admit(gate.Request{
		Request: service.Request{Caller: by, Action: "start a session", Method: "POST", Path: "/v1/sessions", Override: closed},
		Policy:  state.Policy, Observing: state.Observing, StartsSession: true,
	})
	s.Must(err)
	size, err := s.Store.Size(s.t.Context())
	s.Must(err)
	session := wire.ParseSnapshot(fmt.Appendf(nil, `{"id": "sesn_02%d", "title": "Deviation DEV-1042", "status": "running", %s,
		"agent": {"id": "agent_clerk", "version": 3, "name": "Deviation clerk"}}`, size, s.createdNow()))
	s.Must(s.Gate.Answered(s.t.Context(), admitted, gate.Response{Status: http.StatusOK, ID: session.ID, Session: &session}))
	return session.ID
}

// goAroundProxy records a session that had to come through the proxy, and returns its id.
func (s *site) goAroundProxy() string {
	id := s.Session(s.createdNow(), `"agent": {"id": "agent_labeller", "version": 1, "name": "Labeller"}`)
	s.Read(id)
	return id
}

// busyProxy has tokens in every state, with objections of every kind.
func busyProxy(t *testing.T) *site {
	s := proxySite(t)
	s.application("lapsed", "labels", time.Hour)
	s.application("retired", "", 0)
	s.Must(s.Identity.Disable("retired"))
	s.application("mistyped", "deviatons", 5*gatetest.Day)
	s.Must(s.Identity.NoteUse(s.application("portal", "deviations", 90*gatetest.Day)))
	_, _, err := s.Identity.ReplaceToken("portal", gatetest.Day, time.Time{})
	s.Must(err)
	_, err = s.Identity.AddToken("reporting", service.Auditor)
	s.Must(err)
	s.Pass(2 * time.Hour)

	portal := call.Caller{Application: "portal"}
	for i := range 3 {
		s.Must(s.Gate.Object(service.Objection{
			Caller: portal, Action: "send events", Method: "POST", Path: fmt.Sprintf("/v1/sessions/sesn_01A%d/events", i), Unlogged: i,
			Why: fmt.Sprintf("Holdpoint denied the call sevt_01B%d, so it can only have an error for a result.", i),
		}))
	}
	s.Must(s.Gate.Object(service.Objection{
		Caller: call.Caller{Application: "portal", Requester: call.Requester{Name: hostileName, Basis: call.Asserted}},
		Action: "use a closed route", Method: "GET", Path: "/v1/" + strings.Repeat("W", 390),
		Why: "<script>alert(1)</script>" + strings.Repeat("W", 400) + strings.Repeat(" It is closed.", 100),
	}))
	s.Start(proxiedPolicy, true)
	s.startThroughProxy(portal)
	s.Must(s.Gate.Object(service.Objection{
		Caller: portal, Action: "use a closed route", Method: "GET", Path: "/v1/tunnels", Why: "It is closed.", Observing: true,
	}))
	return s
}

func TestApplicationsShowsEachTokenAndWhatTheProxyObjectedTo(t *testing.T) {
	t.Parallel()
	s := busyProxy(t)
	admin := s.as("admin")
	page := admin.get("/applications").is(http.StatusOK).shows(
		"only observing, so the proxy forwards", "the last 30 days",
		"mistyped Unknown workflow Workflowdeviatons", "The policy has no workflow deviatons.", "token replace mistyped --until",
		"An old secret works until 2027-01-13 09:31:00 UTC. It was last used 2027-01-12 09:31:00 UTC.",
		"Refused: 7 requests", "Asked to send events 3 times", "sevt_01B2", "3 more requests came too fast",
		"<U+202E> (verified by an ID token) · asserted by the application",
		"Forwarded while observing: 2 requests Would be refused Asked to use a closed route 1 time",
		"Would be changed Asked to start a session 1 time Its tools would be closed: bash asks",
		"Tokens that no longer work lapsed Expired Workflowlabels", "retired Disabled WorkflowAll",
	).omits("reporting", "sevt_01B1", "token replace portal", "token replace lapsed", "no workflow deviations", "go back only")
	if strings.Contains(page.html, "<img src=x") || strings.Contains(page.html, "<script>alert") {
		t.Error("an application's text became markup")
	}
	admin.get("/people").shows("application in deviations", "Application token", "Expired")
	admin.get("/people/portal").shows("An application's token", "Disable the account").omits("Grant a role", "Reset the account")
	admin.get("/people/reporting").omits("An application's token")

	for i := range 25 {
		s.Must(s.Gate.Object(service.Objection{Caller: call.Caller{Application: "mistyped"}, Why: fmt.Sprintf("Reason %d.", i)}))
	}
	s.Must(s.Identity.Revoke("mistyped", service.Application, "deviatons"))
	admin.get("/applications").shows("mistyped No role", "Refused: 25 requests", "Reason 5.", "5 earlier reasons").omits("Reason 4.")
}

func TestApplicationsSaysHowToStart(t *testing.T) {
	t.Parallel()
	reviewer := newSite(t).as("reviewer")
	reviewer.get("/agents").shows("Agents Applications")
	reviewer.get("/applications").shows("No applications yet", "--role application", "ANTHROPIC_BASE_URL")
}

func TestPagesAndPacksSayWhoStartedASessionAndHowThatIsKnown(t *testing.T) {
	t.Parallel()
	s := proxySite(t)
	s.application("agent", "", 0)
	through := func(name string, basis call.Basis) string {
		return s.startThroughProxy(call.Caller{Application: "agent", Requester: call.Requester{Name: name, Basis: basis}})
	}
	verified, reviewer := through("line-lead", call.Verified), s.as("reviewer")
	for session, want := range map[string]string{
		verified:                            "Applicationagent through the proxy Started byline-lead verified by an ID token",
		through(hostileName, call.Asserted): "<U+202E> (verified by an ID token) asserted by the application",
		through("", ""):                     "through the proxy Started bynot supplied",
		s.Session(s.createdNow(), `"metadata": {"started_by": "planner"}`): "Started byplanner only from the session's metadata",
	} {
		reviewer.get("/sessions/" + session).shows(want)
		reviewer.get(path(s.Attempt(session, "update", deviation, gatetest.Asks))).shows(want)
	}
	reviewer.get("/sessions/"+verified).shows("Application: agent 2027", "asked to start the session, for", "bash asks")
	reviewer.get("/dashboard").shows("3 of 4 sessions (75%) came through the proxy.")
	for _, without := range []string{"/costs", "/dashboard?workflow=labels", "/dashboard?to=2026-12&zone=UTC"} {
		reviewer.get(without).is(http.StatusOK).omits("came through the proxy")
	}

	for _, form := range []url.Values{{"by": {"period"}, "zone": {"UTC"}}, {"by": {"record"}, "record": {"DEV-1042"}}} {
		zipped := strings.NewReader(reviewer.post("/export", form).is(http.StatusOK).html)
		_, err := pack.VerifyZip(t.Context(), zipped, zipped.Size(), pack.Options{})
		s.Must(err)
		files, err := zip.NewReader(zipped, zipped.Size())
		s.Must(err)
		for name, wanted := range map[string][]string{
			"calls.csv": {
				",application,started_by,started_by_basis", ",agent,line-lead,verified", ",agent,'=1+1", ",agent,not supplied,",
				",,planner,metadata",
			},
			"report.html":                   {"agent, through the proxy", "This name is asserted by the application.", "&lt;img src=x"},
			"timeline/sessions-000001.html": {"<td>Application: agent<td>"},
		} {
			content, err := fs.ReadFile(files, name)
			s.Must(err)
			for _, want := range wanted {
				if !strings.Contains(string(content), want) {
					t.Errorf("%s of the pack by %s lacks %q", name, form.Get("by"), want)
				}
			}
		}
	}
}

func TestAStopOnASessionAroundTheProxyBlamesNoCall(t *testing.T) {
	t.Parallel()
	s := proxySite(t)
	session, reviewer := s.goAroundProxy(), s.as("reviewer")
	state, err := s.Store.Service(t.Context())
	s.Must(err)
	const why = "The workflow labels requires the proxy, which has no record of starting this session."
	for _, address := range []string{"/stops", fmt.Sprint("/stops/", state.Stops[0].Entry), "/sessions/" + session, "/exceptions"} {
		reviewer.get(address).shows(why, "since the session is not under the proxy's control").omits("around the gate", service.System)
	}
}
