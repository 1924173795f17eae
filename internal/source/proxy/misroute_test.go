package proxy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/simulator"
)

const (
	gatewayed = plain + "\ngateway: https://gw.example\nsystems: [{name: qms, mcp: https://qms.example/mcp}]"
	atSystem  = "https://qms.example/mcp"
	atGateway = "https://gw.example/mcp/qms"
)

func servers(name, url string) string {
	return fmt.Sprintf(`"mcp_servers":[{"type":"url","name":%q,"url":%q}]`, name, url)
}

func (s *site) agentWith(fields string) *simulator.Agent {
	return s.Sim.AddAgent(`{"name":"clerk","model":"m",` + fields + `}`)
}

func TestNoSessionGoesAroundTheGateway(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: gatewayed})
	a, right := s.app("portal", ""), s.agentWith(servers("qms", atGateway))
	session := a.begin(right, "")
	a.send(session, hello).ok()
	s.takeSent()

	override := func(fields string) answer {
		agent := `{"type":"agent_with_overrides","id":"` + right.ID + `",` + fields + `}`
		return a.post("/v1/sessions", `{"environment_id":"env_cloud","agent":`+agent+`}`)
	}
	for fields, why := range map[string]string{
		servers("qms", atSystem):                    "reaches the system qms directly",
		servers("records", atSystem+"?key=hunter2"): "reaches the system qms directly",
		servers("records", atGateway):               "under another name",
		servers("qms", "https://other.example"):     "leads somewhere else",
	} {
		wrong := s.agentWith(fields)
		for _, refusal := range []answer{
			a.create(wrong, ""), a.deploy(wrong), override(fields),
			a.create(s.agentWith(`"multiagent":{"type":"coordinator","agents":["`+wrong.ID+`"]}`), ""),
			a.post("/v1/sessions/"+session.ID, `{"agent":{`+fields+`}}`),
		} {
			refusal.refused(why, "set its url to "+atGateway)
			if strings.Contains(refusal.body, "hunter2") {
				t.Errorf("the refusal has a credential: %s", refusal.body)
			}
		}
	}
	override(`"mcp_servers":[{"type":"url","name":"qms","url":"` + atGateway + `","URL":"` + atSystem + `"}]`).refused("two ways")
	if sent := s.takeWrites(); len(sent) > 0 {
		t.Errorf("the proxy sent %v", sent)
	}
}

func TestASessionThatReachesASystemDirectlyGetsNoMessageOnceItIsGatewayed(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a := s.app("portal", "")
	session := a.begin(s.agentWith(servers("qms", atSystem)), "")
	s.feed.Must(s.Load(rig.ParsePolicy(t, gatewayed)))
	a.send(session, hello).refused("directly")
	a.post("/v1/sessions/"+session.ID, `{"agent":{`+servers("qms", atGateway)+`}}`).ok()
	a.send(session, hello).ok()
}

func TestObservingOnlyNotesARouteAroundTheGateway(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: gatewayed, Observe: true})
	s.app("portal", "").create(s.agentWith(servers("qms", atSystem)), "").ok()
	if noted := logged[service.Objection](s, service.KindObjection); len(noted) != 1 || !strings.Contains(noted[0].Why, "directly") {
		t.Errorf("the objections are %+v", noted)
	}
}
