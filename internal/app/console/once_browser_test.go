//go:build long

package console_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

const keptSignature = `new Promise(done => setTimeout(() => { const f = new FormData(document.querySelector("form.signing"));
	done(f.get("decision") + ": " + f.getAll("reason").join("") + sessionStorage.length) }))`

func TestTakingACallOrSavingAnOwnerKeepsAHalfTypedSignature(t *testing.T) {
	b, s := browsertest.Start(t), newDesk(t)
	exception := "/exceptions/" + s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Now().Raised[0]
	s.visit(b, "reviewer", "/")
	for address, choice := range map[string]string{path(s.Ask("close", `{}`)): "deny", exception: "accept"} {
		b.Open(s.url + address)
		b.Click("form.signing [value=" + choice + "]")
		b.Type("form.signing textarea[name=reason]", "Half a thought")
		browsertest.Eval[bool](b, `document.querySelectorAll("details").forEach(d => d.open = true), true`)
		b.Follow(`form[action$="/owner"] button`)
		b.Await("saved.")
		if got := browsertest.Eval[string](b, keptSignature); got != choice+": Half a thought0" {
			t.Errorf("%s has kept %q", address, got)
		}
	}
}

func TestARefusedDueDateKeepsAHalfTypedSignature(t *testing.T) {
	b, s := browsertest.Start(t), newDesk(t)
	s.visit(b, "reviewer", "/exceptions/"+s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Now().Raised[0])
	b.Click("form.signing [value=accept]")
	b.Type("form.signing textarea[name=reason]", "Half a thought")
	b.Click(".handing summary")
	for _, try := range []struct{ due, answer string }{{"2020-01-01", "That due date has passed."}, {"", "saved."}} {
		browsertest.Eval[string](b, `document.querySelector("[name=due]").value = "`+try.due+`"`)
		b.Follow(`form[action$="/owner"] button`)
		b.Await(try.answer)
		if got := browsertest.Eval[string](b, keptSignature); got != "accept: Half a thought0" {
			t.Errorf("after %q the page has kept %q", try.answer, got)
		}
	}
}

func TestFormsAndTheirAnswersFitEveryScreen(t *testing.T) {
	if len(axe) == 0 {
		storetest.Missing(t, "the path of axe.min.js in HOLDPOINT_TEST_AXE")
	}
	b, s := browsertest.Start(t), newDesk(t)
	s.Pulse(health.Pulse{})
	exception := "/exceptions/" + s.denials(2)[0].Now().Raised[0]
	s.Ask("close", `{}`).Confirm(wire.Allow).Result(false)
	look := func(name, address string) {
		b.Open(s.url + address)
		browsertest.Eval[bool](b, `document.querySelectorAll("main .step, .handing").forEach(d => d.open = true), true`)
		onEveryScreen(t, b, name)
	}
	s.visit(b, "reviewer", "/")
	look("instruct", "/sessions/"+s.Session(`"status": "idle"`))
	look("unseen-stop", "/stops?session=sesn_unknown")
	look("ticked", "/exceptions/together?tick=all")

	b.Open(s.url + exception)
	b.Click(".handing summary")
	browsertest.Eval[string](b, `document.querySelector("[name=due]").value = "2027-01-01"`)
	b.Follow(`form[action$="/owner"] button`)
	b.Await("That due date has passed.")
	onEveryScreen(t, b, "refused")
	browsertest.Eval[string](b, `document.querySelector("[name=due]").value = "2027-01-20"`)
	b.Follow(`form[action$="/owner"] button`)
	b.Await("are saved.")
	onEveryScreen(t, b, "told")

	s.Must(s.Gate.Propose("owner", rig.ParsePolicy(t, looser), "next.yaml"))
	s.signPolicy("owner", evidence.Adopt)
	s.Must(s.Identity.Disable("owner"))
	look("lapsed", "/policy/proposal")
	look("download", "/policy")
	look("baselines", "/agents")
}
