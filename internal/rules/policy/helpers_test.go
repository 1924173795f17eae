package policy_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

const (
	allow  = verdict.Allow
	review = verdict.Review
	deny   = verdict.Deny
)

// openRule allows everything, so that a stricter rule beside it is all that stands in a call's way.
const openRule = `{name: open, tier: read, tools: ["*"], then: allow, why: Open.}`

func parse(t testing.TB, src string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse("p.yaml", []byte(src))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// source puts each rule on its own line, from line 3.
func source(rules ...string) string {
	return "version: 1\nrules:\n  - " + strings.Join(rules, "\n  - ") + "\n"
}

func rules(t testing.TB, each ...string) *policy.Policy {
	t.Helper()
	return parse(t, source(each...))
}

func builtin(name string) agentconfig.Tool {
	return agentconfig.Tool{Kind: agentconfig.Builtin, Name: name}
}

func mcp(server, name string) agentconfig.Tool {
	return agentconfig.Tool{Kind: agentconfig.MCP, Server: server, Name: name}
}

func custom(name string) agentconfig.Tool {
	return agentconfig.Tool{Kind: agentconfig.Custom, Name: name}
}

func call(tool agentconfig.Tool, input string) policy.Call {
	return policy.Call{Tool: tool, Input: []byte(input)}
}

// with calls a built-in tool with pairs of field and text. Text that is not UTF-8 leaves the input malformed.
func with(tool string, pairs ...string) policy.Call {
	input := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		input[pairs[i]] = pairs[i+1]
	}
	raw, _ := json.Marshal(input)
	return policy.Call{Tool: builtin(tool), Input: raw}
}

func bash(line string) policy.Call  { return with("bash", "command", line) }
func write(path string) policy.Call { return with("write", "file_path", path, "content", "x") }
func fetch(url string) policy.Call  { return with("web_fetch", "url", url) }

// judge also checks what must hold of every verdict.
func judge(t testing.TB, p *policy.Policy, c policy.Call) verdict.Verdict {
	t.Helper()
	v := p.Judge(c)
	if _, err := json.Marshal(v); err != nil {
		t.Fatalf("%.200q: the verdict cannot be stored: %v", c.Input, err)
	}
	if v.Why == "" || strings.Contains(v.Why, "could not be judged") ||
		(v.Then == review) != (len(v.Reviews) > 0) || v.Then == allow && len(v.Doubts) > 0 {
		t.Fatalf("%.200q: inconsistent verdict %+v", c.Input, v)
	}
	return v
}

// cases lists texts by the verdict that each should get.
type cases map[verdict.Then][]string

func (cs cases) run(t *testing.T, p *policy.Policy, build func(string) policy.Call) {
	t.Helper()
	for want, texts := range cs {
		for _, text := range texts {
			if v := judge(t, p, build(text)); v.Then != want {
				t.Errorf("%.200q: got %s, want %s (%s)", text, v.Then, want, v.Why)
			}
		}
	}
}
