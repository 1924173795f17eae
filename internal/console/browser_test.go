package console_test

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/browsertest"
	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/console"
	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/gatetest"
	"github.com/holdpoint/holdpoint/internal/identity"
	"github.com/holdpoint/holdpoint/internal/rig"
	"github.com/holdpoint/holdpoint/internal/wire"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestOnlyTheCallApprovedInTheBrowserRuns(t *testing.T) {
	b := browsertest.Start(t)
	r := rig.Start(t, rig.Options{Policy: rig.Policy})
	people := identity.New(r.Store)
	server := httptest.NewServer(console.New(console.Config{Gate: r.Gate, Identity: people}))
	defer server.Close()
	token, err := people.Invite("reviewer", "QA reviewer", nil)
	if err != nil {
		t.Fatal(err)
	}
	session := r.Session()
	ids := session.Attempt(
		simulator.Call{Tool: "mcp:qms/update", Input: `{"severity": "minor"}`},
		simulator.Call{Tool: "mcp:qms/close", Input: `{"deviation_id": "DEV-1042"}`})
	r.Await(ids[1], call.Pending, call.StatePending)

	b.Open(server.URL + console.InvitePath(token))
	b.Type("[name=password]", gatetest.Password)
	b.Type("[name=again]", gatetest.Password)
	b.Follow("main button")
	b.Type("[name=password]", gatetest.Password)
	b.Follow("main button")

	b.Follow(`a[href$="` + ids[0] + `"]`)
	b.Click("[value=allow]")
	b.Type("[name=reason]", "The severity matches the assessment.")
	b.Type("[name=user]", "reviewer")
	b.Type("[name=password]", "not the password")
	b.Follow("form.signing button")
	b.Await("the password is wrong")
	b.Type("[name=user]", "reviewer")
	b.Type("[name=password]", gatetest.Password)
	b.Follow("form.signing button")
	b.Await("The platform shows a successful result.")
	b.Await("The severity matches the assessment.")
	if b.Has("form.signing") {
		t.Error("a decided call still has its form")
	}

	b.Emulate(browsertest.Phone)
	b.Follow(`nav a[href="/"]`)
	b.Follow(`a[href$="` + ids[1] + `"]`)
	b.Click("[value=deny]")
	b.Type("[name=reason]", "The investigation is still open.")
	b.Type("[name=message]", "Leave it open.")
	b.Type("[name=user]", "reviewer")
	b.Type("[name=password]", gatetest.Password)
	b.Follow("form.signing button")
	b.Await("The platform shows it as denied.")

	r.Await(ids[0], call.HumanAllowed, call.StateReconciled)
	if told := r.Await(ids[1], call.HumanDenied, call.StateReconciled).Effective().Message; told != "Leave it open." {
		t.Errorf("the agent was told %q", told)
	}
	repeated := session.Attempt(simulator.Call{Tool: "mcp:qms/update", Input: `{"severity": "critical"}`})[0]
	r.Await(repeated, call.Pending, call.StatePending)
	r.Reread(session)
	for id, want := range map[string]int{ids[0]: 1, ids[1]: 0, repeated: 0} {
		if runs := r.Sim.Truth(id).Runs; runs != want {
			t.Errorf("%s ran %d times, want %d", id, runs, want)
		}
	}
}

const deviation = `{"deviation_id": "DEV-1042", "expected_version": 7, "changes": {"severity": "major", "product_impact": false,
	"root_cause": "The chiller on line 2 tripped at 03:10.\nThe hold tank was above 8 °C for 41 minutes."}, "lots": ["L-2207", "L-2208"]}`

func TestEveryPageFitsEveryScreen(t *testing.T) {
	b := browsertest.Start(t)
	s := newSite(t)
	s.Person("owner", "Process owner", "process-owner")
	token, err := s.Identity.Invite("auditor", "Site auditor", []string{"auditor"})
	s.Must(err)

	s.Ask("attach", `{"file": "reports/chiller-trend.pdf"}`)
	s.Pass(95 * time.Minute)
	waiting := s.Attempt(s.Session(`"metadata": {"started_by": "line-lead", "site": "cork"}`), "update", deviation, gatetest.Asks).
		Sign("owner", wire.Allow, "Matches the chiller log.")
	hostile := s.Attempt(s.Session(`"title": "Monthly \u202etrop"`), `note\u200b`,
		`{"to": "qa", "to": "all", "path": "report\u202efdp.exe", "blob": "`+strings.Repeat("W", 600)+`", "a": {"b": {"c": {"d": {"e": [1]}}}}, "n": 12345678901234567890123}`, gatetest.Asks)
	executed := s.Ask("update", deviation).Sign("owner", wire.Allow, "Matches the chiller log.").Sign("reviewer", wire.Allow, "Assessed under SOP-114.").Deliver().Result(false)
	denied := s.Ask("close", `{"deviation_id": "DEV-1042"}`).Sign("reviewer", wire.Deny, "The investigation is still open.").Deliver().Result(true)
	s.Ask("search", `{"query": "chiller excursions 2026"}`).Deliver().Result(false)
	s.Ask("release", `{"lot": "L-2207"}`).Deliver().Result(true)
	s.Attempt(s.Session(), "read", `{"id": "SOP-114"}`, gatetest.Allowed).Result(false)
	s.Attempt(s.Session(), "purge", `{"older_than": "30d"}`, gatetest.Denied).Result(true)
	overruled := s.Ask("close", `{"deviation_id": "DEV-0998"}`).Sign("reviewer", wire.Deny, "Not yet.").Confirm(wire.Allow).Result(false)
	configured := s.Attempt(s.Session(leadAgent), "update", deviation, gatetest.Asks)
	s.Pulse(gate.Pulse{})

	visit := func(pages map[string]string) {
		for name, path := range pages {
			for device, screen := range map[string]browsertest.Screen{"desktop": browsertest.Desktop, "phone": browsertest.Phone} {
				b.Emulate(screen)
				b.Open(s.url + path)
				b.Screenshot(name + "-" + device)
				const faults = `[...document.querySelectorAll("details")].forEach(d => d.open = true);
					[...document.querySelectorAll("body *")].filter(e => e.getBoundingClientRect().right > innerWidth + 1 ||
						e.matches("input:not([type=hidden]), select, textarea") && !e.labels.length).map(e => e.outerHTML.slice(0, 80))`
				if found := browsertest.Eval[[]string](b, faults); len(found) > 0 {
					t.Errorf("on a %s, %s has elements that overflow or lack a label: %q", device, name, found)
				}
			}
		}
	}
	visit(map[string]string{"signin": "/signin?notice=out", "invite": console.InvitePath(token), "missing": "/nowhere"})
	b.Open(s.url + "/signin?user=reviewer")
	b.Type("[name=password]", gatetest.Password)
	b.Follow("main button")
	visit(map[string]string{
		"queue": "/", "calls": "/calls", "waiting": path(waiting), "hostile": path(hostile), "executed": path(executed), "denied": path(denied),
		"overruled": path(overruled), "exceptions": "/exceptions", "exception": "/exceptions/" + overruled.Now().Raised[0],
		"agents": "/agents", "agent": "/agents/" + configured.Now().Config.Hash,
	})
	s.Start(gatetest.Policy, true)
	s.Must(s.Gate.Outage("the platform answered 503 Service Unavailable"))
	visit(map[string]string{"observing": "/"})
}
