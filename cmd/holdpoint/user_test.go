package main

import (
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestAccountsAreChangedOnTheHostWithReasonsAndWarnedOfTypos(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	at := func(url string) terminal {
		return terminal{t: t, home: t.TempDir(), env: []string{"HOLDPOINT_DATA=" + config.Dir, "HOLDPOINT_PUBLIC_URL=" + url}}
	}
	m := at("https://Holdpoint.example.com/")
	at("holdpoint.example.com").run(1, "", "user", "add", "qa").has("HOLDPOINT_PUBLIC_URL")
	early := m.run(0, "", "user", "add", "qa", "--role", "qa", "--workflow", "assay", "--title", "QA officer", "--reason", "Joins QA.")
	if early.has("https://holdpoint.example.com/invite/"); strings.Contains(early.text, "Warning") {
		t.Errorf("before any policy, it said %s", early.text)
	}
	m.run(0, "", "user", "add", "it", "--role", "admn").has(`Warning`, `did you mean "admin"?`)

	f := gatetest.New(t, store.Config{Dir: config.Dir}).Start(gatetest.Policy+"workflows: [{name: deviations}]\n", false)
	m.run(0, "", "user", "grant", "qa", "--role", "process-ownr").has(`no role "process-ownr" (did you mean "process-owner"?)`)
	m.run(0, "", "token", "add", "portal", "--role", "application", "--workflow", "deviation", "--reason", "For the portal.").
		has(`no workflow "deviation" (did you mean "deviations"?)`)
	m.run(0, "", "user", "rename", "qa", "--title", "", "--reason", "Acting\nonly.")
	m.run(1, "", "user", "suspend", "qa", "--reason", "Hidden \u202e").has("visible characters")
	at("https://192.0.2.7").run(1, "", "user", "second-factor", "on").has("needs a host name")
	m.run(0, "", "user", "second-factor", "on", "--reason", "CC-31").has("will add one as they next sign in: it, qa.")

	entries, err := f.Store.Entries(t.Context(), "", 0, 100)
	f.Must(err)
	told := screen{t: t}
	for _, e := range entries {
		told.text += service.Tell(e).Text + "\n"
	}
	told.has("Reason: Joins QA.", "granted process-ownr", "No reason was given.", "Reason: For the portal.",
		"job title from QA officer to none", "Reason: Acting only.", "needs a passkey as well as the password. Reason: CC-31")
}

func TestATerminalSignsInWithACodeAndItsFirstSignatureAccepts(t *testing.T) {
	d := openDesk(t)
	m, f := d.signedIn("reviewer"), gatetest.On(t, d.Store, nil)
	f.Unaccept("reviewer")
	device := f.Passkey("reviewer")
	f.Must(f.Identity.RequireSecondFactor(true))
	m.run(1, "", "queue").has("sign-in has ended")
	credentials := "reviewer\n" + gatetest.Password + "\n"
	m.run(1, credentials+"a guess\n", "login").has("needs a second factor", "Code:", "get a new code")

	halfway, _ := f.Identity.SignIn(t.Context(), "reviewer", gatetest.Password) // its error asks for the passkey
	_, challenge, err := f.Identity.Halfway(t.Context(), halfway)
	f.Must(err)
	inBrowser, err := f.Identity.FinishWithPasskey(t.Context(), halfway, device.Assert(challenge))
	f.Must(err)
	code, err := f.Identity.IssueCode(t.Context(), inBrowser)
	f.Must(err)
	m.run(0, credentials+code+"\n", "login").has("Signed in")

	_, id := d.waits("mcp:qms/close", `{}`)
	m.sign("approve", id).has(service.SignatureWords, "Reason:", "User name:", "Password:", "The call is decided")
}
