package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// permissions returns what the platform does with each tool in a session, by making a call to it.
func (s *site) permissions(session *simulator.Session, tools ...string) string {
	var found []string
	for _, tool := range tools {
		found = append(found, tool+"="+s.attempt(session, tool, "{}").Policy)
	}
	return strings.Join(found, " ")
}

func TestAnAgentOnItsDefaultsRunsOnlyWhatIsAllowed(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := start(t, rig.Options{Policy: plain, Store: config})
		s.feed.Person("qa", "QA reviewer", "reviewer")
		session := s.app("portal", "").actingFor("analyst@example.com").begin(s.Sim.AddAgent(onDefaults), "")

		s.awaitOutcome(s.attempt(session, "bash", `{"command":"ls"}`).ID, simulator.Ran)
		s.awaitOutcome(s.attempt(session, "web_fetch", `{"url":"https://example.com"}`).ID, simulator.Denied)
		update := s.attempt(session, "mcp:qms/update", "{}")
		s.feed.Must(gatetest.Sign(s.Gate, "qa", gatetest.Deciding(s.awaitWaiting(update.ID), "allow", "Checked.")))
		s.awaitOutcome(update.ID, simulator.Ran)

		got := s.permissions(session, "read", "mcp:qms/search", "custom:chart", "mcp:qms/release", "custom:sign",
			"write", "mcp:qms/other", "custom:ship")
		want := "read=always_allow mcp:qms/search=always_ask custom:chart=always_allow mcp:qms/release= custom:sign= " +
			"write=always_ask mcp:qms/other=always_ask custom:ship=always_ask"
		if got != want {
			t.Errorf("the permissions are\n%s, want\n%s", got, want)
		}
		recorded := s.session(session.ID)
		if recorded.Application != "portal" || recorded.StartedBy != "analyst@example.com" || recorded.StartedByBasis() != call.Asserted {
			t.Errorf("the session is %+v", recorded)
		}
		if sent := s.takeWrites()[0].body; !strings.Contains(sent, `"version":1`) {
			t.Errorf("the version is not pinned: %s", sent)
		}
		if log := s.wholeLog(); !strings.Contains(log, `{"asked":"agent_`) || !strings.Contains(log, "custom:sign is disabled") {
			t.Error("the log lacks what was asked for, or what was changed")
		}
	})
}

func TestAnAgentThatChangesAfterItsCheckRunsAsItWasChecked(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	agent := s.Sim.AddAgent(asksAlways)
	s.Sim.Inject(simulator.RequestFault{Route: simulator.RouteAgents, Times: 1, After: func() {
		s.feed.Must(agent.Update(`{"tools":[{"type":"agent_toolset_20260401"}]}`))
	}})
	if got := s.permissions(s.app("portal", "").begin(agent, ""), "bash"); got != "bash=always_ask" {
		t.Error(got)
	}
}

func TestAnApplicationsOwnOverridesAreClosedToo(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a, agent := s.app("portal", ""), s.Sim.AddAgent(asksAlways)
	create := func(kind, tools string) answer {
		return a.post("/v1/sessions", fmt.Sprintf(`{"environment_id":"env_cloud","agent":{"type":%q,"id":%q,%s}}`, kind, agent.ID, tools))
	}
	const builtin, allow = `{"type":"agent_toolset_20260401"`, `"permission_policy":{"type":"always_allow"}`
	const ask = `"permission_policy":{"type":"always_ask"}`
	session := s.Sim.Session(create("agent_with_overrides", `"tools":[`+builtin+`,"configs":[{"name":"bash",`+allow+`}]}]`).field("id"))
	a.post("/v1/sessions/"+session.ID, `{"agent":{"tools":[`+builtin+`,"default_config":{"permission_policy":{"type":"auto"}}}]}}`).ok()
	if got := s.permissions(session, "bash", "edit"); got != "bash=always_ask edit=always_ask" {
		t.Error(got)
	}

	const schema = `{"Type":null,"b":[1e-7,9007199254740993,"007","null","",true,{}],"a":"\u00e9 <\"\n"}`
	s.takeSent()
	create("agent_with_overrides", `"tools":[{"type":"custom","name":"ship","description":"Ships","input_schema":`+schema+`}]`).ok()
	if sent := s.takeWrites()[0].body; !strings.Contains(sent, strings.Replace(schema, `\u00e9`, "é", 1)+","+ask) {
		t.Errorf("the proxy sent %s", sent)
	}

	create("agent", `"tools":[`+builtin+`}]`).refused(`"tools"`)
	create("agent_from_url", `"tools":[]`).refused("agent_from_url")
	for tools, word := range map[string]string{
		`"Tools":[]`:                "Tools",
		`"multiagent":{}`:           "multiagent",
		`"tools":[],"tools":[]`:     "repeats",
		`"tools":[{"type":"next"}]`: "next",
		`"tools":[` + builtin + `,"default_config":{` + ask + `}},` + builtin + `}]`:                         "twice",
		`"tools":[` + builtin + `,"configs":[{"name":"bash",` + ask + `},{"name":"bash",` + allow + `}]}]`:   "twice",
		`"tools":[` + builtin + `,"configs":[{"name":"read","type":"bash",` + allow + `}]}]`:                 "same",
		`"tools":[` + builtin + `,"configs":[{"name":"Bash",` + allow + `}]}]`:                               "Bash",
		`"tools":[` + builtin + `,"default_config":{` + ask + `,"Permission_Policy":{"type":"auto"}}}]`:      "Permission_Policy",
		`"tools":[` + builtin + `,"default_config":{"permission_policy":{"type":"always_ask","TYPE":"a"}}}]`: "TYPE",
	} {
		create("agent_with_overrides", tools).refused(word)
		a.post("/v1/sessions/"+session.ID, `{"agent":{`+tools+`}}`).refused(word)
	}
	a.create(agent, `,"permissions":"none"`).refused("permissions")
	if sent := s.takeWrites(); len(sent) > 0 {
		t.Errorf("the proxy sent %v", sent)
	}
}

func TestARostersAgentIsBeyondAnyOverride(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a := s.app("portal", "")
	leading := func(roster string) *simulator.Agent {
		return s.Sim.AddAgent(`{"name":"lead","model":"m","tools":[{"type":"agent_toolset_20260401"}],
			"multiagent":{"type":"coordinator","agents":[` + roster + `]}}`)
	}
	open := s.Sim.AddAgent(onDefaults)
	a.create(leading(`"`+open.ID+`"`), "").refused("clerk", open.ID, "bash asks", "mcp:qms/release is disabled")

	session := a.begin(leading(`{"type":"self"},"`+s.Sim.AddAgent(asksAlways).ID+`"`), "")
	a.send(session, hello).ok()
	for _, name := range []string{"lead", "careful"} {
		if id := session.Spawn(name).Attempt(simulator.Call{Tool: "bash"})[0]; s.Sim.Truth(id).Policy != agentconfig.AlwaysAsk {
			t.Errorf("in a thread of %s, bash is %s", name, s.Sim.Truth(id).Policy)
		}
	}
	if len(s.Exceptions(call.CauseDetour)) > 0 {
		t.Error("the session counts as open")
	}
}

func TestATokensWorkflowOutranksMetadata(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: labs + `
  - {name: cork-edits, tier: draft, tools: [edit], workflows: [cork], then: allow, why: Drafts.}
  - {name: cork-lines, tier: read, tools: [bash], workflows: [cork], then: allow, why: Cork's own.,
     when: 'session.application == "cork-portal" && session.started_by == "analyst" && session.started_by_basis == "asserted"'}`})
	agent, cork, anywhere := s.Sim.AddAgent(onDefaults), s.app("cork-portal", "cork"), s.app("platform", "")
	session := cork.actingFor("analyst").begin(agent, `,"metadata":{"site":"basel","started_by":"someone"}`)
	cork.post("/v1/sessions/"+session.ID, `{"metadata":{"site":"basel","more":"1"}}`).ok()
	s.awaitOutcome(s.attempt(session, "bash", `{"command":"make"}`).ID, simulator.Ran)
	if got := s.session(session.ID); got.Workflow != "cork" || s.permissions(session, "edit") != "edit=always_allow" {
		t.Errorf("the session is in %q", got.Workflow)
	}

	anywhere.create(agent, "").refused("none of the policy's workflows")
	s.app("typo", "crok").create(agent, "").refused("no workflow crok")

	moving := anywhere.begin(agent, `,"metadata":{"site":"cork"}`)
	anywhere.post("/v1/sessions/"+moving.ID, `{"metadata":{"site":"basel"}}`).ok()
	if got := s.permissions(moving, "edit"); got != "edit=always_ask" {
		t.Errorf("in a second workflow, which does not allow it, %s", got)
	}
}

func TestAMessageClosesASessionThatIsOpen(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a := s.app("portal", "")
	direct := s.Sim.AddAgent(onDefaults).Start(simulator.SessionOptions{})
	a.send(direct, hello).ok()
	if writes := s.takeWrites(); len(writes) != 2 || writes[1].body != hello {
		t.Errorf("the proxy sent %v", writes)
	}
	rig.Eventually(t, "the turn is over", func() bool { return direct.Status() == "idle" })
	a.send(direct, hello).ok()
	if writes := s.takeWrites(); len(writes) != 1 {
		t.Errorf("for a closed session, the proxy sent %v", writes)
	}

	rig.Eventually(t, "the turn is over", func() bool { return direct.Status() == "idle" })
	s.feed.Must(s.Load(rig.ParsePolicy(t, strings.Replace(plain, "[read, glob", "[glob", 1))))
	a.send(direct, hello).ok()
	if got := s.permissions(direct, "glob", "read", "bash"); got != "glob=always_allow read=always_ask bash=always_ask" {
		t.Errorf("under the stricter policy, %s", got)
	}

	running := s.Sim.AddAgent(onDefaults).Start(simulator.SessionOptions{})
	running.Play(simulator.Sleep(time.Hour))
	rig.Eventually(t, "it runs", func() bool { return running.Status() == "running" })
	a.send(running, hello).refused("bash asks", "idle")
}

func TestASessionThatThePlatformLeavesOpenIsStopped(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	agent := s.Sim.AddAgent(onDefaults)
	s.answerWith(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			r.Body = io.NopCloser(strings.NewReader(`{"agent":"` + agent.ID + `","environment_id":"env_cloud"}`))
		}
		s.Sim.ServeHTTP(w, r)
	})
	session := s.app("portal", "").begin(agent, "")
	if x := s.AwaitException(call.CauseDetour); !strings.Contains(x.Summary, "bash asks") || s.state().StopOf(session.ID, "") == nil {
		t.Errorf("the exception is %+v, and the stops are %v", x, s.state().Stops)
	}
}

const strict = `version: 1
workflows: [{name: all, fallback: true, require: [proxy, requester]}]` + rules

func TestASessionThatGoesAroundARequiredProxyIsStopped(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: strings.Replace(strict, ", require: [proxy, requester]", "", 1)})
	a, agent := s.app("portal", ""), s.Sim.AddAgent(asksAlways)
	earlier := agent.Start(simulator.SessionOptions{})
	s.feed.Must(s.Load(rig.ParsePolicy(t, strict)))
	a.create(agent, `,"metadata":{"started_by":"analyst"}`).refused("Holdpoint-Requester")

	// The watcher lists these sessions before the proxy has learned their ids.
	s.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSession, After: func() {
		lists := len(s.Requests(simulator.RouteSessionList))
		for deadline := time.Now().Add(time.Second); len(s.Requests(simulator.RouteSessionList)) == lists && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(50 * time.Millisecond)
	}, Times: 5})
	var creating sync.WaitGroup
	for range 5 {
		creating.Go(func() { a.actingFor("analyst").create(agent, "") })
	}
	creating.Wait()

	around := agent.Start(simulator.SessionOptions{})
	s.awaitOutcome(s.attempt(around, "read", "{}").ID, simulator.Denied)
	s.awaitOutcome(s.attempt(earlier, "read", "{}").ID, simulator.Ran)
	a.send(around, hello).refused("emergency stop")
	stops, raised := s.state().Stops, s.Exceptions(call.CauseDetour)
	if len(stops) != 1 || stops[0].Session != around.ID || stops[0].By != service.System || len(raised) != 1 {
		t.Errorf("the stops are %+v, and the exceptions %+v", stops, raised)
	}
	if share, err := s.Store.ProxyShare(t.Context(), period.Period{}, "all"); err != nil ||
		share != (store.ProxyShare{Proxied: 5, Sessions: 7}) {
		t.Errorf("the share is %+v: %v", share, err)
	}
}

func TestASlowStartHoldsUpNoOtherSession(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: strict})
	a, made, answer := s.app("portal", ""), make(chan struct{}), make(chan struct{})
	s.answerWith(func(w http.ResponseWriter, r *http.Request) {
		s.Sim.ServeHTTP(w, r)
		if r.Method == http.MethodPost { // the answer is still in w's buffer
			close(made)
			<-answer
		}
	})
	var creating sync.WaitGroup
	creating.Go(func() { a.actingFor("analyst").create(s.Sim.AddAgent(asksAlways), "").ok() })
	<-made
	around := s.Sim.AddAgent(onDefaults).Start(simulator.SessionOptions{})
	rig.Eventually(t, "the other session is stopped", func() bool { return len(s.state().Stops) > 0 })
	close(answer)
	creating.Wait()
	if stops := s.state().Stops; len(stops) != 1 || stops[0].Session != around.ID {
		t.Errorf("the stops are %+v", stops)
	}
}

func TestOnBypassRecordLeavesOnlyTheException(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: strict + "on_bypass: record\n"})
	s.Session()
	s.AwaitException(call.CauseDetour)
	if stops := s.state().Stops; len(stops) > 0 {
		t.Errorf("the stops are %v", stops)
	}
}

func TestAStopRefusesNewWorkInItsScope(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: labs})
	cork, basel, agent := s.app("cork-portal", "cork"), s.app("basel-portal", "basel"), s.Sim.AddAgent(asksAlways)
	session, deployment := cork.begin(agent, ""), "/v1/deployments/"+cork.deploy(agent).field("id")
	s.feed.Stop(service.Stop{Workflow: "cork", By: service.Host, Reason: "A drill."})
	s.takeSent()
	for _, refused := range []answer{
		cork.create(agent, ""), cork.send(session, hello), cork.post("/v1/sessions/"+session.ID, `{"budget":null}`),
		cork.deploy(agent), cork.post(deployment+"/run", ""), cork.post(deployment+"/unpause", ""),
	} {
		refused.refused("emergency stop")
	}
	if sent := s.takeWrites(); len(sent) > 0 {
		t.Errorf("the proxy sent %v", sent)
	}
	cork.send(session, `{"events":[{"type":"user.interrupt"}]}`).ok()
	cork.post(deployment+"/pause", "").ok()
	basel.create(agent, "").ok()
}

func TestHistoryIsCopiedBeforeASessionIsDeleted(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a := s.app("portal", "")
	s.Sim.Inject(simulator.EventFault{Drop: true})
	session := a.begin(s.Sim.AddAgent(onDefaults), "")
	session.Play(simulator.Attempt(simulator.Call{Tool: "read"}))
	s.feed.Must(session.Wait(t.Context()))
	read := session.Calls()[0].ID
	a.do(http.MethodDelete, "/v1/sessions/"+session.ID, "").ok()
	if c := s.Call(read); len(c.Results) != 1 || c.Listed == 0 {
		t.Errorf("the call is %+v", c)
	}
	rig.Eventually(t, "the deletion is known", func() bool { return s.session(session.ID).Deleted() })
	s.noExceptions()

	a.begin(s.Sim.AddAgent(onDefaults), "").Delete()
	s.AwaitException(call.CauseGap)
}

func TestASessionWhoseHistoryCannotBeReadIsNotArchived(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Options{Policy: plain})
	a := s.app("portal", "")
	session := a.begin(s.Sim.AddAgent(onDefaults), "")
	lift := s.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Status: http.StatusInternalServerError})
	s.takeSent()
	a.post("/v1/sessions/"+session.ID+"/archive", "").refusedWith(http.StatusServiceUnavailable, "history")
	if sent := s.takeWrites(); len(sent) > 0 {
		t.Errorf("the proxy sent %v", sent)
	}
	lift()
	rig.Eventually(t, "it is archived", func() bool { return a.post("/v1/sessions/"+session.ID+"/archive", "").status == http.StatusOK })
	rig.Eventually(t, "that is known", func() bool { return s.session(session.ID).Ended() != "" })
}
