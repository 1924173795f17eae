package console_test

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// signsWith posts an approval as the page's script does.
func (c *client) signsWith(device gatetest.Device, call gatetest.Call) page {
	c.t.Helper()
	form := c.get(path(call)).signing(wire.Allow)
	form.Del("password")
	return c.postsWith(device, form)
}

// postsWith signs a form by passkey, and posts it.
func (c *client) postsWith(device gatetest.Device, form url.Values) page {
	c.t.Helper()
	var challenge struct {
		Statement []byte `json:"statement"`
	}
	c.Must(json.Unmarshal([]byte(c.post("/sign/challenge", form).is(http.StatusOK).html), &challenge))
	assertion, err := json.Marshal(device.Assert(evidence.StatementDigest(challenge.Statement)))
	c.Must(err)
	form.Set("statement", base64.StdEncoding.EncodeToString(challenge.Statement))
	form.Set("assertion", string(assertion))
	return c.post("/sign", form)
}

func TestAPasskeySignsOnlyOnTheProvidersRecentWord(t *testing.T) {
	t.Parallel()
	f := newFederation(t)
	first, second, third := f.Ask("close", `{}`), f.Ask("close", `{}`), f.Ask("close", `{}`)
	signer, _ := f.enter(nil)
	device := f.Passkey("quality")
	signer.signsWith(device, first).leadsTo(path(second))

	f.Pass(identity.VouchLife)
	leaving := signer.signsWith(device, second)
	if address := leaving.header.Get("Refresh"); address == "" || strings.Contains(address, "prompt=") {
		t.Fatalf("the signer is sent to %q", address)
	}
	signer.get(f.logIn(leaving, claims{"auth_time": nil})).leadsTo(path(third))
	if signed := second.Now().Signatures; len(signed) != 1 || signed[0].Method != evidence.Passkey {
		t.Errorf("the signatures are %+v", signed)
	}

	f.Pass(identity.VouchLife)
	const reason = "Checked against the batch record."
	back := func(changes claims) string { return f.logIn(signer.signsWith(device, third), changes) }
	signer.get(back(nil)+"&error=access_denied").is(http.StatusForbidden).shows("Nothing was signed.", "turned down", reason)
	signer.get(back(claims{"sub": "subject-2"})).is(http.StatusForbidden).shows("Someone else logged in", reason)
	signer.get(back(claims{"groups": []string{"canteen"}})).is(http.StatusForbidden).shows("None of your groups", reason)
	signer.get("/").leadsTo("/signin")
	if signed, standing := third.Now().Signatures, f.accounts()["quality"].Status(f.Store.Now()); len(signed) > 0 || standing != "no role" {
		t.Errorf("someone who left the group has signed %+v, and stands as %q", signed, standing)
	}
}

func TestAnAdministratorChangesAccountsOnlyOnTheProvidersRecentWord(t *testing.T) {
	t.Parallel()
	f := newFederation(t)
	f.Person("reviewer", "QA reviewer", "reviewer")
	admin, _ := f.enter(claims{"groups": "it"})
	do := func(what string) page {
		f.Pass(identity.VouchLife)
		return admin.post("/people/reviewer", url.Values{"do": {what}, "reason": {"Moved."}})
	}
	admin.get(f.logIn(do("suspend"), claims{"groups": "it"})).leadsTo("/people/reviewer")
	admin.get(f.logIn(do("reinstate"), nil)).is(http.StatusForbidden).shows("Only an administrator")
	if !f.accounts()["reviewer"].Suspended {
		t.Error("the account is not suspended")
	}
}

func TestASuspendedPersonNeitherSignsInNorCountsTowardsAQuorum(t *testing.T) {
	t.Parallel()
	f := newFederation(t)
	f.Person("admin", "Administrator", service.Admin)
	f.Person("qa", "QA reviewer", "qa")
	owner := claims{"groups": []string{"cn=owners,dc=example"}}
	f.Start(gatetest.Policy+"workflows: [{name: deviations, agents: [agent_clerk]}]\n", false)
	signer, _ := f.enter(owner)
	c := f.Ask("update", `{}`)
	signer.signsWith(f.Passkey("quality"), c).leadsTo(path(c))

	admin := f.as("admin")
	admin.get("/people").shows("roles as of 2027-01-12")
	admin.post("/people/quality", url.Values{"do": {"suspend"}, "reason": {"Moved."}}).leadsTo("/people/quality")
	admin.get("/people").shows("Suspended")
	signer.get("/").leadsTo("/signin")
	_, refused := f.enter(owner)
	refused.is(http.StatusForbidden).shows("suspended")
	if held := c.Sign("qa", wire.Allow, "Read.").Now(); held.Decision != nil || len(held.Lapsed) != 1 {
		t.Errorf("the call has the decision %+v, and the lapsed signatures %+v", held.Decision, held.Lapsed)
	}

	admin.post("/people/quality", url.Values{"do": {"reinstate"}, "reason": {"Moved."}}).leadsTo("/people/quality")
	signer.get("/").leadsTo("/signin")
	signer, _ = f.enter(owner)
	signer.get("/people/quality").shows("Active", "admin suspended the account.", "admin reinstated the account.")

	f.Must(f.Identity.Suspend("qa"))
	f.stranger().post("/signin", url.Values{"user": {"qa"}, "password": {gatetest.Password}}).is(http.StatusForbidden).shows("suspended")
}

func TestRevokingOneGrantLeavesTheOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Person("admin", "Administrator", service.Admin)
	s.Must(s.Identity.Grant("reviewer", service.RoleGrant{Role: "qa", Workflow: "deviations"}))
	s.as("admin").post("/people/reviewer", url.Values{"do": {"revoke"}, "reason": {"Moved."}, "held": {"qa"}, "in": {""}}).
		leadsTo("/people/reviewer")
	state, err := s.Store.Service(t.Context())
	s.Must(err)
	if got := service.Describe(state.Accounts["reviewer"].Grants); got != "reviewer, qa in deviations" {
		t.Errorf("the grants are %s", got)
	}
}

func TestWhatASigningLoginMustShowOutlastsAForgottenFlag(t *testing.T) {
	t.Parallel()
	f := newFederation(t)
	c := f.Ask("close", `{}`)
	var signer *client
	signAfterRestart := func(amr ...string) page {
		f = federate(t, f.Stage, f.provider, amr...)
		signer, _ = f.enter(nil)
		return signer.get(f.logIn(signer.post("/sign", signer.get(path(c)).signing(wire.Allow)), claims{"amr": []string{"pwd"}}))
	}
	signAfterRestart().is(http.StatusForbidden).shows("not of the kind that a signature needs")
	signAfterRestart("any").leadsTo(path(c))
	signer.get(signer.freeze("/audits", january())).shows("acr any; amr mfa.", "acr any; amr any.")
}

func TestALoginEndsOnAnotherReplicaThanItBeganOn(t *testing.T) {
	t.Parallel()
	f := newFederation(t)
	c := f.Ask("close", `{}`)
	signer, _ := f.enter(nil)
	leave := func() page { return signer.post("/sign", signer.get(path(c)).signing(wire.Allow)) }
	oldest := leave()
	for range 7 {
		leave()
	}
	back := f.logIn(leave(), nil)
	signer.get(f.logIn(oldest, nil)).is(http.StatusForbidden).shows("already over")

	signer.site = federate(t, f.Stage, f.provider).site
	signer.get(back).leadsTo(path(c))
	if signed := c.Now().Signatures; len(signed) != 1 || signed[0].Reason != "Checked against the batch record." {
		t.Errorf("the signatures are %+v", signed)
	}
}
