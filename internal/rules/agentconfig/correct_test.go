package agentconfig

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

func TestCorrectedBlockChangesOnlyWhatWasAsked(t *testing.T) {
	a := must(load(t, "a.yaml", `tools:
  - type: mcp_toolset
    mcp_server_name: qms
    default_config: {permission_policy: {type: auto}}
    configs: [{name: search, enabled: true}]
  - {type: custom, name: wipe}
  - {type: custom, name: ship, description: "See https://wiki.example/?key=hunter2", input_schema: {required: [lot], maximum: 1e3}}
`))
	got := must(a.Corrected(map[Tool]Correction{
		{MCP, "qms", Others}: Ask, {MCP, "qms", "release"}: Disable, {Custom, "", "wipe"}: Disable, {Custom, "", "ship"}: Ask,
	}))
	want := Block{Masked: true, Text: `tools:
  - type: mcp_toolset
    mcp_server_name: qms
    default_config:
      permission_policy: {type: always_ask}
    configs:
      - name: search
        enabled: true
        permission_policy: {type: auto}
      - name: release
        enabled: false
  - type: custom
    name: ship
    description: See https://wiki.example/?key=***
    input_schema:
      required: [lot]
      maximum: 1e3
    permission_policy: {type: always_ask}
`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnyTextSurvivesTheCorrectedBlock(t *testing.T) {
	awkward := rapid.SampledFrom([]string{
		"", "no", "null", "~", "<<", "1e3", "007", "a: b", "a #b", "- a", "*", "a ", "a\n", "a,b", "a?", "\u202e", "\U000e0041", `\`,
		"type",
	})
	texts := rapid.OneOf(awkward, rapid.StringMatching(`[a-c :#'",?*@.-]{0,6}`), rapid.String()).Filter(func(s string) bool {
		return secret.MaskServers(s) == s && !strings.Contains(s, "\uFFFD")
	})
	rapid.Check(t, func(t *rapid.T) {
		text := func() string { return texts.Draw(t, "text") }
		raw := must(json.Marshal(map[string]any{"tools": []any{map[string]any{
			"type": "custom", "name": "ship", "description": text(),
			"input_schema": map[string]any{
				text(): []any{text(), []any{text(), 3, true}, map[string]any{text(): nil}, map[string]any{}, []any{}},
			},
		}}}))
		before := must(Parse(raw))
		block := must(before.Corrected(nil))
		d, err := readDocument("a.yaml", []byte(block.Text))
		if err != nil || len(Diff(before.Profile(nil), must(Parse(d.json)).Profile(nil))) > 0 {
			t.Fatalf("%s\nbecame\n%s\nand then %s, %v", raw, block.Text, d.json, err)
		}
	})
}
