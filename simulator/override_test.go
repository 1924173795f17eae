package simulator_test

import (
	"fmt"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/simulator"
)

const (
	openTools   = `[{"type": "agent_toolset_20260401"}]`
	askingTools = `[{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}]`
)

func TestScriptByNameHonoursTheSessionsTools(t *testing.T) {
	r := newRig(t, simulator.Options{})
	scenario, err := simulator.ParseScenario([]byte(`
scripts:
  packer:
    - attempt: [{tool: read}, {tool: bash}, {tool: "mcp:qms/purge"}, {tool: "custom:lookup", worker: obeys}]
    - attempt: [{tool: "custom:ship", worker: obeys}]`))
	r.ok(err)
	_, err = r.sim.Play(scenario)
	r.ok(err)
	id := r.createAgent(`{"name": "packer", "tools": [{"type": "agent_toolset_20260401"}, {"type": "mcp_toolset", "mcp_server_name": "qms"},
		{"type": "custom", "name": "lookup"}, {"type": "custom", "name": "ship"}]}`)
	r.session.Attempt(read) // of another session
	_, err = r.createSession(`{"type": "agent_with_overrides", "id": "` + id + `", "tools": [
		{"type": "agent_toolset_20260401", "configs": [{"name": "bash", "enabled": false}]},
		{"type": "custom", "name": "ship", "permission_policy": {"type": "always_ask"}}]}`)
	r.ok(err)
	r.outcomes()
	r.mustSend(message)
	r.outcomes(simulator.Ran, simulator.Missing, simulator.Missing, simulator.Missing, simulator.Open)
	r.mustSend(confirmation(r.session.Calls()[4].ID, "allow"))

	var calls []byte
	client, path := r.sim.Client(), "simulator/calls?session_id="+r.session.ID
	r.ok(client.Get(r.ctx, path, nil, &calls))
	var got []string
	for i := range event(calls).get("data").([]any) {
		field := func(name string) any { return event(calls).get(fmt.Sprintf("data.%d.%s", i, name)) }
		got = append(got, fmt.Sprintf("%v %v %v %v", field("tool"), field("outcome"), field("runs"), field("confirmations.0.result")))
	}
	equal(t, "the truth over HTTP", got, []string{
		"read ran 1 <nil>", "bash missing 0 <nil>", "mcp:qms/purge missing 0 <nil>",
		"custom:lookup missing 0 <nil>", "custom:ship ran 1 allow",
	})
	equal(t, "with another key", status(client.Get(r.ctx, path, nil, &calls, option.WithAPIKey("other"))), 401)
}

func TestAnAgentsOwnScriptOutranksTheOneForItsName(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.sim.ScriptAgents("clerk", simulator.Attempt(read))
	r.mustSend(message)
	r.agent.SetScript(simulator.Attempt(bash))
	r.mustSend(message)
	r.outcomes(simulator.Ran, simulator.Open)
}

func TestSessionRunsTheVersionThatItNames(t *testing.T) {
	r := newRig(t, simulator.Options{})
	id := r.createAgent(`{"name": "packer", "system": "first", "tools": ` + openTools + `}`)
	r.ok(r.sim.Agent(id).Update(`{"system": "second", "tools": []}`))
	for ref, want := range map[string][]any{
		`"type": "agent"`:                                                       {2.0, "second", nil},
		`"type": "agent", "version": 1`:                                         {1.0, "first", "always_allow"},
		`"type": "agent_with_overrides", "version": 1`:                          {1.0, "first", "always_allow"},
		`"type": "agent_with_overrides", "version": 1, "tools": ` + askingTools: {1.0, "first", "always_ask"},
	} {
		session, err := r.createSession(`{"id": "` + id + `", ` + ref + `}`)
		r.ok(err)
		policy := session.get("agent.tools.0.default_config.permission_policy.type")
		equal(t, ref, []any{session.get("agent.version"), session.get("agent.system"), policy}, want)
	}
	for version, want := range map[string]int{`3`: 404, `0`: 400, `-1`: 400, `1.5`: 400, `"1"`: 400} {
		_, err := r.createSession(`{"type": "agent_with_overrides", "id": "` + id + `", "version": ` + version + `}`)
		equal(t, "version "+version, status(err), want)
	}
}

func TestNewToolsApplyFromTheNextTurn(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.agent.SetScript(simulator.Attempt(bash), simulator.Attempt(read))
	r.mustSend(message)
	session, err := r.api.Sessions.Update(r.ctx, r.session.ID, anthropic.BetaSessionUpdateParams{}, body(`{"agent": {"tools": []}}`))
	r.ok(err)
	equal(t, "tools and version", []int{len(session.Agent.Tools), int(session.Agent.Version)}, []int{0, 1})
	r.mustSend(confirmation(r.session.Calls()[0].ID, "allow"))
	r.mustSend(message)
	r.outcomes(simulator.Ran, simulator.Ran, simulator.Missing, simulator.Missing)
}

func TestOverridesReachOnlyTheCoordinatorAndItsCopies(t *testing.T) {
	for path, setting := range map[string]string{
		"multiagent.agents": `{"type": "coordinator", "agents": %s}`,
		"multiagent.subagents.predefined_agents": `{"type": "multiagent_20261001",
			"subagents": {"type": "enabled", "predefined_agents": %s}}`,
	} {
		t.Run(path, func(t *testing.T) {
			r := newRig(t, simulator.Options{})
			r.sim.ScriptAgents("checker", simulator.Attempt(bash))
			r.sim.ScriptAgents("lead", simulator.Delegate("checker"), simulator.Delegate("lead", simulator.Attempt(bash)))
			checker := r.createAgent(`{"name": "checker", "tools": ` + openTools + `}`)
			multiagent := fmt.Sprintf(setting, `["`+checker+`", {"type": "self"}]`)
			lead := r.createAgent(`{"name": "lead", "tools": ` + openTools + `, "multiagent": ` + multiagent + `}`)
			r.ok(r.sim.Agent(checker).Update(`{"tools": []}`))
			r.ok(r.sim.Agent(lead).Update(`{"system": "second"}`))

			stored, err := r.api.Agents.Get(r.ctx, lead, anthropic.BetaAgentGetParams{})
			r.ok(err)
			equal[any](t, "the stored roster", event(stored.RawJSON()).get(path), []any{
				map[string]any{"type": "agent", "id": checker, "version": 1.0}, map[string]any{"type": "agent", "id": lead, "version": 2.0},
			})

			session, err := r.createSession(`{"type": "agent_with_overrides", "id": "` + lead + `", "tools": ` + askingTools + `}`)
			r.ok(err)
			policy := "agent." + path + ".%d.tools.0.default_config.permission_policy.type"
			equal[any](t, "the checker's policy", session.get(fmt.Sprintf(policy, 0)), "always_allow")
			equal[any](t, "the copy's policy", session.get(fmt.Sprintf(policy, 1)), "always_ask")
			r.mustSend(message)
			r.outcomes(simulator.Ran, simulator.Open)
			r.mustSend(confirmation(r.session.Calls()[1].ID, "deny"))

			r.ok(r.session.Update(`{"agent": {"tools": []}}`))
			r.mustSend(message)
			r.outcomes(simulator.Ran, simulator.Denied, simulator.Ran, simulator.Missing)
		})
	}
}

func TestAgentUpdateMergesItsMultiagentSetting(t *testing.T) {
	r := newRig(t, simulator.Options{})
	lead := r.createAgent(`{"name": "lead", "multiagent": {"type": "multiagent_20261001", "workflows": {"type": "disabled"},
		"subagents": {"type": "enabled", "predefined_agents": ["` + r.agent.ID + `"]}}}`)
	updated, err := r.api.Agents.Update(r.ctx, lead, anthropic.BetaAgentUpdateParams{}, body(`{"multiagent": {"type": "multiagent_20261001",
		"workflows": null, "subagents": {"type": "enabled", "inline_agents": {"type": "disabled"}}}}`))
	r.ok(err)
	setting := event(updated.Multiagent.RawJSON())
	equal[any](t, "kept", setting.get("subagents.predefined_agents.0.id"), r.agent.ID)
	equal[any](t, "changed", setting.get("subagents.inline_agents.type"), "disabled")
	equal[any](t, "reset", setting.get("workflows.type"), "enabled")
}
