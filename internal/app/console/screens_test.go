//go:build long

package console_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

func TestEveryPageFitsEveryScreenAndIsAccessible(t *testing.T) {
	if len(axe) == 0 {
		storetest.Missing(t, "the path of axe.min.js in HOLDPOINT_TEST_AXE")
	}
	config := storetest.SQLite(t)
	gatetest.Grow(t, config, 1800) // so that no list or figure is of a handful
	b, s := browsertest.Start(t), deskOn(t, config)
	b.InZone("Europe/Berlin")
	look := func(pages map[string]string) {
		s.Pulse(health.Pulse{})
		for name, path := range pages {
			b.Open(s.url + path)
			onEveryScreen(t, b, name)
			checkZone(t, b, name)
		}
	}
	token, err := s.Identity.Invite("auditor", "Site auditor", []string{"auditor"})
	s.Must(err)
	look(map[string]string{"signin": "/signin", "invite": console.InvitePath(token), "missing": "/nowhere"})

	s.Ask("update", `{"deviation_id": "DEV-0998", "severity": "minor"}`)
	s.Pass(95 * time.Minute)
	s.Must(s.Gate.Tick(t.Context()))
	session := s.Session(`"metadata": {"started_by": "line-lead", "site": "cork"}`)
	s.say(session, "user", "Find the root cause of DEV-1042 and bring the record up to date.")
	s.Attempt(session, "search", `{"query": "chiller excursions 2026"}`, gatetest.Asks).Deliver().Result(false)
	s.say(session, "agent", strings.Repeat("The chiller log matches the excursion. ", 20))
	waiting := s.Attempt(session, "update", deviation, gatetest.Asks).Sign("owner", wire.Allow, "Matches the chiller log.")
	s.Must(s.Gate.OwnCall(session, waiting.ID, call.Owner{User: "reviewer", By: "owner"}))
	hostile := s.Attempt(s.Session(`"title": "Monthly \u202etrop"`), `note\u200b`,
		`{"to": "qa", "to": "all", "path": "report\u202efdp.exe", "blob": "`+strings.Repeat("W", 600)+`",
		"a": {"b": {"c": {"d": {"e": [1]}}}}, "n": 12345678901234567890123}`, gatetest.Asks)
	edit := s.builtin(s.Session(), "edit", `{"file_path": "SOP-114.md", "old_string": "Keep it cold.\nClose the door.\n",
		"new_string": "Keep it cold.\nClose the door within 5 minutes, or the alarm sounds.\n"}`)
	command := s.builtin(s.Session(), "bash", `{"command": "cd /mnt/session/outputs\npython trend.py --line 2 > chiller.csv"}`)
	executed := s.Ask("update", deviation).Sign("owner", wire.Allow, "Matches the chiller log.").
		Sign("reviewer", wire.Allow, "Assessed under SOP-114.").Deliver().Result(false)
	denied := s.Ask("close", `{"deviation_id": "DEV-1042"}`).Sign("reviewer", wire.Deny, "The investigation is still open.").Deliver().
		Result(true)
	refused := s.Attempt(s.Session(), "purge", `{"older_than": "30d"}`, gatetest.Denied).Result(true)
	s.Must(s.Gate.OwnException(refused.Now().Raised[0], call.Owner{User: "owner", Due: s.Store.Now(), By: "owner"}))
	s.Pass(time.Minute)
	overruled := s.Ask("close", `{"deviation_id": "DEV-0998"}`).Sign("reviewer", wire.Deny, "Not yet.").Confirm(wire.Allow).Result(false)
	configured := s.Attempt(s.Session(leadAgent), "update", deviation, gatetest.Asks)

	s.visit(b, "reviewer", "/")
	look(map[string]string{
		"queue": "/", "calls": "/calls", "waiting": path(waiting), "hostile": path(hostile), "edit": edit, "command": command,
		"executed": path(executed), "denied": path(denied), "overruled": path(overruled), "sessions": "/sessions",
		"session":    "/sessions/" + session,
		"exceptions": "/exceptions", "exception": "/exceptions/" + overruled.Now().Raised[0],
		"month": "/dashboard?from=2026-11-01&to=2026-11-30&zone=America/New_York", "mistyped": "/dashboard?zone=Cork",
		"all-records": "/records", "own-account": "/account", "together": "/exceptions/together",
		"search": "/calls?search=chiller&signer=owner&signed_from=2027-01-01", "signatures": "/people/reviewer/signatures?from=2027-01-01",
		"export": "/export", "agents": "/agents", "agent": "/agents/" + configured.Now().Config.Hash,
	})

	s.Person("admin", "Administrator", "admin")
	link, err := s.Identity.As("admin").Because("Asked for.").
		Add(service.Account{User: "lead", Name: "QA lead", Grants: []service.RoleGrant{{Role: "qa-lead"}}})
	s.Must(err)
	s.Must(s.Identity.Accept(t.Context(), link, gatetest.Password))
	look(map[string]string{"unconfirmed": "/people/lead"})

	s.Stop(service.Stop{Session: denied.Session, By: "owner", Reason: "It keeps trying to close the record."})
	s.Must(s.Gate.Propose("owner", rig.ParsePolicy(t, looser), "next.yaml"))
	state, err := s.Store.Service(t.Context())
	s.Must(err)
	s.Must(gatetest.Sign(s.Gate, "owner", evidence.Statement{
		Act: evidence.ActPolicy, Subject: evidence.Subject{Entry: state.Proposal.Entry}, Decision: evidence.Adopt,
		Reason: "Closing can be undone.", Reference: "CC-2027-014",
	}))
	look(map[string]string{
		"stops": "/stops?session=" + session, "stop": "/stops/" + strconv.FormatInt(state.Stops[0].Entry, 10),
		"policy": "/policy", "proposal": "/policy/proposal", "change": "/policy/" + strconv.FormatInt(state.Proposal.Entry, 10),
	})
	s.Must(gatetest.Sign(s.Gate, "reviewer", evidence.Statement{
		Act: evidence.ActRelease, Subject: evidence.Subject{Entry: state.Stops[0].Entry}, Decision: evidence.Release,
		Reason: "The prompt is mended.",
	}))
	s.Start(controlled, true)
	s.Must(s.Gate.Outage("the platform answered 503 Service Unavailable"))
	look(map[string]string{"observing": "/"})

	for _, other := range []func(*testing.T) (*site, map[string]string){recordSite, gatewaySite, limitSite, eitherSite, roundSite} {
		s, pages := other(t)
		s.Pulse(health.Pulse{})
		s.visit(b, "reviewer", "/")
		for name, path := range pages {
			b.Open(s.url + path)
			onEveryScreen(t, b, name)
			checkZone(t, b, name)
		}
	}
}

// checkZone is for a browser that is not in UTC. What a page quotes as it was received stays as it is.
func checkZone(t *testing.T, b *browsertest.Browser, name string) {
	t.Helper()
	shown := asReceived.ReplaceAllString(browsertest.Eval[string](b, "document.body.outerHTML"), "")
	if found := regexp.MustCompile(`.{0,60}(\d:\d\d UTC|Times are in UTC)`).FindString(tags.ReplaceAllString(shown, "")); found != "" {
		t.Errorf("%s is not in the reader's zone: %s", name, found)
	}
}

func TestFiguresFitEveryScreenAndAreAccessible(t *testing.T) {
	b := browsertest.Start(t)
	config := storetest.SQLite(t)
	gatetest.Grow(t, config, 120)
	s, _ := pilotSite(t, config)
	s.Pulse(health.Pulse{})
	s.visit(b, "reviewer", "/")
	for name, path := range map[string]string{
		"dashboard": "/dashboard",
		"figures":   "/figures",
		"costs":     "/costs",
		"shares":    "/costs/sessions?figure=input_tokens&from=2026-10&zone=UTC",
		"figure":    "/calls?only=evidence:incomplete&at=500&from=2026-10&zone=UTC",
	} {
		b.Open(s.url + path)
		onEveryScreen(t, b, name)
		b.Emulate(browsertest.Paper)
		b.Screenshot(name + "-paper")
		const misprints = `[...document.querySelectorAll("main form, .figures table")].some(e => e.checkVisibility() == e.matches("form"))`
		if browsertest.Eval[bool](b, misprints) {
			t.Errorf("%s prints a form, or leaves out a table", name)
		}
	}
}

func TestDocumentsFitEveryScreenAndPrintTheirSignatures(t *testing.T) {
	if len(axe) == 0 {
		storetest.Missing(t, "the path of axe.min.js in HOLDPOINT_TEST_AXE")
	}
	b := browsertest.Start(t)
	b.InZone("America/New_York")
	s, sampled := busyMonth(t)
	plan, _ := ranPilot(s)
	s.Pulse(health.Pulse{})
	owner := s.as("owner")
	review, result := owner.freeze("/audits", january()), owner.freeze(plan+"/results", nil)
	owner.signs(path(sampled)+"/notes", evidence.NoIssues)
	owner.signs(review, evidence.NoIssues)
	owner.signs(result, evidence.Go)
	s.visit(b, "reviewer", "/audits")
	for name, address := range map[string]string{
		"audits": "/audits", "audit": review, "sampled": path(sampled), "pilots": "/pilots", "new-plan": "/pilots/new", "plan": plan,
		"result": result,
	} {
		b.Open(s.url + address)
		onEveryScreen(t, b, name)
	}
	for name, address := range map[string]string{"audit": review, "result": result} {
		b.Open(s.url + address)
		b.Emulate(browsertest.Paper)
		b.Screenshot(name + "-paper")
		printed := browsertest.Eval[string](b, "document.body.innerText")
		for _, want := range []string{
			"Process owner (owner) signed as process-owner", "Meaning: ", "EST (UTC-5) · by password", "For the document with the digest",
		} {
			if !strings.Contains(printed, want) || strings.Contains(printed, "Your password") {
				t.Errorf("the printed %s lacks %q, or has the form", name, want)
			}
		}
	}
}

func TestRetentionPagesFitEveryScreen(t *testing.T) {
	if len(axe) == 0 {
		storetest.Missing(t, "the path of axe.min.js in HOLDPOINT_TEST_AXE")
	}
	b, s := browsertest.Start(t), newDesk(t)
	b.InZone("Asia/Kolkata")
	signed, _, _ := oldSession(s)
	s.Retain(30, "owner", "reviewer")
	s.Must(s.Gate.Hold(service.Hold{Session: s.Session(), By: "owner", Reason: "A complaint is being looked into."}))
	s.Pass(31 * gatetest.Day)
	s.Pulse(health.Pulse{})
	period, err := s.Gate.ProposeRetention("owner", 20)
	s.Must(err)
	list, err := s.Gate.FreezeErasure(t.Context(), "owner")
	s.Must(err)
	s.visit(b, "reviewer", "/")
	look := func(name string, address ...any) {
		b.Open(s.url + fmt.Sprint(address...))
		onEveryScreen(t, b, name)
		checkZone(t, b, name)
	}
	look("retention", "/retention")
	look("keeping", "/retention/", period)
	look("hold", s.lastHold())
	look("erasure", "/retention/", list)
	s.Must(s.SignDocument("reviewer", list, evidence.Erase))
	look("erased-call", path(signed))
	look("erased-session", "/sessions/", signed.Session)
}

func TestAFailedErasureAndAnUnreadableHistoryFitEveryScreen(t *testing.T) {
	b, config := browsertest.Start(t), storetest.SQLite(t)
	s := deskOn(t, config)
	s.Attempt(s.Session(), "search", `{}`, gatetest.Allowed).Result(false).Terminate()
	damaged := s.Attempt(s.Session(), "search", `{}`, gatetest.Allowed).Result(false).Terminate()
	s.Retain(30, "owner", "reviewer")
	s.Pass(40 * gatetest.Day)
	shift := func(by int) {
		_, err := storetest.SQL(t, config).Exec(`UPDATE entries SET time = time + $1 WHERE seq = $2`, by, damaged.Now().Seq)
		s.Must(err)
	}
	shift(1)
	defer shift(-1) // the log must verify at the end
	list := s.Erase("owner", "reviewer")
	s.Pulse(health.Pulse{Unreadable: 2, UnreadableSince: s.Store.Now().Add(-time.Hour), UnreadableCause: "unexpected EOF"})
	b.InZone("Europe/Berlin")
	s.visit(b, "reviewer", "/")
	for name, path := range map[string]string{"failed-erasure": fmt.Sprint("/retention/", list), "unfinished": "/retention"} {
		b.Open(s.url + path)
		onEveryScreen(t, b, name)
		checkZone(t, b, name)
	}
}

func TestAdministratorsPagesFitEveryScreen(t *testing.T) {
	b, f := browsertest.Start(t), newFederation(t)
	f.Person("admin", "Administrator", service.Admin)
	f.Person("deputy", "Deputy administrator", service.Admin)
	f.enter(claims{"email": "quality@example.com", "email_verified": true})
	grants := []service.RoleGrant{
		{Role: "process-owner", Workflow: "deviations", Until: f.Store.Now().AddDate(1, 0, 0), Training: "TRN-2207"}, {Role: "reviewer"},
	}
	link, err := f.Identity.As("deputy").Because("Asked for.").
		Add(service.Account{User: "owner", Name: "Process owner", Email: "owner@example.com", Grants: grants})
	f.Must(err)
	f.Must(f.Identity.Accept(t.Context(), link, gatetest.Password))
	for range identity.MaxFailures {
		_ = f.Identity.AuthenticatePasskey("owner", []byte("{}"), nil) // it fails, and so locks the account
	}

	b.Open(f.url + "/people")
	typeCredentials(b, "main", "admin")
	b.Follow(`[action="/signin"] button`)
	onEveryScreen(t, b, "people")
	b.Follow(`a[href="/people/owner"]`)
	onEveryScreen(t, b, "person")
	b.Type("form:has([value=unlock]) [name=reason]", "The attempts were the holder's.")
	b.Follow("[value=unlock]")
	b.Await("Unlocked by admin.")
	b.Click("details:has([value=reset]) summary")
	b.Type("form:has([value=reset]) [name=reason]", "The password is forgotten.")
	b.Follow("[value=reset]")
	onEveryScreen(t, b, "link")
	if shown := browsertest.Eval[string](b, `document.querySelector(".link").textContent`); !strings.HasPrefix(shown, f.url+"/invite/") {
		t.Errorf("the link is %q", shown)
	}
}

func TestTheProxysPagesFitEveryScreen(t *testing.T) {
	b, s := browsertest.Start(t), proxySite(t)
	look := func(name string, address ...any) {
		s.Pulse(health.Pulse{})
		b.Open(s.url + fmt.Sprint(address...))
		onEveryScreen(t, b, name)
	}
	s.visit(b, "reviewer", "/")
	look("no-applications", "/applications")
	s.application("agent", "", 0)
	requester := call.Requester{Name: hostileName + strings.Repeat("W", 130), Basis: call.Asserted}
	session := s.startThroughProxy(call.Caller{Application: "agent", Requester: requester})
	s.say(session, "agent", "I will bring the record up to date.")
	look("proxied-call", path(s.Attempt(session, "update", deviation, gatetest.Asks)))
	look("proxied-session", "/sessions/", session)
	look("detoured-session", "/sessions/", s.goAroundProxy())
	exceptions, _, err := s.Store.Exceptions(t.Context(), store.ExceptionFilter{Cause: call.CauseDetour}, store.Page{Limit: 1})
	s.Must(err)
	look("detour", "/exceptions/", exceptions[0].ID)
	look("agent-tabs", "/agents")
	look("proxy-share", "/dashboard")

	s = busyProxy(t)
	s.visit(b, "admin", "/")
	look("applications", "/applications")
	look("tokens", "/people")
	look("token", "/people/portal")

	s, agent := systemSite(t)
	s.visit(b, "admin", "/")
	look("no-connectors", "/applications")
	s.connectors()
	look("connectors", "/applications")
	look("connector-tokens", "/people")
	look("connector-token", "/people/platform")
	look("unlisted-agent", agent)
	s.listTools()
	look("gatewayed-agents", "/agents")
	look("gatewayed-agent", agent)
	browsertest.Eval[bool](b, `document.querySelectorAll(".tools details").forEach(d => d.open = true); true`)
	onEveryScreen(t, b, "described-tools")
}

func TestAccessReviewsAndCriticalityFitEveryScreen(t *testing.T) {
	b, s := browsertest.Start(t), newSite(t)
	pages := controlPages(s)
	s.Pulse(health.Pulse{})
	s.visit(b, "reviewer", "/")
	for name, path := range pages {
		b.Open(s.url + path)
		onEveryScreen(t, b, name)
	}
}
