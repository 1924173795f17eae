package agentconfig

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

func TestEveryFormOfAnAgentReadsAlike(t *testing.T) {
	want := must(Parse([]byte(clerkJSON))).Profile(nil)
	forms := map[string]string{
		"a.yaml":  "---\n" + clerkYAML + "system: |\n  Keep records.\n  Ask first.\n",
		"a.json":  clerkJSON,
		"a.MD":    "\n--- \n# A comment.\n" + clerkYAML + "---\n\nKeep records.\nAsk first.\n",
		"session": `{"type": "session", "id": "sesn_1", "agent": ` + clerkJSON + `}`,
	}
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string { return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)) }
	}
	for how, save := range map[string]func(string) string{
		"plain": strings.Clone, "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"BOM and CRLF": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
	} {
		for name, content := range forms {
			a, err := load(t, name, save(content))
			if err != nil {
				t.Fatalf("%s in %s: %v", name, how, err)
			}
			if diff := cmp.Diff(want, a.Profile(nil)); diff != "" || enabledTools(a) != clerkTable {
				t.Errorf("%s in %s has the tools %s, and this profile:\n%s", name, how, enabledTools(a), diff)
			}
		}
	}
}

func TestAFaultNeverReadsAsTheDefault(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{
			"{name: search, permission_policy", "{name: search, permision_policy",
			`:15: unknown key "permision_policy" (did you mean "permission_policy"?)`,
		},
		{"type: auto", "type: ask", `:15: unknown permission "ask"`},
		{"{type: auto}", "auto", `:15: permission_policy must read {type: auto}`},
		{"{type: auto}", "{}", `:15: permission_policy is empty`},
		{"release, enabled: false", "release, enabled: no", `:16: enabled must be true or false`},
		{"name: release", "name: search", `:16: the tool "search" is already set on line 15`},
		{"name: release", "name: release_*", `:16: configs takes no wildcards`},
		{"name: release", `name: "release "`, `:16: the name "release " has space around it`},
		{"name: read,", "name: read, permission_policy: null, type: always_ask,", `:11: the type of this entry can only be "read"`},
		{"name: read", "name: Read", `:11: unknown built-in tool "Read" (did you mean "read"?)`},
		{"name: read,", "name: read, allowed_domains: [a.example],", `:11: unknown key "allowed_domains"`},
		{"[b.example, A.example]", "[]", `:10: allowed_domains is empty`},
		{"[b.example, A.example]", "[a.example], blocked_domains: [b.example]", `not both`},
		{"toolset_20260401", "toolset_20260410", `:6: unknown type of tool`},
		{"default_config", "defaults", `:7: unknown key "defaults"`},
		{"    mcp_server_name: qms\n", "", `the key "mcp_server_name" is missing`},
		{"tools:", "tool:", `:5: unknown key "tool" (did you mean "tools"?)`},
		{"tools:", "permission_policy: {type: always_ask}\ntools:", `:5: permission_policy belongs in an item of tools`},
		{"tools:", "multiagent: {type: team}\ntools:", `:5: unknown type of multiagent "team"`},
		{"tools:", "multiagent: {type: coordinator, agents: [" + strings.Repeat("a.md, ", 101) + "]}\ntools:", `reads at most 100`},
		{"model: claude-test", "model: a\nmodel: b", `:3: the key "model" is already set`},
		{"{enabled: false}", "{enabled: false", `not valid YAML`},
		{"Ships a lot.", strings.Repeat("x", yamltree.MaxBytes), `larger than`},
	} {
		_, err := load(t, "a.yaml", strings.Replace(clerkYAML, test.old, test.new, 1))
		if err == nil || errors.Is(err, ErrNotAgent) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("with %.60q: got %v, want %s", test.new, err, test.want)
		}
	}
}

func TestABrokenAgentIsNotMistakenForAnotherFile(t *testing.T) {
	for _, test := range []struct{ name, content, want string }{
		{"a.md", "---\n" + clerkYAML + "\nThe prompt.", "no front matter"},
		{"a.md", "# Clerk\n---\n" + clerkYAML + "---\n", "no front matter"},
		{"a.md", "---\n" + clerkYAML + "system: One.\n---\nTwo.", ":23: the system prompt is both"},
		{"a.md", "---\nname: a\nmodel: b\ntools: Read, Bash\n---\n", ":4: tools must hold a list"},
		{"a.json", clerkJSON[:400], "not valid JSON"},
		{"a.json", clerkJSON + clerkJSON, "more follows"},
		{"a.json", "{\"model\": \"m\",\n\"tools\": [], \"tools\": []}", `:2: this is not valid JSON: the key "tools" is set twice`},
		{"a.json", `{"model": ` + strings.Repeat("[", 5000), "nested too deeply"},
		{"a.json", "[" + clerkJSON + "]", "not under the tools of one agent"},
		{"a.yaml", clerkYAML + "---\n" + clerkYAML, "second YAML document"},
		{"a.yaml", must(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(clerkYAML)), "save the file as UTF-8"},
	} {
		if _, err := load(t, test.name, test.content); err == nil || errors.Is(err, ErrNotAgent) ||
			!strings.Contains(err.Error(), test.want) {
			t.Errorf("%.40q: got %v, want %s", test.content, err, test.want)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add(".yaml", clerkYAML+"multiagent: {type: multiagent_20261001, subagents: {predefined_agents: [./b.md, {type: self}]}}")
	f.Add(".json", clerkJSON)
	f.Add(".md", "---\n"+clerkYAML+"---\nPrompt")
	f.Fuzz(func(t *testing.T, extension, content string) {
		if a, err := Parse([]byte(content)); err == nil && len(Diff(a.Profile(nil), a.Profile(nil))) > 0 {
			t.Error("a profile differs from itself")
		}
		d, err := readDocument("a"+extension, []byte(content))
		if err != nil {
			return
		}
		a, err := Parse(d.json)
		if err != nil {
			t.Fatalf("the file passed its checks, and then: %v", err)
		}
		corrections := map[Tool]Correction{}
		for _, row := range a.Table() {
			corrections[row.Tool] = Ask
		}
		if len(corrections) == 0 {
			return
		}
		block := must(a.Corrected(corrections))
		if d, err = readDocument("a.yaml", []byte(block.Text)); err != nil {
			t.Fatalf("%v, in:\n%s", err, block.Text)
		}
		after := must(Parse(d.json))
		for _, row := range after.Table() {
			if row.Unasked() {
				t.Errorf("%s runs unasked in:\n%s", row.Tool, block.Text)
			}
		}
	})
}
