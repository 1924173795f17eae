package console_test

import (
	"net/http/httptest"
	"os"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/simulator"
)

// findFaults lists what overflows and what axe-core holds to be serious, with nothing folded away.
const findFaults = `(async () => {
	const folded = [...document.querySelectorAll("details:not([open])")];
	folded.forEach(d => d.open = true);
	const page = document.documentElement;
	const spills = e => page.scrollWidth > page.clientWidth && e.scrollWidth > e.clientWidth + 1; // text, or a box drawn by a style
	const wide = [...document.querySelectorAll("body *")].filter(e => e.getBoundingClientRect().right > page.clientWidth + 1 || spills(e));
	const found = window.axe ? (await axe.run({resultTypes: ["violations"]})).violations : [];
	folded.forEach(d => d.open = false);
	const covered = [...document.querySelectorAll(".list tr:first-child a")].filter(a => {
		a.scrollIntoView({block: "center"});
		const box = a.getClientRects()[0];
		return box && !a.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
	});
	const bar = [...document.querySelectorAll(".bar > nav a, .bar > a, .bar summary")].filter(e => e.checkVisibility());
	const boxes = bar.map(e => e.getBoundingClientRect());
	const crowded = bar.filter((_, i) => i > 0 && boxes[i].left < boxes[i - 1].right);
	scrollTo(0, 0);
	return [...wide.map(e => "overflow: " + e.outerHTML.slice(0, 80)), ...covered.map(a => "cannot be clicked: " + a.outerHTML),
		...crowded.map(e => "not in the navigation's one row: " + e.outerHTML),
		...found.filter(v => ["serious", "critical"].includes(v.impact)).map(v => v.id + ": " + v.nodes[0].html.slice(0, 120))];
})()`

// axe is the source of axe-core, or empty if the environment names none.
var axe, _ = os.ReadFile(os.Getenv("HOLDPOINT_TEST_AXE"))

// onEveryScreen checks the open page on a dark phone and on a light desktop.
func onEveryScreen(t *testing.T, b *browsertest.Browser, name string) {
	t.Helper()
	browsertest.Eval[bool](b, string(axe)+"\n;true")
	checkWords(t, name, browsertest.Eval[string](b, "document.body.outerHTML"))
	for i, screen := range []browsertest.Screen{browsertest.Phone, browsertest.Desktop} {
		name := name + []string{"-phone", "-desktop"}[i]
		b.Emulate(screen)
		b.Screenshot(name)
		if found := browsertest.Eval[[]string](b, findFaults); len(found) > 0 {
			t.Errorf("%s: %q", name, found)
		}
	}
}

func TestOnlyTheCallApprovedInTheBrowserRuns(t *testing.T) {
	b := browsertest.Start(t)
	r := rig.Start(t, rig.Options{Policy: rig.Policy})
	people := identity.New(r.Store)
	server := httptest.NewServer(console.New(console.Config{Store: r.Store, Gate: r.Gate, Identity: people}))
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
	b.Await("the password is wrong") // and the user name is kept
	b.Type("[name=password]", gatetest.Password)
	b.Follow("form.signing button")
	b.Await("The next call is below.")
	b.Follow(".told a")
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
	b.Type("[name=password]", gatetest.Password)
	b.Follow("form.signing button")
	b.Await("The platform shows it as denied.")

	r.Await(ids[0], call.HumanAllowed, call.StateReconciled)
	if told := r.Await(ids[1], call.HumanDenied, call.StateReconciled).EffectiveConfirmation().Message; told != "Leave it open." {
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
