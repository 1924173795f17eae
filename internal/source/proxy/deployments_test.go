package proxy_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/simulator"
)

func (a app) deploy(agent *simulator.Agent) answer {
	events := hello[len(`{"events":`) : len(hello)-1]
	return a.post("/v1/deployments", `{"agent":"`+agent.ID+`","environment_id":"env_cloud","name":"daily","initial_events":`+events+`}`)
}

func TestADeploymentNeedsAnAgentThatIsClosed(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a, open := s.app("portal", ""), s.Sim.AddAgent(onDefaults)
	reader := s.Sim.AddAgent(`{"name":"reader","model":"m","tools":[{"type":"agent_toolset_20260401",
		"default_config":{"enabled":false},"configs":[{"name":"read","enabled":true}]}]}`)
	a.deploy(open).refused("bash asks", "holdpoint inspect "+open.ID)
	deployment := "/v1/deployments/" + a.deploy(reader).field("id")
	a.post(deployment, `{"agent":"`+open.ID+`"}`).refused("bash asks")
	a.post(deployment, `{"name":"weekly"}`).ok()
	a.post(deployment+"/run", "").ok()

	s.feed.Must(s.Load(rig.ParsePolicy(t, strings.Replace(plain, "[read, glob", "[glob", 1))))
	a.post(deployment+"/run", "").refused("read asks")
	a.post(deployment+"/pause", "").ok()
	a.post(deployment+"/unpause", "").refused("read asks")
}

func TestADeploymentsSessionsAreItsApplications(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: strings.Replace(labs, "{site: cork}}", "{site: cork}, require: [proxy]}", 1)})
	a, agent := s.app("portal", "cork"), s.Sim.AddAgent(asksAlways)
	id := a.actingFor("planner").deploy(agent).field("id")
	fired, err := s.Sim.FireDeployment(id)
	s.feed.Must(err)
	s.awaitOutcome(s.attempt(fired, "read", "{}").ID, simulator.Ran)
	run := s.app("platform", "").actingFor("operator").post("/v1/deployments/"+id+"/run", "").field("session_id")

	for session, want := range map[string]string{fired.ID: "portal planner cork", run: "platform operator cork"} {
		if got := s.session(session); got.Application+" "+got.StartedBy+" "+got.Workflow != want {
			t.Errorf("the session is %+v, want %s", got, want)
		}
	}
	if raised := s.Exceptions(call.CauseDetour); len(raised) > 0 {
		t.Errorf("the exceptions are %+v", raised)
	}
}

func TestADeploymentIsNotPlacedByMetadataThatItsSessionsMayLack(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: labs})
	body := `{"agent":"` + s.Sim.AddAgent(asksAlways).ID + `","environment_id":"env_cloud","name":"daily","metadata":{"site":"cork"}}`
	s.app("platform", "").post("/v1/deployments", body).refused("none of the policy's workflows")
}

func TestWhoeverWroteADeploymentCannotApproveInItsSessions(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	s.feed.Person("planner", "Planner", "reviewer")
	a := s.app("portal", "")
	id := a.actingFor("planner").deploy(s.Sim.AddAgent(asksAlways)).field("id")
	a.actingFor("editor").post("/v1/deployments/"+id, `{"name":"renamed"}`).ok()
	fired, err := s.Sim.FireDeployment(id)
	s.feed.Must(err)
	for _, session := range []*simulator.Session{fired, s.Sim.Session(a.post("/v1/deployments/"+id+"/run", "").field("session_id"))} {
		if s.approve("planner", s.awaitWaiting(s.attempt(session, "write", "{}").ID)) == nil {
			t.Error("the author of the session's only message approved")
		}
	}
}

func TestASessionIsOfItsDeploymentAsThatWasWhenItBegan(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: strict})
	a := s.app("portal", "")
	id := a.actingFor("planner").deploy(s.Sim.AddAgent(asksAlways)).field("id")
	lift := s.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSessionList, Status: http.StatusInternalServerError})
	time.Sleep(10 * time.Millisecond) // the platform's times are coarser than the log's
	fired, err := s.Sim.FireDeployment(id)
	s.feed.Must(err)
	a.actingFor("editor").post("/v1/deployments/"+id, `{"name":"renamed"}`).ok()
	a.actingFor("editor").post("/v1/deployments/"+id, `{"agent":"`+s.Sim.AddAgent(asksAlways).ID+`"}`).ok()
	lift()
	s.awaitOutcome(s.attempt(fired, "read", "{}").ID, simulator.Ran)
	if by := s.session(fired.ID).StartedBy; by != "planner" {
		t.Errorf("it was started by %q", by)
	}
	s.noExceptions()
}
