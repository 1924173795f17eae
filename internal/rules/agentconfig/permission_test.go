package agentconfig

import "testing"

func TestSettingSaysWhereToLook(t *testing.T) {
	clerk := must(Parse([]byte(clerkJSON)))
	for got, want := range map[string]string{
		clerk.WherePermissionIsSet(Tool{Kind: Builtin,
			Name: "bash"}): `permission_policy in the configs entry "bash" of agent_toolset_20260401`,
		clerk.WherePermissionIsSet(Tool{MCP, "qms",
			"close"}): `permission_policy in a new configs entry "close" of the mcp_toolset for "qms"`,
		clerk.WherePermissionIsSet(Tool{MCP, "qms", Others}):         `permission_policy in default_config of the mcp_toolset for "qms"`,
		clerk.WherePermissionIsSet(Tool{Kind: Custom, Name: "ship"}): `permission_policy of the custom tool "ship"`,
		(*Agent)(nil).WherePermissionIsSet(Tool{MCP, "qms",
			"close"}): `permission_policy in the configs entry "close" of the mcp_toolset for "qms"`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestParseKeepsTheToolsOfANewerPlatform(t *testing.T) {
	a := must(Parse([]byte(`{"model": 7, "system": [{"text": "a"}], "skills": {}, "multiagent": {"type": "swarm"}, "novelty": 1,
		"tools": [null, {"type": "custom", "name": "ship", "novelty": 1, "permission_policy": {"type": "sometimes"}}]}`)))
	if enabledTools(a) != "custom:ship=sometimes" || !a.Table()[0].Unasked() || a.Roster[0].Err == nil {
		t.Errorf("got %s and the roster %v", enabledTools(a), a.Roster)
	}
}
