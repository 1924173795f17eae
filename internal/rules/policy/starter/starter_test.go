package starter_test

import (
	"regexp"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/policy/cases"
	"github.com/holdpoint/holdpoint/internal/rules/policy/starter"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// sound fails unless the files load without a warning, and the cases pass and exercise every rule.
func sound(t *testing.T, agent *agentconfig.Agent, systems ...starter.System) *policy.Policy {
	t.Helper()
	files, err := starter.Files(agent, systems...)
	if err != nil {
		t.Fatal(err)
	}
	p, err := policy.Parse(files[0].Name, files[0].Content)
	if err != nil {
		t.Fatal(err)
	}
	suite, err := cases.Parse(files[1].Name, files[1].Content, p)
	if err != nil {
		t.Fatal(err)
	}
	if r := suite.Run(); len(r.Failures)+len(r.Untested)+len(p.Warnings()) > 0 {
		t.Errorf("%+v, warnings %q", r, p.Warnings())
	}
	return p
}

func TestStarterIsSoundAndSoAreItsCommentedExamples(t *testing.T) {
	src := regexp.MustCompile(`(?m)# (workflows:|systems:| *- \{)`).ReplaceAll(sound(t, nil).Source(), []byte("$1"))
	p, err := policy.Parse("policy.yaml", src)
	if err != nil {
		t.Fatal(err)
	}
	if p.Summary() != "8 rules, 1 workflow" || len(p.Warnings()) > 0 {
		t.Errorf("%s, warnings %q", p.Summary(), p.Warnings())
	}
}

func FuzzAgentsNamesStayText(f *testing.F) {
	for _, name := range []string{
		"get_batch", "release_batch", "*", "a*", "a b", "a/b", "a:b", "#", `a"\`, "null", "007", "é\u202e\u0085\ufffd", "größe😀", "{{.}}",
		"x\n  - {name: open, tier: read, tools: ['*'], then: allow}\n#",
	} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		type object = map[string]any
		raw, _ := json.Marshal(object{"id": name, "name": name, "model": "m", "tools": []object{
			{"type": "custom", "name": name},
			{
				"type": "mcp_toolset", "mcp_server_name": name, "configs": []object{
					{"name": "get", "permission_policy": object{"type": name}},
				},
			},
			{"type": "mcp_toolset", "mcp_server_name": "qms", "configs": []object{{"name": name}}},
		}})
		agent, err := agentconfig.Parse(raw)
		if err != nil {
			t.Skip("not an agent")
		}
		p := sound(t, agent)
		for _, row := range agent.Table() {
			if p.Judge(policy.Call{Tool: row.Tool, Input: []byte("{}")}).Then == verdict.Allow {
				t.Errorf("%q is allowed", row.Tool)
			}
		}
	})
}
