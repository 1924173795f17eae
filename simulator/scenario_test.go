package simulator_test

import (
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/simulator"
)

func TestScenarioFilePlays(t *testing.T) {
	r := newRig(t, simulator.Options{})
	scenario, err := simulator.LoadScenario("testdata/scenario.yaml")
	r.ok(err)
	sessions, err := r.sim.Play(scenario)
	r.ok(err)
	r.session = sessions[0]
	r.ok(r.sim.Until(r.ctx, func() bool { return len(r.session.Calls()) == 2 }))
	ask := r.session.Calls()[1]
	equal(t, "input", ask.Input, `{"id":12345678901234567890123}`)
	r.ok(r.session.Confirm(ask.ID, true))
	r.outcomes(simulator.Ran, simulator.Ran, simulator.Open)
	equal(t, "the agent has its given id", r.sim.Agent("agent_clerk") != nil, true)
}

func TestJSONScenarioKeepsInputBytes(t *testing.T) {
	const input = `{"n": 1e400, "n": 2}`
	scenario, err := simulator.ParseScenario([]byte(`{"agents":[{"script":[{"attempt":[{"tool":"bash","input":` + input + `}]}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "input", scenario.Agents[0].Script[0].Attempt[0].Input, input)
}

func TestBrokenScenarioSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		``:                                  "needs agents",
		`scripts: {clerk: [{repeat: 2}]}`:   `script "clerk": step 1: repeat needs steps`,
		`agents: [`:                         "[1:9]",
		`agents: [{script: [{sai: x}]}]`:    `"sai"`,
		`agents: [{script: [{sleep: 5}]}]`:  "missing unit",
		`agents: [{script: [{repeat: 2}]}]`: "agent 1: step 1: repeat needs steps",
		`agents: [{script: [{attempt: [{tool: "mcp:x"}]}]}]`:              "write bash, mcp:server/tool",
		`agents: [{script: [{attempt: [{tool: bash, input: "{"}]}]}]`:     "input is not JSON",
		`agents: [{definition: {tools: [{type: toolset}]}}]`:              "agent 1: tools[0]",
		`agents: [{sessions: [{overrides: {tools: {type: custom}}}]}]`:    "session 1: tools: must be an array",
		`agents: [{sessions: [{mcp_tokens: {"https://a.example": ""}}]}]`: "session 1: mcp_tokens: auth: needs",
	} {
		sim := simulator.New(simulator.Options{})
		scenario, err := simulator.ParseScenario([]byte(text))
		if err == nil {
			_, err = sim.Play(scenario)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
		sim.Close()
	}
}

func TestAScenarioNamesAnUnclosedQuoteAndATab(t *testing.T) {
	for text, want := range map[string]string{
		"agents:\n  - definition:\n      name: \"a\n      model: \"m\"\n": "line 3: a quote",
		"agents:\n\t- definition: {}\n":                                   "line 2: YAML does not take a tab",
	} {
		if _, err := simulator.ParseScenario([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
