package policy_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

func everyKey(t *testing.T) *policy.Policy {
	t.Helper()
	p, err := policy.Load("testdata/every-key.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSessionHasTheBaselineOfEachOfItsWorkflows(t *testing.T) {
	p := everyKey(t)
	same(t, p.Baselines("assay+gone+rollout+unpinned"), []policy.Baseline{
		{Workflow: "assay", Profiles: []agentconfig.Profile{{
			Model: "model-a", Prompt: "sha256:00", Vaults: []string{"vlt_1"},
			Servers:   map[string]string{"lims": "https://lims.example/mcp"},
			Tools:     map[string]string{"bash": "always_ask", "mcp:lims/*": "disabled"},
			Details:   map[string]string{"web_fetch": "only ich.org"},
			ToolLists: agentconfig.ToolLists{"qms": {"get": "sha256:00"}},
			Settings:  map[string]string{"advisor": "model-b"},
			Roster:    map[string]agentconfig.Profile{"helper": {Model: "model-c"}, "idle": {}},
		}}},
		{Workflow: "rollout", Profiles: []agentconfig.Profile{{Model: "model-a"}, {Model: "model-b"}}},
	})
	same(t, p.Baselines(""), nil)
}

func TestPolicyDescribesItself(t *testing.T) {
	p := everyKey(t)
	same(t, p.CustomTools(), []policy.CustomTool{
		{Name: "print_label", Destination: "Label server", RecordType: "label", Credential: "LABEL_TOKEN"},
	})
	same(t, p.Operations(), []policy.Operation{{Name: "label", Tools: []policy.Pattern{
		policy.Pattern(custom("print_label")), policy.Pattern(mcp("lims", "print_*")),
	}}})
	conditional, first := map[string]bool{}, map[string]string{}
	for _, r := range p.Rules() {
		conditional[r.Name], first[r.Name] = r.Conditional, r.Tools[0].String()
	}
	same(t, conditional, map[string]bool{
		"amend": true, "browse": true, "guidance": true, "keys": true, "notes": true, "orders": true, "sign": false,
	})
	same(t, []string{first["amend"], first["keys"], first["browse"]}, []string{"mcp:*/*", "*", "bash"})
}

func TestMissesNameTheNearestAllowRules(t *testing.T) {
	p := rules(t,
		`{name: get, tier: read, tools: ["mcp:lims/get_result"], when: input.n < 3, then: allow, why: W.}`,
		`{name: label, tier: draft, tools: ["custom:print_label"], then: allow, why: W.}`,
		`{name: never, tier: reserved, tools: ["mcp:lims/sign"], then: deny, why: W.}`)
	for tool, want := range map[agentconfig.Tool][]policy.Miss{
		mcp("lims", "get_result"): {{Name: "get", Because: "its condition is false: input.n < 3"}},
		mcp("lims", "list"):       {{Name: "get", Because: `it is about "mcp:lims/get_result", not "mcp:lims/list"`}},
		custom("get_result"):      {{Name: "get", Because: `it is about "mcp:lims/get_result", not "custom:get_result"`}},
		custom("print_labels"):    {{Name: "label", Because: `it is about "custom:print_label", not "custom:print_labels"`}},
		custom("print_label"):     nil,
		builtin("bash"):           nil,
	} {
		same(t, p.Misses(call(tool, `{"n": 5}`)), want)
	}
}

func TestDoubtsAreSentencesAndSaidOnce(t *testing.T) {
	p := rules(t, openRule, `{name: r, tier: read, tools: ["*"], when: earlier.same_denied(), then: deny, why: W.}`)
	const unsure = `The rule "r" cannot tell whether it applies: its condition fails with "the session's earlier calls are not known".`
	c := call(custom("t"), `{"a": 1, "a": 2}`)
	same(t, judge(t, p, c).Doubts, []string{`The input repeats the key "a".`, unsure})
	c.Doubts = []string{"The event has duplicate keys."}
	same(t, judge(t, p, c).Doubts, []string{c.Doubts[0], unsure})
}

func TestOnlyRulesThatAskLookBack(t *testing.T) {
	p := rules(t, openRule,
		`{name: a, tier: read, tools: ["mcp:lims/set_*"], when: '[1].all(n, earlier.count("bash") > n)', then: deny, why: W.}`,
		`{name: b, tier: read, tools: [bash], when: input.earlier == "earlier.count", then: deny, why: W.}`)
	same(t, []bool{p.LooksBack(mcp("lims", "set_x")), p.LooksBack(mcp("lims", "get_x")), p.LooksBack(builtin("bash"))},
		[]bool{true, false, false})
}
