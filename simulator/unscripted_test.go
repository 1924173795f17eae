package simulator_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/simulator"
)

// startCreated makes the rig's session one of an agent that a client created.
func (r *rig) startCreated(definition string) {
	_, err := r.createSession(strconv.Quote(r.createAgent(definition)))
	r.ok(err)
}

// tell sends a message, and returns the last thing that the agent has said.
func (r *rig) tell(text string) (said string) {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	r.mustSend(`{"type": "user.message", "content": [{"type": "text", "text": ` + string(quoted) + `}]}`)
	for _, e := range r.history() {
		if e.get("type") == "agent.message" {
			said = e.get("content.0.text").(string)
		}
	}
	return said
}

func (r *rig) postScenario(body string, more ...option.RequestOption) (answer string, err error) {
	var raw []byte
	client := r.sim.Client(more...)
	err = client.Post(r.ctx, "simulator/scenario", strings.NewReader(body), &raw)
	return string(raw), err
}

func (r *rig) attempted() (calls []string) {
	for _, c := range r.session.Calls() {
		calls = append(calls, c.Tool+" "+c.Input+" "+string(c.Outcome))
	}
	return calls
}

func TestAnUnscriptedAgentGivesExamplesThatWork(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.startCreated(`{"name": "packer", "tools": [{"type": "custom", "name": "ship"}]}`)
	help := strings.Split(r.tell("Hello."), "\n")
	equal(t, "the calls", r.attempted(), nil)

	r.tell(help[1])
	r.ok(r.session.Interrupt())
	_, err := r.postScenario(help[3])
	r.ok(err)
	r.tell("Call bash with {}")
	equal(t, "the calls", r.attempted(), []string{"custom:ship {} interrupted", "custom:ship {} open"})
}

func TestAnUnscriptedAgentObeysAMessage(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.startCreated(definition)
	equal(t, "the reply to bad input", r.tell("Call read with {}\nCall bash with {ls}"),
		"I made no call, because of this: bash: input is not JSON.")
	r.tell("Please do this.\ncall read with {\"n\": 1.0}.\r\nAsk the checker to call glob with {}\nCall lookup with {}")
	equal(t, "the calls", r.attempted(), []string{`read {"n": 1.0} ran`, "glob {} ran", "custom:lookup {} open"})
	equal(t, "the second is a subagent's", r.session.Calls()[1].Subagent, true)
}

func TestACallTakesItsTimeUnlessItIsInterrupted(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.startCreated(`{"name": "sleeper", "tools": [{"type": "agent_toolset_20260401"}]}`)
	r.tell(`Call bash with {"command": "sleep 0.001"}`)
	r.ok(r.session.Wait(r.ctx))
	r.tell(`Call bash with {"command": "sleep 3600"}`)
	equal(t, "the status", r.session.Status(), "running")
	r.ok(r.session.Interrupt())
	equal(t, "the status", r.session.Status(), "idle")
	r.outcomes(simulator.Ran, simulator.Interrupted)
}

func TestAScenarioIsPlayedOverHTTP(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.startCreated(definition)
	answer, err := r.postScenario("scripts:\n  clerk: [attempt: [tool: read]]\nagents: [{sessions: [{}]}]")
	r.ok(err)
	equal(t, "it names the session that it started", r.sim.Session(event(answer).get("session_ids.0").(string)) != nil, true)
	r.tell("Go.")
	equal(t, "the calls", r.attempted(), []string{"read {} ran"})
	_, err = r.postScenario(`{"scripts": {"clerk": []}}`, option.WithAPIKey("another"))
	equal(t, "the status with a wrong key", status(err), http.StatusUnauthorized)
}

func TestAWrongScriptIsRefusedWithItsCause(t *testing.T) {
	r := newRig(t, simulator.Options{})
	for body, cause := range map[string]string{
		``:                                     "needs agents or scripts",
		`[{"say": "a"}]`:                       "the scenario: must be an object",
		`{"scripts": {"a": [{"atempt": []}]}}`: "scripts/a/0/atempt: the key \"atempt\" is not one of say, attempt, sleep,",
		`{"scripts": {"a": {"say": "b"}}}`:     "scripts/a: must be a list",
		`{"scripts": {"a": [{"sleep": 2}]}}`:   "scripts/a/0/sleep: time: missing unit",
		`{"scripts": {"a": [{}]}}`:             "step 1: needs exactly one of",
		strings.Repeat(" ", 1<<20+1):           "at most 1 MiB",

		`{"scripts": {"a": [{"attempt": [{"tool": "mcp:qms"}]}]}}`: "write bash, mcp:server/tool or custom:name",
	} {
		_, err := r.postScenario(body)
		if status(err) != http.StatusBadRequest || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.60s: got %v, want %s", body, err, cause)
		}
	}
}

func TestAnArchivedEnvironmentTakesNoSession(t *testing.T) {
	r := newRig(t, simulator.Options{})
	archived, err := r.api.Environments.Archive(r.ctx, simulator.CloudEnvironment, anthropic.BetaEnvironmentArchiveParams{})
	r.ok(err)
	equal(t, "it has a time", event(archived.RawJSON()).get("archived_at") != nil, true)
	_, err = r.createSession(strconv.Quote(r.agent.ID))
	equal(t, "the status", status(err), http.StatusBadRequest)
}

func FuzzAnyMessageGetsACallOrAReply(f *testing.F) {
	for _, seed := range []string{"Hello.", "Call read with {}", "Ask a to call mcp: with {", `call bash with {"command": "sleep -1"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := newRig(t, simulator.Options{})
		r.startCreated(definition)
		said := r.tell("\n" + text)
		equal(t, "it called or replied", said != "" || len(r.session.Calls()) > 0, true)
	})
}
