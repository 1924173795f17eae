//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/simulator"
)

// The TypeScript and Python SDKs have the same test, in clients. This one sets the environment, so it runs alone.
func TestTheGoSDKRunsOnlyWhatIsAllowedThroughTheProxy(t *testing.T) {
	r := rig.New(t, rig.Options{})
	p := &plant{Rig: r, terminal: terminal{t: t, home: t.TempDir(), env: []string{"HOLDPOINT_DATA=" + r.Options.Store.Dir}}}
	scenario, err := simulator.LoadScenario("../../clients/testdata/scenario.yaml")
	p.must(err)
	_, err = r.Sim.Play(scenario)
	p.must(err)
	token, _ := p.secret("token", "add", "portal", "--role", "application")
	server := startMember(t, r, "--policy", "../../clients/testdata/policy.yaml", "--proxy-listen", "127.0.0.1:0")
	reviewer := p.person(server.url, "qa", service.RoleGrant{Role: "reviewer"})

	t.Setenv("ANTHROPIC_API_KEY", token)
	t.Setenv("ANTHROPIC_BASE_URL", server.url)
	mistaken := application{t: t, client: anthropic.NewClient()}
	if err := mistaken.start(); err == nil || !strings.Contains(err.Error(), "This is Holdpoint's console") {
		t.Errorf("the console's address gave %v", err)
	}

	t.Setenv("ANTHROPIC_BASE_URL", server.proxy)
	app := application{t: t, client: anthropic.NewClient(), ran: make(chan string, 10)}
	p.must(app.start())
	served := make(chan error, 1)
	go func() { served <- app.serve() }()

	session := r.Sim.Session(app.session)
	for _, step := range []struct {
		call     int // in the script
		decision string
	}{{0, "deny"}, {1, "approve"}, {5, "approve"}} {
		rig.Eventually(t, "the agent has made its call", func() bool { return len(session.Calls()) > step.call })
		id := r.Await(session.Calls()[step.call].ID, call.Pending, call.StatePending).ID
		err := app.confirm(id)
		refusal, ok := errors.AsType[*anthropic.Error](err)
		if !ok || refusal.StatusCode != http.StatusForbidden || refusal.Type() != anthropic.ErrorTypePermissionError ||
			!strings.Contains(err.Error(), "Only Holdpoint answers") {
			t.Fatalf("the application's own confirmation gave %v", err)
		}
		if len(app.ran) > 0 {
			t.Fatalf("%s ran before anybody allowed it", <-app.ran)
		}
		reviewer.sign(step.decision, id)
	}
	p.must(<-served)

	if n := len(app.ran); n != 1 || <-app.ran != "ship new" {
		t.Errorf("the tools ran %d times, and only the new lot was to be shipped", n)
	}
	var got []string
	for _, c := range session.Calls() {
		got = append(got, fmt.Sprint(c.Tool, " ", c.Outcome, " ", c.Runs))
	}
	want := []string{
		"bash denied 0", "mcp:qms/update_deviation ran 1", "mcp:qms/release_batch missing 0",
		"custom:release missing 0", "custom:ship denied 0", "custom:ship ran 1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("in truth the calls are %q, not %q", got, want)
	}
}

// application knows nothing of Holdpoint.
type application struct {
	t       *testing.T
	client  anthropic.Client
	session string
	ran     chan string // each run of a tool's function
}

var customTools = []string{"ship", "release"}

// start creates an agent whose tools are on their defaults, and sets a session of it to work.
func (a *application) start() error {
	tools := []anthropic.BetaAgentNewParamsToolUnion{
		{OfAgentToolset20260401: &anthropic.BetaManagedAgentsAgentToolset20260401Params{Type: "agent_toolset_20260401"}},
		{OfMCPToolset: &anthropic.BetaManagedAgentsMCPToolsetParams{Type: "mcp_toolset", MCPServerName: "qms"}},
	}
	for _, name := range customTools {
		tool := anthropic.BetaManagedAgentsCustomToolParams{Type: "custom", Name: name, Description: "Acts on a lot."}
		tool.InputSchema.Required = []string{"lot"}
		tools = append(tools, anthropic.BetaAgentNewParamsToolUnion{OfCustom: &tool})
	}
	agent, err := a.client.Beta.Agents.New(a.t.Context(), anthropic.BetaAgentNewParams{
		Name: "on-defaults", Model: anthropic.BetaManagedAgentsModelConfigParams{ID: "simulated"}, Tools: tools,
		MCPServers: []anthropic.BetaManagedAgentsURLMCPServerParams{{Type: "url", Name: "qms", URL: "https://qms.example/mcp"}},
	})
	if err != nil {
		return err
	}
	session, err := a.client.Beta.Sessions.New(a.t.Context(), anthropic.BetaSessionNewParams{
		Agent: anthropic.BetaSessionNewParamsAgentUnion{OfString: anthropic.String(agent.ID)}, EnvironmentID: simulator.CloudEnvironment,
	})
	if err != nil {
		return err
	}
	a.session = session.ID
	return a.send(anthropic.BetaManagedAgentsEventParamsUnion{OfUserMessage: &anthropic.BetaManagedAgentsUserMessageEventParams{
		Type: "user.message",
		Content: []anthropic.BetaManagedAgentsUserMessageEventParamsContentUnion{
			{OfText: &anthropic.BetaManagedAgentsTextBlockParam{Type: "text", Text: "Go."}},
		},
	}})
}

func (a *application) confirm(id string) error {
	allow := anthropic.BetaManagedAgentsUserToolConfirmationEventParams{Type: "user.tool_confirmation", ToolUseID: id, Result: "allow"}
	return a.send(anthropic.BetaManagedAgentsEventParamsUnion{OfUserToolConfirmation: &allow})
}

func (a *application) send(events ...anthropic.BetaManagedAgentsEventParamsUnion) error {
	_, err := a.client.Beta.Sessions.Events.Send(a.t.Context(), a.session, anthropic.BetaSessionEventSendParams{Events: events})
	return err
}

// serve runs the SDK's tool runner until it has posted a result.
func (a *application) serve() error {
	var tools []anthropic.BetaTool
	for _, name := range customTools {
		run := func(_ context.Context, input map[string]string) (anthropic.BetaToolResultBlockParamContentUnion, error) {
			a.ran <- name + " " + input["lot"]
			return anthropic.BetaToolResultBlockParamContentUnion{OfText: &anthropic.BetaTextBlockParam{Text: "Done."}}, nil
		}
		tools = append(tools, toolrunner.NewBetaTool(name, "Acts on a lot.", anthropic.BetaToolInputSchemaParam{}, run))
	}
	runner := a.client.Beta.Sessions.Events.NewToolRunner(a.t.Context(), a.session, anthropic.SessionToolRunnerOptions{Tools: tools})
	defer runner.Close()
	for runner.Next() {
		if runner.Current().Posted {
			return nil
		}
	}
	return runner.Err()
}
