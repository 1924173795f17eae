package agentconfig

import (
	"fmt"
	"strings"
	"testing"
)

// changedClerk is the clerk's profile after replacements in its JSON.
func changedClerk(oldNew ...string) Profile {
	return must(Parse([]byte(strings.NewReplacer(oldNew...).Replace(clerkJSON)))).Profile(nil)
}

func TestDiffSeesEachChangeOnce(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{`"version": 4, "name": "Clerk"`, `"version": 5, "name": "Other", "novelty": 1`, ""},
		{`{"name": "search",`, `{"name": "close", "permission_policy": {"type": "always_ask"}}, {"name": "search",`, ""},
		{`"url_sources": null`, `"url_sources": {"user_input": {"type": "all"}}`, ""},
		{`{"type": "read",`, `{"name": "write", "enabled": true}, {`, "The tool write is new: always_allow."},
		{`"read", "enabled": true`, `"read"`, "The tool read is gone; the baseline has always_allow."},
		{`"release", "enabled": false`, `"release"`, "The tool mcp:qms/release is new: always_ask."},
		{
			`{"name": "search",`, `{"name": "a/b", "permission_policy": {"type": "auto"}}, {"name": "search",`,
			"The permission of mcp:qms/a%2Fb is auto; the baseline has always_ask.",
		},
		{
			`"bash", "enabled": true, "permission_policy": {"type": "always_ask"}`,
			`"bash", "enabled": true, "permission_policy": {"type": "auto"}`, "The permission of bash is auto",
		},
		{`qms.example`, `test.example`, "The URL of the MCP server qms is https://test.example/mcp"},
		{`claude-test`, `claude-next`, "The model is claude-next"},
		{`Ask first`, `Never ask`, "The system prompt is"},
		{`"skills": []`, `"skills": [{"skill_id": "xlsx", "version": "3"}]`, "The list of skills is new: xlsx@3."},
		{`, "b.example"`, ``, "The limit on web_fetch is only a.example; the baseline has only a.example, b.example."},
		{
			`"url_sources": null`, `"url_sources": {"user_input": "none"}`,
			"The limit on web_fetch is only a.example, b.example; URLs from user_input: none;",
		},
		{`Ships a lot`, `Ships all lots`, "The definition of custom:ship"},
		{`"maxLength": 12`, `"maxLength": 13`, "The definition of custom:ship"},
		{`"service_account"`, `"aws_role", "role_arn": "arn:x"`, "The setting execution_identity is new: arn:x."},
		{`"tools": [`, `"tools": [{"type": "agent_toolset_2030"}, `, "The definition of unknown tools is new"},
		{
			`"multiagent": null`, `"multiagent": {"type": "coordinator", "agents": [{"type": "agent", "id": "agent_clerk", ` +
				`"version": 4}]}`, "The setting self is new",
		},
		{
			`"multiagent": null`, `"multiagent": {"type": "coordinator", "agents": [` + helper + `]}`,
			`The roster agent "Helper" is new: an agent with custom:note.`,
		},
	} {
		got := Diff(changedClerk(), changedClerk(test.old, test.new))
		if test.want == "" && len(got) > 0 ||
			test.want != "" && (len(got) != 1 || !strings.HasPrefix(got[0].String(), test.want) || got[0].Retest == "") {
			t.Errorf("with %s: got %v, want %q", test.new, got, test.want)
		}
	}
}

const helper = `{"id": "agent_helper", "name": "Helper", "model": "m", "tools": [{"type": "custom", "name": "note"}]}`

func TestDiffLooksIntoTheRoster(t *testing.T) {
	with := func(member string) Profile {
		return changedClerk(`"multiagent": null`,
			`"multiagent": {"type": "multiagent_20261001", "subagents": {"predefined_agents": [`+member+`]}}`)
	}
	got := Diff(with(helper), with(strings.Replace(helper, `"note"`, `"note", "permission_policy": {"type": "auto"}`, 1)))
	want := `[The permission of custom:note in the roster agent "Helper" is auto; the baseline has always_allow.]`
	if fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}

func TestDiffSeesAChangeThatItCannotShow(t *testing.T) {
	got := Diff(changedClerk(`\/mcp`, `/mcp?key=hunter1`), changedClerk(`\/mcp`, `/mcp?key=hunter2`))
	if len(got) != 1 || strings.Contains(fmt.Sprint(got), "hunter") {
		t.Errorf("got %v", got)
	}
}

func TestDiffReadsABaselineWrittenByHand(t *testing.T) {
	written := Profile{Vaults: []string{"b", "a"}, Tools: map[string]string{"bash": Disabled, "mcp:qms/*": Auto, "mcp:qms/get": Auto}}
	if got := Diff(written, Profile{Vaults: []string{"a", "b"}, Tools: map[string]string{"mcp:qms/*": Auto}}); len(got) > 0 {
		t.Errorf("got %v", got)
	}
	if got := Diff(written, Profile{Vaults: []string{"a"},
		Tools: written.Tools}); fmt.Sprint(got) != "[The list of vaults is a; the baseline has a, b.]" {
		t.Errorf("got %v", got)
	}
}

func BenchmarkDiffOfEqualProfiles(b *testing.B) {
	baseline, now := changedClerk(), changedClerk()
	for b.Loop() {
		Diff(baseline, now)
	}
}
