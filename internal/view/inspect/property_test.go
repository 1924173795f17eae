package inspect_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
	"github.com/holdpoint/holdpoint/simulator"
)

type object = map[string]any

var everyTool = []agentconfig.Tool{
	{Kind: agentconfig.Builtin, Name: "bash"}, {Kind: agentconfig.Builtin, Name: "write"}, {Kind: agentconfig.Builtin, Name: "web_fetch"},
	{Kind: agentconfig.MCP, Server: "qms", Name: "get"}, {Kind: agentconfig.MCP, Server: "qms", Name: "ship"},
	{Kind: agentconfig.MCP, Server: "qms", Name: "unlisted"}, {Kind: agentconfig.Custom, Name: "ship"},
}

// drawAgent draws a definition in which each toolset, entry and field may be left out.
func drawAgent(t *rapid.T) object {
	maybe := func() bool { return rapid.IntRange(0, 2).Draw(t, "present") != 1 }
	permit := func(o object) object {
		if maybe() {
			o["permission_policy"] = object{"type": rapid.SampledFrom([]string{"always_allow", "always_ask", "auto"}).Draw(t, "permission")}
		}
		return o
	}
	setting := func(o object) object {
		if maybe() {
			o["enabled"] = maybe()
		}
		return permit(o)
	}
	toolset := func(o object, names ...string) object {
		if maybe() {
			o["default_config"] = setting(object{})
		}
		var configs []object
		for _, name := range names {
			if maybe() {
				configs = append(configs, setting(object{"name": name}))
			}
		}
		o["configs"] = configs
		return o
	}
	tools := slices.DeleteFunc([]object{
		toolset(object{"type": "agent_toolset_20260401"}, "bash", "write", "web_fetch"),
		toolset(object{"type": "mcp_toolset", "mcp_server_name": "qms"}, "get", "ship"),
		permit(object{"type": "custom", "name": "ship", "description": "Ships: one lot.", "input_schema": object{"type": "object"}}),
	}, func(object) bool { return !maybe() })
	return object{
		"name": "Clerk", "model": "claude-test", "system": "Keep records.", "tools": tools,
		"skills":      []object{{"type": "anthropic", "skill_id": "xlsx"}},
		"mcp_servers": []object{{"type": "url", "name": "qms", "url": "https://user:hunter2@qms.example/mcp?key=hunter2#a"}},
	}
}

func encode(v any) string { return string(must(json.Marshal(v))) }

func TestPastingTheCorrectedBlockLeavesNothingFixable(t *testing.T) {
	dir := t.TempDir()
	drawRule := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"read allow ", "controlled review ", "draft deny ", "reserved deny "}).Draw(t, "verdict") +
			rapid.SampledFrom([]string{"*", "bash", "write", "web_*", "mcp:*", "mcp:qms/ship", "mcp:qms/g*", "mcp:*/unlisted",
				"custom:ship"}).Draw(t, "tool") +
			rapid.SampledFrom([]string{"", " when: has(input.x)"}).Draw(t, "condition")
	})
	rapid.Check(t, func(t *rapid.T) {
		p := parsePolicy(shipping + rules(rapid.SliceOfN(drawRule, 0, 4).Draw(t, "rules")...))
		name := rapid.SampledFrom([]string{"a.json", "a.yaml"}).Draw(t, "file")
		agent := load(dir, name, encode(drawAgent(t)))
		before := must(inspect.Of(p, nil, nil, agent)).Agents[0]
		if strings.Contains(encode(before), "hunter2") {
			t.Fatalf("a credential shows in %s", encode(before))
		}
		if before.Corrected == nil {
			return
		}
		pasted := "name: Clerk\nmodel: claude-test\n" + before.Corrected.Text
		if name == "a.json" {
			pasted = `{"name": "Clerk", "model": "claude-test", ` + before.Corrected.Text + "}"
		}
		corrected := load(dir, name, pasted)
		for _, f := range must(inspect.Of(p, nil, nil, corrected)).Agents[0].Findings {
			if f.Fixable {
				t.Errorf("%s\nis left in\n%s", f.Text, pasted)
			}
		}
		for _, tool := range everyTool {
			row := tool.String()
			if !slices.ContainsFunc(agent.Table(), func(r agentconfig.Row) bool { return r.Tool == tool }) && tool.Kind == agentconfig.MCP {
				row = "mcp:qms/*"
			}
			faulted := slices.ContainsFunc(before.Findings,
				func(f inspect.Finding) bool { return f.Tool == row || f.Tool == tool.String() })
			wasOn, was := agent.Permission(tool)
			if on, now := corrected.Permission(tool); on && !wasOn || !faulted && wasOn && (!on || now != was) {
				t.Errorf("%s changed with no finding in\n%s", tool, pasted)
			}
		}
	})
}

// The simulator resolves defaults with code of its own.
func TestAFileAndItsSessionOnTheSimulatorAgree(t *testing.T) {
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	ctx, dir, client := t.Context(), t.TempDir(), platform.New(sim.ClientOptions()...)
	rapid.Check(t, func(t *rapid.T) {
		helper, lead := drawAgent(t), drawAgent(t)
		helper["name"] = "Helper"
		multiagent := rapid.SampledFrom([]string{
			`{"type": "coordinator", "agents": [REF, {"type": "self"}]}`,
			`{"type": "multiagent_20261001", "workflows": {"predefined_agents": [REF]}}`,
		}).Draw(t, "multiagent")
		withRoster := func(ref string) string {
			return `{"multiagent": ` + strings.Replace(multiagent, "REF", encode(ref), 1) + "," + encode(lead)[1:]
		}
		load(dir, "helper.json", encode(helper))
		file := load(dir, "lead.json", withRoster("./helper.json"))
		saved := sim.AddAgent(withRoster(sim.AddAgent(encode(helper)).ID))
		session := saved.Start(simulator.SessionOptions{})

		loader := agentconfig.Loader{Fetch: func(id string, version int) ([]byte, error) {
			if id != session.ID {
				return client.Agent(ctx, id, version)
			}
			s, err := client.Session(ctx, id)
			return s.Raw, err
		}}
		snippet := must(agentconfig.Baseline(file.Profile(nil)))
		p := parsePolicy("workflows:\n  - name: w\n    baseline:\n      " + strings.ReplaceAll(snippet, "\n", "\n      "))
		for _, id := range []string{saved.ID, session.ID} {
			if diff := cmp.Diff(p.Baselines("w")[0].Profiles[0], must(loader.Load(id)).Profile(nil)); diff != "" {
				t.Errorf("%s differs from the baseline of its file:\n%s", id, diff)
			}
		}

		var calls []simulator.Call
		for _, tool := range everyTool {
			calls = append(calls, simulator.Call{Tool: tool.String(), Input: "{}"})
		}
		for i, id := range session.Attempt(calls...) {
			enabled, permission := file.Permission(everyTool[i])
			if truth := sim.Truth(id).Policy; enabled != (truth != "") || enabled && permission != truth {
				t.Errorf("%s is %v, %s; the simulator has %q", everyTool[i], enabled, permission, truth)
			}
		}
	})
}
