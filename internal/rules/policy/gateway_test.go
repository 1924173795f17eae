package policy_test

import (
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// onGet is a rule about mcp:qms/get.
func onGet(name, keys string) string {
	return "{name: " + name + `, tools: ["mcp:qms/get"], why: W., ` + keys + "}"
}

func inTwoWorkflows(t *testing.T, rules ...string) *policy.Policy {
	t.Helper()
	return parse(t, withSystem(byMCP+", "+byPath, rules...)+"workflows: [{name: cork, agents: [a]}, {name: basel, agents: [b]}]")
}

func TestOnlyWhatEverySessionMayDoIsAllowedOutright(t *testing.T) {
	const allows, harmless, withKey = "tier: read, then: allow", `{"id": "D-1"}`, `{"id": "` + "\x41KIAQQQQQQQQQQQQQQQQ" + `"}`
	always, noSecrets := onGet("a", allows), onGet("s", "tier: controlled, then: deny, secrets: true")
	for name, test := range map[string]struct {
		rules []string
		input string
	}{
		"ok/one rule":              {[]string{always}, harmless},
		"ok/a pattern":             {[]string{openRule}, harmless},
		"ok/in every workflow":     {[]string{onGet("a", allows+", workflows: [cork, basel]")}, harmless},
		"ok/beside a narrow allow": {[]string{always, onGet("b", allows+`, when: 'input.id == "x"'`)}, harmless},
		"ok/no secret":             {[]string{always, noSecrets}, harmless},
		"fail/no rule":             {nil, harmless},
		"fail/only a secrets rule": {[]string{noSecrets}, harmless},
		"fail/a secret":            {[]string{always, noSecrets}, withKey},
		"fail/a condition":         {[]string{onGet("a", allows+`, when: 'input.id == "D-1"'`)}, harmless},
		"fail/in one workflow":     {[]string{onGet("a", allows+", workflows: [cork]")}, harmless},
		"fail/reviewed somewhere":  {[]string{always, onGet("b", "tier: controlled, then: review, workflows: [cork]")}, harmless},
		"fail/denied sometimes":    {[]string{always, onGet("b", `tier: read, then: deny, when: 'input.id == "x"'`)}, harmless},
		"fail/a lookup":            {[]string{always, onGet("b", allows+", record: {system: qms, id: input.id}")}, harmless},
		"fail/a repeated key":      {[]string{always}, `{"id": 1, "id": 2}`},
	} {
		t.Run(name, func(t *testing.T) {
			p, want := inTwoWorkflows(t, test.rules...), strings.HasPrefix(name, "ok/")
			if got := p.AllowsOutright(mcp("qms", "get"), []byte(test.input)); got != want {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestAToolIsReservedOnlyWhereEveryCallIs(t *testing.T) {
	const reserves = "tier: reserved, then: deny"
	for keys, want := range map[string][3]bool{ // in all, in cork, in basel
		reserves:                               {true, true, true},
		reserves + ", workflows: [cork]":       {false, true, false},
		reserves + `, when: 'input.id == "x"'`: {},
		"tier: controlled, then: deny":         {},
	} {
		p, get := inTwoWorkflows(t, onGet("a", keys)), mcp("qms", "get")
		if got := [3]bool{p.Reserves(get, ""), p.Reserves(get, "cork"), p.Reserves(get, "basel")}; got != want {
			t.Errorf("%s: got %v", keys, got)
		}
	}
}
