//go:build long

package console_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
)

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
		const kept = `new Promise(done => setTimeout(() => { const f = new FormData(document.querySelector("form.signing"));
			done(f.get("decision") + ": " + f.getAll("reason").join("") + sessionStorage.length) }))`
		if got := browsertest.Eval[string](b, kept); got != choice+": Half a thought0" {
			t.Errorf("%s has kept %q", address, got)
		}
	}
}
