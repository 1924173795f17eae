package starter_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/policy/starter"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// listing is a system that says of each of its tools that it only reads.
func listing(names ...string) starter.System {
	s := starter.System{System: policy.System{Name: "qms", MCP: "https://qms.example/mcp"}}
	for _, name := range names {
		tool := mcpwire.Tool{Name: name, Description: name}
		tool.Annotations.ReadOnly = true
		s.Tools = append(s.Tools, tool)
	}
	return s
}

func TestSystemsAreCheckedAsAPolicyWould(t *testing.T) {
	p, err := starter.WithSystems([]string{"qms=https://qms.example/mcp?site=cork,HOLDPOINT_SYSTEM_QMS", "lims=https://lims.example"})
	if err != nil {
		t.Fatal(err)
	}
	if qms := p.System("qms"); qms.MCP != "https://qms.example/mcp?site=cork" || qms.Credential.Env != "HOLDPOINT_SYSTEM_QMS" {
		t.Errorf("the systems are %+v", p.Systems())
	}
	for spelt, want := range map[string]string{
		"https://qms.example/mcp":                       "write NAME=URL",
		"qms=":                                          "write NAME=URL",
		"qms=http://qms.example":                        "must be https",
		"qms=https://qms.example,hunter2":               "what follows the comma must name",
		"a\n-b=https://qms.example":                     "cannot be printed",
		"qms=https://qms.example qms=https://a.example": "given twice",
	} {
		_, err := starter.WithSystems(strings.Split(spelt, " "))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", spelt, err, want)
		}
	}
}

func TestTheLongestListOfASystemFits(t *testing.T) {
	names := make([]string, 2000)
	for i := range names {
		names[i] = fmt.Sprintf("get_a_record_of_the_kind_%d", i)
	}
	const last = `- "mcp:qms/get_a_record_of_the_kind_1999"  # its system says that it only reads`
	if !strings.Contains(string(sound(t, nil, listing(names...)).Source()), last) {
		t.Errorf("the policy lacks %s", last)
	}
}

func FuzzSystemsToolNamesStayText(f *testing.F) {
	for _, name := range []string{
		"get_batch", "release_batch", "", "*", "get_*", "a b", "a/b", "a:b", "#", `a"\`, "null", "<<", "é\u202e\u0085", "größe😀", "{{.}}",
		"\x1b[2J", "\x41KIAQQQQQQQQQQQQQQQQ", strings.Repeat("w", 5000), "x\n  - {name: open, tier: read, tools: ['*'], then: allow}\n#",
	} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		p := sound(t, nil, listing(name, name, "plain"))
		isOdd := func(r rune) bool { return r > unicode.MaxASCII || (r != '\n' && !unicode.IsPrint(r)) }
		if p.Summary() != "7 rules" || strings.ContainsFunc(string(p.Source()), isOdd) {
			t.Errorf("the policy has %s:\n%s", p.Summary(), p.Source())
		}
		tool := agentconfig.Tool{Kind: agentconfig.MCP, Server: "qms", Name: name}
		if p.Judge(policy.Call{Tool: tool, Input: []byte("{}")}).Then == verdict.Allow {
			t.Errorf("%q is allowed", tool)
		}
	})
}
