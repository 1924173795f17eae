package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestObservingForwardsAllUnchangedAndSaysWhatWouldBe(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: strict, Observe: true})
	a, agent := s.app("portal", ""), s.Sim.AddAgent(onDefaults)
	body := ` { "environment_id": "env_cloud", "agent": "` + agent.ID + `" }`
	session := s.Sim.Session(a.actingFor("analyst").post("/v1/sessions", body).field("id"))
	a.create(agent, "").ok()
	a.get("/v1/tunnels").refusedWith(http.StatusNotFound, "no route")
	asking := a.actingFor("analyst").begin(s.Sim.AddAgent(asksAlways), "")
	ask := s.attempt(asking, "bash", "{}")
	a.send(asking, confirmation(ask.ID)).ok()
	s.awaitOutcome(ask.ID, simulator.Ran)

	if sent := s.takeWrites(); sent[0].body != body || s.permissions(session, "bash") != "bash=always_allow" {
		t.Errorf("the proxy sent %v", sent)
	}
	var got []string
	for _, o := range slices.Backward(logged[service.Objection](s, service.KindObjection)) {
		got = append(got, fmt.Sprintf("%s: %s: %.20s", o.Action, o.Outcome(), o.Why))
	}
	want := []string{
		"start a session: would have been changed: Its tools would be c",
		"start a session: would have been refused: The workflow all req",
		"use a closed route: would have been refused: Holdpoint's proxy do",
		"send events: would have been refused: Only Holdpoint answe",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the objections are %q", got)
	}
	if recorded := s.session(session.ID); recorded.Application != "portal" || len(recorded.Overrides) > 0 || len(s.state().Stops) > 0 {
		t.Errorf("the session is %+v", recorded)
	}
}

func TestObservingStillRecordsWhoseASessionOrADeploymentIs(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: labs, Observe: true})
	a := s.app("portal", "cork")
	session := a.with("Holdpoint-Requester-Token", "expired").begin(s.Sim.AddAgent(onDefaults), "")
	if got := s.session(session.ID); got.Application != "portal" || got.Workflow != "cork" || got.StartedBy != "" {
		t.Errorf("the session is %+v", got)
	}
	a.with("Anthropic-Workspace-Id", "wrkspc_other").post("/v1/vaults", `{"display_name":"x"}`).refused("one workspace")

	deployment := "/v1/deployments/" + a.deploy(s.Sim.AddAgent(onDefaults)).field("id")
	s.feed.Start(labs, false)
	a.post(deployment+"/run", "").refused("bash asks")
	a.post(deployment+"/pause", "").ok()
}

func TestADeletionWithNoCopyIsAGap(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain, Observe: true})
	a := s.app("portal", "")
	session := a.begin(s.Sim.AddAgent(onDefaults), "")
	rig.Eventually(t, "it has been read", func() bool { return s.session(session.ID).Read })
	lift := s.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Status: http.StatusInternalServerError})
	a.do(http.MethodDelete, "/v1/sessions/"+session.ID, "").ok()
	lift()
	rig.Eventually(t, "there is a gap", func() bool { return len(s.Exceptions(call.CauseGap)) > 0 })
}
