package proxy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestMetadataThatComesInStepsClosesWhatItsWorkflowNeeds(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: `version: 1
workflows: [{name: cork, metadata: {site: cork}}, {name: gmp, metadata: {area: gmp, stage: release}}]
rules: [{name: cork-shell, tier: draft, tools: [bash], workflows: [cork], then: allow, why: Drafts.}]`})
	s.Sim.Inject(simulator.EventFault{Drop: true})
	a := s.app("portal", "")
	session := a.begin(s.Sim.AddAgent(onDefaults), `,"metadata":{"site":"cork"}`)
	a.post("/v1/sessions/"+session.ID, `{"metadata":{"area":"gmp"}}`).ok()
	s.app("cork", "cork").post("/v1/sessions/"+session.ID, `{"metadata":{"stage":"release"}}`).refused("cork+gmp", "reaches only cork")
	a.post("/v1/sessions/"+session.ID, `{"metadata":{"stage":"release"}}`).ok()
	if got := s.permissions(session, "bash"); got != "bash=always_ask" {
		t.Error(got)
	}
}

func TestABudgetWakesNoSessionThatIsOpen(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	session := s.Sim.AddAgent(onDefaults).Start(simulator.SessionOptions{})
	s.app("portal", "").post("/v1/sessions/"+session.ID, `{"budget":null}`).ok()
	if got := s.permissions(session, "bash"); got != "bash=always_ask" {
		t.Error(got)
	}
}

func TestAStoredAgentThatCouldBeReadInTwoWaysIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	const asks = `{"type":"agent_toolset_20260401","default_config":{"permission_policy":{"type":"always_ask"}}`
	a := s.app("portal", "")
	for _, tools := range []string{
		asks + `},{"type":"agent_toolset_20260401"}`,
		asks + `,"configs":[{"name":"bash"},{"name":"bash","permission_policy":{"type":"always_allow"}}]}`,
	} {
		agent := s.Sim.AddAgent(`{"name":"twice","model":"m","tools":[` + tools + `]}`)
		a.create(agent, "").refused("twice")
		a.deploy(agent).refused("twice")
		a.send(agent.Start(simulator.SessionOptions{}), hello).refused("twice")
		a.create(s.Sim.AddAgent(`{"name":"lead","model":"m","multiagent":{"type":"coordinator","agents":["`+agent.ID+`"]}}`), "").
			refused("twice")
	}
}

func TestTheLogHasAnOverrideAsItWasWritten(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	const system = `"Open \"https://wiki.example/page?id=7\".\nSee https://wiki.example/x?y=1\nNever release."`
	agent := `{"type":"agent_with_overrides","id":"` + s.Sim.AddAgent(onDefaults).ID + `","system":` + system +
		`,"mcp_servers":[{"type":"url","name":"qms","url":"https://qms.example?key=a-made-up-key"}]}`
	id := s.app("portal", "").post("/v1/sessions", `{"environment_id":"env_cloud","agent":`+agent+`}`).field("id")
	e, err := s.Store.Entry(t.Context(), s.session(id).Overrides[0])
	s.feed.Must(err)
	if body := string(e.Body); !json.Valid(e.Body) || !strings.Contains(body, system) || strings.Contains(body, "made-up") {
		t.Errorf("the log has %s", body)
	}
}
