package console_test

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

const deviation = `{"deviation_id": "DEV-1042", "expected_version": 7, "changes": {"severity": "major", "product_impact": false,
	"root_cause": "The chiller on line 2 tripped at 03:10.\nThe hold tank was above 8 °C for 41 minutes."}, "lots": ["L-2207", "L-2208"]}`

// findFaults lists what overflows and what axe-core holds to be serious, with nothing folded away.
const findFaults = `(async () => {
	const folded = [...document.querySelectorAll("details:not([open])")];
	folded.forEach(d => d.open = true);
	const wide = [...document.querySelectorAll("body *")].filter(e => e.getBoundingClientRect().right > document.documentElement.clientWidth + 1);
	const found = window.axe ? (await axe.run({resultTypes: ["violations"]})).violations : [];
	folded.forEach(d => d.open = false);
	const covered = [...document.querySelectorAll(".list tr:first-child a")].filter(a => {
		a.scrollIntoView({block: "center"});
		const box = a.getClientRects()[0];
		return box && !a.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
	});
	scrollTo(0, 0);
	return [...wide.map(e => "overflow: " + e.outerHTML.slice(0, 80)), ...covered.map(a => "cannot be clicked: " + a.outerHTML),
		...found.filter(v => ["serious", "critical"].includes(v.impact)).map(v => v.id + ": " + v.nodes[0].html.slice(0, 120))];
})()`

// axe is the source of axe-core, or empty if the environment names none.
var axe, _ = os.ReadFile(os.Getenv("HOLDPOINT_TEST_AXE"))

// onEveryScreen checks the open page on a dark phone and on a light desktop.
func onEveryScreen(t *testing.T, b *browsertest.Browser, name string) {
	t.Helper()
	browsertest.Eval[bool](b, string(axe)+"\n;true")
	for i, screen := range []browsertest.Screen{browsertest.Phone, browsertest.Desktop} {
		name := name + []string{"-phone", "-desktop"}[i]
		b.Emulate(screen)
		b.Screenshot(name)
		if found := browsertest.Eval[[]string](b, findFaults); len(found) > 0 {
			t.Errorf("%s: %q", name, found)
		}
	}
}

func TestEveryPageFitsEveryScreenAndIsAccessible(t *testing.T) {
	if len(axe) == 0 {
		storetest.Missing(t, "the path of axe.min.js in HOLDPOINT_TEST_AXE")
	}
	b, s := browsertest.Start(t), newDesk(t)
	look := func(pages map[string]string) {
		s.Pulse(gate.Pulse{})
		for name, path := range pages {
			b.Open(s.url + path)
			onEveryScreen(t, b, name)
		}
	}
	token, err := s.Identity.Invite("auditor", "Site auditor", []string{"auditor"})
	s.Must(err)
	look(map[string]string{"signin": "/signin?notice=out", "invite": console.InvitePath(token), "missing": "/nowhere"})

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
		`{"to": "qa", "to": "all", "path": "report\u202efdp.exe", "blob": "`+strings.Repeat("W", 600)+`", "a": {"b": {"c": {"d": {"e": [1]}}}}, "n": 12345678901234567890123}`, gatetest.Asks)
	edit := s.builtin(s.Session(), "edit", `{"file_path": "SOP-114.md", "old_string": "Keep it cold.\nClose the door.\n", "new_string": "Keep it cold.\nClose the door within 5 minutes, or the alarm sounds.\n"}`)
	command := s.builtin(s.Session(), "bash", `{"command": "cd /mnt/session/outputs\npython trend.py --line 2 > chiller.csv"}`)
	executed := s.Ask("update", deviation).Sign("owner", wire.Allow, "Matches the chiller log.").Sign("reviewer", wire.Allow, "Assessed under SOP-114.").Deliver().Result(false)
	denied := s.Ask("close", `{"deviation_id": "DEV-1042"}`).Sign("reviewer", wire.Deny, "The investigation is still open.").Deliver().Result(true)
	refused := s.Attempt(s.Session(), "purge", `{"older_than": "30d"}`, gatetest.Denied).Result(true)
	s.Must(s.Gate.OwnException(refused.Now().Raised[0], call.Owner{User: "owner", Due: s.Store.Now().AddDate(0, 0, -1), By: "owner"}))
	overruled := s.Ask("close", `{"deviation_id": "DEV-0998"}`).Sign("reviewer", wire.Deny, "Not yet.").Confirm(wire.Allow).Result(false)
	configured := s.Attempt(s.Session(leadAgent), "update", deviation, gatetest.Asks)

	s.visit(b, "reviewer", "/")
	look(map[string]string{
		"queue": "/", "calls": "/calls", "waiting": path(waiting), "hostile": path(hostile), "edit": edit, "command": command,
		"executed": path(executed), "denied": path(denied), "overruled": path(overruled), "sessions": "/sessions", "session": "/sessions/" + session,
		"exceptions": "/exceptions", "exception": "/exceptions/" + overruled.Now().Raised[0],
		"export": "/export", "agents": "/agents", "agent": "/agents/" + configured.Now().Config.Hash,
	})

	s.Person("admin", "Administrator", "admin")
	link, err := s.Identity.As("admin").Add(service.Account{User: "lead", Name: "QA lead", Grants: []service.RoleGrant{{Role: "qa-lead"}}})
	s.Must(err)
	s.Must(s.Identity.Accept(t.Context(), link, gatetest.Password))
	look(map[string]string{"unconfirmed": "/people/lead"})

	s.Must(s.Gate.Stop(service.Stop{Session: denied.Session, By: "owner", Reason: "It keeps trying to close the record."}))
	s.Must(s.Gate.Propose("owner", rig.ParsePolicy(t, looser), "next.yaml"))
	state, err := s.Store.Service(t.Context())
	s.Must(err)
	s.Must(gatetest.Sign(s.Gate, "owner", evidence.Statement{
		Act: evidence.ActPolicy, Subject: evidence.Subject{Entry: state.Proposal.Entry}, Decision: evidence.Adopt, Reason: "Closing can be undone.", Reference: "CC-2027-014",
	}))
	look(map[string]string{
		"stops": "/stops?session=" + session, "stop": "/stops/" + strconv.FormatInt(state.Stops[0].Entry, 10),
		"policy": "/policy", "proposal": "/policy/proposal", "change": "/policy/" + strconv.FormatInt(state.Proposal.Entry, 10),
	})
	s.Must(gatetest.Sign(s.Gate, "reviewer", evidence.Statement{
		Act: evidence.ActRelease, Subject: evidence.Subject{Entry: state.Stops[0].Entry}, Decision: evidence.Release, Reason: "The prompt is mended.",
	}))
	s.Start(controlled, true)
	s.Must(s.Gate.Outage("the platform answered 503 Service Unavailable"))
	look(map[string]string{"observing": "/"})

	records, pages := recordSite(t)
	records.Pulse(gate.Pulse{})
	records.visit(b, "reviewer", "/")
	for name, path := range pages {
		b.Open(records.url + path)
		onEveryScreen(t, b, name)
	}
}
