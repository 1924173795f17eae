package inspect_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func load(dir, name, content string) *agentconfig.Agent {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		panic(err)
	}
	return must(new(agentconfig.Loader).Load(path))
}

func parsePolicy(body string) *policy.Policy {
	return must(policy.Parse("policy.yaml", []byte("version: 1\n"+body)))
}

// rule spells a rule from "tier then tool", with any more keys after it.
func rule(n int, short string) string {
	parts := append(strings.SplitN(short, " ", 4), "")
	return fmt.Sprintf("  - {name: r%d, why: Because., tier: %s, then: %s, tools: [%q], %s}\n", n, parts[0], parts[1], parts[2], parts[3])
}

func rules(short ...string) string {
	if len(short) == 0 {
		return "rules: []\n"
	}
	text := "rules:\n"
	for i, s := range short {
		text += rule(i, s)
	}
	return text
}

// found spells each finding as kind:tool, with a ! if the corrected block does not settle it.
func found(r *inspect.Report) string {
	var all []string
	for _, in := range r.Agents {
		for _, f := range in.Findings {
			all = append(all, strings.TrimSuffix(string(f.Kind)+":"+f.Tool, ":")+map[bool]string{false: "!"}[f.Fixable])
		}
	}
	return strings.Join(all, " ")
}

// builtins is the built-in toolset with only the given entries enabled, each as "name permission".
func builtins(entries ...string) string {
	for i, entry := range entries {
		name, permission, _ := strings.Cut(entry, " ")
		entries[i] = fmt.Sprintf("{name: %s, enabled: true, permission_policy: {type: %s}}", name, permission)
	}
	return "{type: agent_toolset_20260401, default_config: {enabled: false}, configs: [" + strings.Join(entries, ", ") + "]}"
}

const (
	qmsAsks   = "{type: mcp_toolset, mcp_server_name: qms}"
	qmsOpen   = "{type: mcp_toolset, mcp_server_name: qms, default_config: {permission_policy: {type: always_allow}}}"
	ship      = "{type: custom, name: ship}"
	shipping  = `operations: [{name: shipping, tools: ["mcp:qms/ship", "custom:ship"]}]` + "\n"
	blind     = "reserved deny read paths: [/blind/**]"
	twoPlaces = "workflows: [{name: cork, metadata: {site: cork}}, {name: basel, metadata: {site: basel}}]\n"
)

func TestFindings(t *testing.T) {
	for name, test := range map[string]struct{ policy, tools, want string }{
		"ok/reviewed tool asks":         {rules("controlled review mcp:qms/update"), qmsAsks, ""},
		"ok/allowed tool runs":          {rules("read allow read"), builtins("read always_allow"), ""},
		"ok/reserved tool is disabled":  {rules("reserved deny bash"), builtins(), ""},
		"ok/forbidden command asks":     {rules("reserved deny bash commands: [rm]"), builtins("bash always_ask"), ""},
		"ok/custom tool is allowed":     {rules("read allow custom:ship"), ship, ""},
		"ok/rule about another server":  {rules("reserved deny mcp:lims/*"), qmsOpen, ""},
		"ok/only one route":             {shipping + rules("read allow custom:ship"), ship, ""},
		"ok/write is as open as bash":   {rules("draft allow write"), builtins("bash always_allow", "write always_ask"), ""},
		"fail/reviewed under auto":      {rules("controlled review bash"), builtins("bash auto"), "runs_unasked:bash"},
		"fail/forbidden command runs":   {rules("reserved deny bash commands: [rm]"), builtins("bash always_allow"), "runs_unasked:bash"},
		"fail/allowed only in part":     {rules("read allow bash commands: [ls]"), builtins("bash always_allow"), "runs_unasked:bash"},
		"fail/named only by the policy": {rules("draft deny mcp:*/purge", "read allow mcp:qms/*"), qmsOpen, "runs_unasked:mcp:qms/purge"},
		"fail/wildcard in the default":  {rules("reserved deny mcp:qms/delete_*"), qmsOpen, "runs_unasked:mcp:qms/*"},
		"fail/reserved tool asks":       {rules("reserved deny mcp:qms/release"), qmsAsks, "reserved_enabled:mcp:qms/release"},
		"fail/reserved server":          {rules("reserved deny mcp:qms/*"), qmsAsks, "reserved_enabled:mcp:qms/*"},
		"fail/reserved in one workflow": {
			twoPlaces + rules("reserved deny bash workflows: [cork]"), builtins("bash auto"), "runs_unasked:bash",
		},
		"fail/custom tool with no rule": {rules(), ship, "ungated_custom_tool:custom:ship"},
		"fail/second route runs":        {shipping + rules("controlled review custom:ship"), qmsOpen, "open_route:mcp:qms/ship"},
		"fail/second route is allowed": {
			shipping + rules("read allow custom:ship"), qmsAsks + "," + ship, "open_route:custom:ship open_route:custom:ship!",
		},
		"fail/bash beside asking edit":  {rules(), builtins("bash auto", "edit always_ask"), "open_route:bash"},
		"fail/bash beside barred write": {rules("reserved deny write"), builtins("bash always_allow"), "open_route:bash"},
		"fail/bash beside draft folder": {rules("draft allow write paths: [/drafts/**]"), builtins("bash always_allow"), "open_route:bash"},
		"fail/bash allowed by rule":     {rules("read allow bash"), builtins("bash always_ask", "write always_ask"), "open_route:bash!"},
		"ok/shell is held to the path":  {rules(blind, "read allow bash read_only: true"), builtins("bash always_ask"), ""},
		"ok/every line waits":           {rules(blind, "read allow bash", "controlled review bash"), builtins("bash always_ask"), ""},
		"fail/bash beside denied path":  {rules(blind), builtins("bash always_allow"), "open_route:bash"},
		"fail/any line reads the path":  {rules(blind, "read allow bash"), builtins("bash always_ask"), "open_route:bash!"},
		"fail/cp can read the path":     {rules(blind, "read allow bash commands: [cp]"), builtins("bash always_ask"), "open_route:bash!"},
		"fail/verb in the default":      {rules("reserved deny mcp:qms/{delete}"), qmsOpen, "runs_unasked:mcp:qms/*"},
		"fail/whole web":                {rules(), builtins("web_search always_ask"), "no_domain_limits:web_search!"},
	} {
		t.Run(name, func(t *testing.T) {
			agent := load(t.TempDir(), "a.yaml", "tools: ["+test.tools+"]")
			if got := found(must(inspect.Of(parsePolicy(test.policy), nil, nil, agent))); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if got := found(must(inspect.Of(policy.None(), nil, nil, agent))); got != "" {
				t.Errorf("with no policy, got %q", got)
			}
		})
	}
}

func TestARosterSharesOneSandbox(t *testing.T) {
	dir := t.TempDir()
	load(dir, "helper.yaml",
		"name: Helper\nmultiagent: {type: coordinator, agents: [lead.yaml]}\ntools: ["+builtins("bash always_allow")+"]")
	lead := load(dir, "lead.yaml", "name: Lead\nmultiagent: {type: coordinator, agents: [helper.yaml, gone.md]}\n"+
		"tools: ["+builtins("write always_ask")+"]")
	r := must(inspect.Of(parsePolicy(rules()), nil, nil, lead, lead.Roster[0].Agent))
	if len(r.Agents) != 2 || found(r) != "unread_roster! open_route:bash" ||
		!strings.Contains(r.Agents[1].Findings[0].Text, "write of Lead") {
		t.Errorf("got %d agents, and %s", len(r.Agents), found(r))
	}
	if r.Agents[0].Corrected != nil || r.Agents[1].Corrected == nil || r.Agents[0].Baseline != "" {
		t.Errorf("only the helper needs correcting, and a roster with a gap has no baseline: %+v", r.Agents[0])
	}
}

func TestDriftIsFoundOnlyWhereTheWorkflowPinsAnother(t *testing.T) {
	const pinned, free = "{name: cork, metadata: {site: cork}, baseline: {model: old, vaults: [vlt_1]}}",
		"{name: basel, metadata: {site: basel}}"
	for _, test := range []struct{ workflows, agent, given, want string }{
		{pinned, "{name: a, model: old}", "", ""},
		{pinned, "{name: a, model: new}", "", "drift!"},
		{pinned, "{name: a, model: old, skills: [./tables]}", "", "drift!"},
		{"{name: cork, agents: [agent_1], baseline: {model: m, skills: [skill_1]}}", "{model: m, skills: [./tables]}", "cork", ""},
		{pinned + "," + free, "{name: a, model: new}", "", ""},
		{pinned + "," + free, "{name: a, model: new}", "cork", "drift!"},
		{pinned, "{metadata: {site: cork}, vault_ids: [vlt_1], agent: {name: a, model: old}}", "", ""},
		{pinned, "{metadata: {site: cork}, agent: {name: a, model: old}}", "", "drift!"},
		{pinned, "{metadata: {site: basel}, agent: {name: a, model: new}}", "", ""},
	} {
		p := parsePolicy("workflows: [" + test.workflows + "]")
		if got := found(must(inspect.Of(p, nil, strings.Fields(test.given), load(t.TempDir(), "a.yaml", test.agent)))); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
