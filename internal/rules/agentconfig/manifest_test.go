package agentconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPromptInPartsHasTheDigestOfItsText(t *testing.T) {
	want := must(load(t, "a.yaml", `{name: a, model: m, system: "One.\n\nTwo."}`)).Profile(nil).Prompt
	for _, system := range []string{
		`{text: "One.\n\nTwo."}`, `{text: One., append: Two.}`, `{file: ../whole.md}`, `{file: '..\first.md', text: Unused., append: Two.}`,
	} {
		dir := folder(t, map[string]string{
			"a/a.yaml": "{name: a, model: m, system: " + system + "}", "whole.md": "\uFEFFOne.\r\n\r\nTwo.\r\n", "first.md": "One.\n",
		})
		a := must(new(Loader).Load(filepath.Join(dir, "a", "a.yaml")))
		if got := a.Profile(nil).Prompt; got != want || a.PromptErr != nil {
			t.Errorf("%s gives %s and %v, want %s", system, got, a.PromptErr, want)
		}
	}
	a := must(load(t, "a.yaml", clerkYAML+"system: {file: gone.md}"))
	if !errors.Is(a.PromptErr, fs.ErrNotExist) || enabledTools(a) != clerkTable {
		t.Errorf("with no prompt file: %v, and the tools %s", a.PromptErr, enabledTools(a))
	}
}

func TestSkillsByPathStandForTheUploadedOnes(t *testing.T) {
	profile := func(skills string) Profile {
		return must(load(t, "a.yaml", "{model: m, skills: ["+skills+"]}")).Profile(nil)
	}
	const sheets = "{type: anthropic, skill_id: xlsx}, "
	file := profile(sheets + `../s/*, {path: t, version: latest}, {from_plugin: ../p}, "https://u:hunter2@code.example/s"`)
	if got := fmt.Sprint(file.Skills); got != "[path:../p path:../s/* path:https://***@code.example/s path:t xlsx]" {
		t.Error(got)
	}
	for live, drifts := range map[string]bool{
		sheets + "skill_1, skill_2": false, "skill_1": true, sheets: true, sheets + "../other": true,
	} {
		approved := profile(live)
		if got := Diff(approved, file.AsUploaded(approved)); (len(got) > 0) != drifts {
			t.Errorf("against %s: %v", live, got)
		}
	}
}

func TestEveryFormOfARosterIsFollowed(t *testing.T) {
	for roster, want := range map[string]string{
		"callable_agents: [{manifest: ./team/a.yaml}, {type: agent, id: agent_clerk, version: 4}]": "A Clerk",
		"callable_agents: []": "",
		"multiagent: {type: coordinator, agents: [{path: team/b.md, version: latest}]}": "B",
		"multiagent: {type: coordinator, agents: [./team/*, ./none/*.md]}":              "A B unread unread",
	} {
		dir := folder(t, map[string]string{
			"lead.yaml": "name: Lead\nmodel: m\n" + roster, "team/a.yaml": "{name: A, model: m}",
			"team/b.md":        "---\n{name: B, model: m}\n---\n",
			"team/broken.yaml": "{name: C, model: m, tool: []}", "team/README.md": "The team.",
		})
		loader := Loader{Fetch: func(string, int) ([]byte, error) { return []byte(clerkJSON), nil }}
		var got []string
		for _, m := range must(loader.Load(filepath.Join(dir, "lead.yaml"))).Roster {
			if m.Agent == nil {
				got = append(got, "unread")
			} else {
				got = append(got, m.Agent.Name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %v, want %s", roster, got, want)
		}
	}
}

func TestIncludedFilesAreReadInPlaceAndSkippedInTheFolder(t *testing.T) {
	found := new(Loader).Folder(folder(t, map[string]string{
		"z.md":          "---\nmodel: m\ntools: [{type: custom, name: own}, ./Tools/a.json]\nmcp_servers: [./mcp/*]\n---\n",
		"Tools/a.json":  `[{"type": "mcp_toolset", "mcp_server_name": "qms"}, {"type": "custom", "name": "ship"}]`,
		"mcp/qms.yml":   "{type: url, name: qms, url: 'https://qms.example'}",
		"mcp/notes.txt": "",
	}))
	if len(found.Agents) != 1 || len(found.Skipped) != 3 || found.Faults != nil {
		t.Fatalf("found %+v", found)
	}
	a := found.Agents[0]
	if got := enabledTools(a); got != "custom:own=always_allow mcp:qms/*=always_ask custom:ship=always_allow" || len(a.Servers()) != 1 {
		t.Errorf("got %s and %v", got, a.Servers())
	}
}

func TestAFaultInAManifestIsPlaced(t *testing.T) {
	for more, want := range map[string]string{
		"tools: [./typo.yaml]":                     `typo.yaml:2: unknown key "title"`,
		"tools: [./gone.json]":                     "a.yaml:3: open ",
		"tools: [./none/*]":                        "a.yaml:3: no YAML or JSON file matches ./none/*",
		"tools: [./ship.yaml,\n  ./ship.yaml]":     `a.yaml:4: the custom tool "ship" is already set on line 3`,
		"tools: [./a.yaml]":                        "needs a type",
		"system: {flie: p.md}":                     `a.yaml:3: unknown key "flie"`,
		"system: {text: [a]}":                      "a.yaml:3: text must hold text",
		"skills: [{path: }]":                       "a.yaml:3: unknown key",
		"callable_agent: [{manifest: b.yaml}]":     `did you mean "callable_agents"`,
		"callable_agents: b.yaml":                  "a.yaml:3: callable_agents must hold a list",
		"callable_agents: [{manifets: b.yaml}]":    `a.yaml:3: unknown key "manifets"`,
		"callable_agents: [b.md]\nmultiagent: {a}": "a.yaml:3: the roster is both",
	} {
		dir := folder(t, map[string]string{
			"a.yaml": "name: a\nmodel: m\n" + more, "typo.yaml": "type: custom\ntitle: a", "ship.yaml": "{type: custom, name: ship}",
		})
		if _, err := new(Loader).Load(filepath.Join(dir, "a.yaml")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", more, err, want)
		}
	}
}

func TestClaudeCodeFilesAreNotAgents(t *testing.T) {
	for front, skipped := range map[string]bool{
		"tools: Read, Grep\nmodel: claude-test":             true,
		"tools:\n  - Bash(git:*)\nmodel: claude-test":       true,
		`tools: ["mcp__qms__get"]` + "\nmodel: claude-test": true,
		"model: sonnet": true,
		"model: inherit\nexample: Context: this: is not YAML":    true,
		"model: claude-test\nallowed-tools: Read":                true,
		"model: claude-test":                                     false,
		"model: claude-test\ntools: [read, bash]":                false,
		"model: claude-test\ntools: [Tools/a.json]":              false,
		"model: sonnet\ntools: [{type: agent_toolset_20260401}]": false,
	} {
		_, err := load(t, "a.md", "---\nname: a\ndescription: Reviews.\n"+front+"\n---\nReview.")
		if errors.Is(err, ErrNotAgent) != skipped {
			t.Errorf("%q: got %v", front, err)
		}
	}
}

func TestAModelIsEnoughWhereThePathSaysAgent(t *testing.T) {
	for name, isAgent := range map[string]bool{"agents/a.md": true, "a/agent.md": true, "docs/a.md": false} {
		if _, err := load(t, name, "---\nmodel: m\n---\nHelp."); (err == nil) != isAgent {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
