package agentconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

func TestRosterIsFollowedThroughFilesAndIds(t *testing.T) {
	dir := folder(t, map[string]string{
		"lead.yaml": `{name: Lead, model: m, multiagent: {type: coordinator, agents: [
			./team/helper.md, 'team\helper.md', gone.md, {type: self}, {type: advisor, model: big},
			{type: agent, id: agent_clerk, version: 4}, agent_clerk, agent_unknown, {name: Inline, model: m}]}}`,
		"team/helper.md": "---\n{name: Helper, model: m, multiagent: {type: multiagent_20261001, workflows: {predefined_agents: " +
			"[../lead.yaml]}}}\n---\n",
	})
	loader := Loader{Fetch: func(id string, _ int) ([]byte, error) {
		if id != "agent_clerk" {
			return nil, errors.New("get https://user:hunter2@proxy.example/: refused")
		}
		return []byte(clerkJSON), nil
	}}
	lead := must(loader.Load(filepath.Join(dir, "lead.yaml")))
	var got []string
	for _, m := range lead.Roster {
		switch {
		case m.Agent != nil:
			got = append(got, m.Agent.Name)
		case errors.Is(m.Err, fs.ErrNotExist):
			got = append(got, "missing "+m.Ref)
		default:
			got = append(got, m.Err.Error())
		}
	}
	want := "[Helper missing gone.md Clerk read agent_unknown: get https://***@proxy.example/: refused Inline]"
	if fmt.Sprint(got) != want {
		t.Errorf("the roster is %v, want %s", got, want)
	}
	if helper := lead.Roster[0].Agent; helper.Roster[0].Agent != lead || !helper.StartsCopies() || !lead.StartsCopies() {
		t.Errorf("the helper is %+v", helper)
	}
}

func TestOverridesReplaceWholeFields(t *testing.T) {
	dir := folder(t, map[string]string{
		"clerk.yaml": clerkYAML,
		"start.yaml": "{vault_ids: [vlt_1], agent: {type: agent_with_overrides, id: clerk.yaml, tools: [{type: mcp_toolset, " +
			"mcp_server_name: qms}]}}",
		"loop.yaml": "agent: {type: agent_with_overrides, id: loop.yaml}",
	})
	a := must(new(Loader).Load(filepath.Join(dir, "start.yaml")))
	if got := fmt.Sprintln(a.Name, enabledTools(a), a.Vaults(), len(a.Servers())); got != "Clerk mcp:qms/*=always_ask [vlt_1] 1\n" {
		t.Error(got)
	}
	if _, err := new(Loader).Load(filepath.Join(dir, "loop.yaml")); err == nil {
		t.Error("an agent that overrides itself was read")
	}
}

func TestFolderNamesWhatItSkipsAndFailsOnBrokenAgents(t *testing.T) {
	dir := folder(t, map[string]string{
		"deep/clerk.yml": clerkYAML, "broken.yaml": clerkYAML + "  - [", ".git/old.yaml": clerkYAML,
		"README.md": "An agent_toolset_20260401:\n```yaml\n" + clerkYAML + "```\n", "SKILL.md": "---\nname: a\n---\n",
		"policy.yaml": "version: 1\nrules: [{name: a, tools: [bash]}]", "chart.yaml": "{{ if .x }}: [", "empty.json": "", "run.sh": "",
	})
	found := new(Loader).Folder(dir)
	agents, skipped, err := found.Agents, found.Skipped, errors.Join(found.Faults...)
	if len(agents) != 1 || err == nil || !strings.Contains(err.Error(), "broken.yaml:") {
		t.Errorf("got %d agents and %v", len(agents), err)
	}
	for i, reason := range skipped {
		skipped[i], _, _ = strings.Cut(strings.TrimPrefix(reason, dir+string(filepath.Separator)), ":")
	}
	if want := "[.git README.md SKILL.md chart.yaml empty.json policy.yaml run.sh]"; fmt.Sprint(skipped) != want {
		t.Errorf("skipped %v, want %s", skipped, want)
	}
}
