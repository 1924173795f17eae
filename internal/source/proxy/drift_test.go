package proxy_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/simulator"
)

// pinning returns a policy whose one workflow pins an agent as it is written, with some vaults.
func pinning(t *testing.T, definition string, vaults ...string) string {
	agent, err := agentconfig.Parse([]byte(definition))
	if err != nil {
		t.Fatal(err)
	}
	baseline, err := json.Marshal(agent.Profile(vaults))
	if err != nil {
		t.Fatal(err)
	}
	return "version: 1\nworkflows: [{name: all, fallback: true, baseline: " + string(baseline) + "}]" + rules
}

func TestTheProxysOverridesAreNoDrift(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: pinning(t, onDefaults)})
	a, agent := s.app("portal", ""), s.Sim.AddAgent(onDefaults)
	created, direct := a.begin(agent, ""), agent.Start(simulator.SessionOptions{})
	s.feed.Must(s.Load(rig.ParsePolicy(t, strings.Replace(s.Policy, "[read, glob", "[glob", 1))))
	for _, session := range []*simulator.Session{created, direct} {
		a.send(session, hello).ok()
		s.awaitOutcome(s.attempt(session, "bash", `{"command":"ls"}`).ID, simulator.Ran)
	}
	s.noExceptions()

	another := s.Sim.AddAgent(strings.Replace(onDefaults, `"name": "chart"`, `"name": "plot"`, 1))
	a.begin(another, "")
	if x := s.AwaitException(call.CauseDrift); len(x.Differences) != 2 {
		t.Errorf("the differences are %v", x.Differences)
	}
}

func TestAChangedCredentialInAPinnedVaultIsDrift(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a, agent := s.app("portal", ""), s.Sim.AddAgent(asksAlways)
	vault := a.post("/v1/vaults", `{"display_name":"Quality"}`).field("id")
	credentials := "/v1/vaults/" + vault + "/credentials"
	credential := credentials + "/" +
		a.post(credentials, `{"auth":{"type":"static_bearer","mcp_server_url":"https://qms.example","token":"first-secret"}}`).field("id")
	change := func() { a.post(credential, `{"auth":{"type":"static_bearer","token":"second-secret"}}`).ok() }
	s.feed.Must(s.Load(rig.ParsePolicy(t, pinning(t, asksAlways, vault))))
	withVault := `,"vault_ids":["` + vault + `"]`
	session := a.begin(agent, withVault)

	a.post(credentials+"/vcrd_typo", `{}`).refusedWith(http.StatusNotFound)
	a.post("/v1/vaults/"+vault, `{"display_name":"QA"}`).ok()
	s.awaitOutcome(s.attempt(session, "read", "{}").ID, simulator.Ran)
	s.noExceptions()

	change()
	if raised := s.Exceptions(call.CauseDrift); len(raised) != 1 || raised[0].Differences[0].Now != vault+"@1" {
		t.Fatalf("the exceptions are %+v", raised)
	}
	s.awaitWaiting(s.attempt(a.begin(agent, withVault), "read", "{}").ID)

	s.feed.Must(s.Load(rig.ParsePolicy(t, pinning(t, asksAlways, vault+"@1"))))
	s.awaitOutcome(s.attempt(a.begin(agent, withVault), "read", "{}").ID, simulator.Ran)
	change()
	s.awaitWaiting(s.attempt(a.begin(agent, withVault), "read", "{}").ID)

	s.proxy.Wait()
	if log := s.wholeLog(); strings.Contains(log, "-secret") || !strings.Contains(log, "change a credential") {
		t.Error("the log has a credential, or lacks its change")
	}
	if responses := logged[service.Response](s, service.KindResponse); !slices.ContainsFunc(responses,
		func(r service.Response) bool { return r.ID == vault }) {
		t.Errorf("the responses are %v", responses)
	}
}

func TestAChangeToAVaultCountsIfItsAnswerIsLostWithItsProcess(t *testing.T) {
	t.Parallel()
	var skipped atomic.Int64
	config := storetest.SQLite(t)
	config.Now = func() time.Time { return time.Now().Add(time.Duration(skipped.Load())) }
	s := start(t, rig.Options{Policy: pinning(t, asksAlways, "vlt_1"), Store: config})
	s.app("portal", "")
	request := gate.Request{Policy: s.state().Policy, Vault: "vlt_1"}
	request.Application = "portal"
	_, err := s.Gate.Admit(request)
	s.feed.Must(err)

	skipped.Store(int64(gate.ForwardTime + time.Second))
	s.Sim.AddAgent(asksAlways).Start(simulator.SessionOptions{VaultIDs: []string{"vlt_1"}})
	if x := s.AwaitException(call.CauseDrift); x.Differences[0].Now != "vlt_1@1" {
		t.Errorf("the differences are %v", x.Differences)
	}
}
