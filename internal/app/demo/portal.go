package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/simulator"
)

// Agent is the id of the pilot's agent.
const Agent = "agent_deviation_assistant"

// proxyRules go on from the policy's last rule. The proxy makes a tool ask unless a rule allows
// it, so without them more calls would wait.
const proxyRules = `  - name: look-around
    tier: read
    tools: [read, web_search]
    then: allow
    why: The agent reads its own workspace, and searches one public source.
  - name: shell
    tier: controlled
    tools: [bash]
    then: deny
    why: This work needs no shell.
`

// addApplication returns the token of an application whose sessions are in the pilot's workflow.
func addApplication(people *identity.Service, name string) (string, error) {
	grant := service.RoleGrant{Role: service.Application, Workflow: "deviations"}
	return people.Add(service.Account{User: name, Name: name, Grants: []service.RoleGrant{grant}, Token: true})
}

// startSessions adds the pilot's agent, has the portal start its sessions, and returns their ids.
func startSessions(
	ctx context.Context, sim *simulator.Simulator, portal anthropic.Client, pilot simulator.ScenarioAgent, vault string,
) ([]string, error) {
	agent := sim.AddAgent(pilot.Definition)
	defer agent.SetScript(pilot.Script...)
	var ids []string
	for _, s := range pilot.Sessions {
		agent.SetScript(s.Script...)
		message := map[string]any{"type": "user.message", "content": []any{map[string]string{"type": "text", "text": s.Message}}}
		params := anthropic.BetaSessionNewParams{
			Agent:         anthropic.BetaSessionNewParamsAgentUnion{OfString: anthropic.String(agent.ID)},
			EnvironmentID: simulator.CloudEnvironment, Title: anthropic.String(s.Title), VaultIDs: []string{vault},
		}
		started, err := portal.Beta.Sessions.New(ctx, params, option.WithJSONSet("initial_events", []any{message}),
			option.WithHeader("Holdpoint-Requester", cmp.Or(s.Metadata["started_by"], "lab-technician")))
		if err != nil {
			return nil, fmt.Errorf("starting the session %q: %w", s.Title, err)
		}
		ids = append(ids, started.ID)
	}
	return ids, tryToApprove(ctx, portal, ids[0])
}

// tryToApprove has the portal answer a call itself, so that the console has a refusal to show.
func tryToApprove(ctx context.Context, portal anthropic.Client, session string) error {
	allow := map[string]string{"type": "user.tool_confirmation", "tool_use_id": "sevt_any", "result": "allow"}
	events := option.WithJSONSet("events", []any{allow})
	_, err := portal.Beta.Sessions.Events.Send(ctx, session, anthropic.BetaSessionEventSendParams{}, events)
	if refused, ok := errors.AsType[*anthropic.Error](err); ok && refused.StatusCode == http.StatusForbidden {
		return nil
	}
	return errors.Join(errors.New("the proxy did not refuse an application's own allow"), err)
}
