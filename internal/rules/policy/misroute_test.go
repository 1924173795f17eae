package policy_test

import (
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

func TestMisroute(t *testing.T) {
	const systems = `version: 1
systems:
  - {name: lims, mcp: "http://127.0.0.1:8430/mcp"}
  - {name: qms, mcp: "https://qms.example/api/mcp"}
  - {name: erp, lookup: "https://erp.example/{id}", version: answer.v}
`
	const direct, renamed, elsewhere, doubt = "qms directly", "qms under another name", "somewhere else", "doubt"
	guessing, knowing := parse(t, systems), parse(t, systems+"gateway: https://gw.example/hp/")
	for _, test := range []struct{ name, url, guessed, known string }{
		{"qms", "https://gw.example/hp/mcp/qms", "", ""},
		{"qms", "https://GW.example:443/hp/mcp/qms", "", ""},
		{"docs", "https://docs.example/mcp", "", ""},
		{"erp", "https://erp.example/mcp", "", ""},
		{"other", "http://127.0.0.1:8431/mcp", "", ""},
		{"qms", "https://qms.example/api/mcp", direct, direct},
		{"other", "https://u:p@QMS.example.:443/api/mcp/?a=b", direct, direct},
		{"other", "https://qms.example//api/x/../%6dcp", direct, direct},
		{"lims", "https://qms.example/api/mcp", direct, direct},
		{"other", "http://localhost:8430/mcp", "lims directly", "lims directly"},
		{"QMS", "https://gw.example/hp/mcp/qms", renamed, renamed},
		{"lims", "https://gw.example/hp/mcp/qms", renamed, renamed},
		{"other", "https://other.example/mcp/qms", renamed, ""},
		{"qms", "https://other.example/mcp/qms", "", elsewhere},
		{"qms", "https://gw.example/hp/mcp/qsm", doubt, elsewhere},
		{"qms", "://", doubt, elsewhere},
	} {
		server := agentconfig.Server{Name: test.name, URL: test.url}
		for i, p := range []*policy.Policy{guessing, knowing} {
			got, want := "", []string{test.guessed, test.known}[i]
			if m := p.Misroute(server); m != nil {
				got = map[bool]string{true: m.Why, false: doubt}[m.Certain]
			}
			if !strings.Contains(got, want) || (got == "") != (want == "") {
				t.Errorf("%s at %s, under policy %d: got %q, want %q", test.name, test.url, i, got, want)
			}
		}
	}
	m := knowing.Misroute(agentconfig.Server{Name: "other", URL: "https://qms.example/api/mcp"})
	if m.Fix != "Name the server qms, and set its url to https://gw.example/hp/mcp/qms." {
		t.Errorf("the fix is %q", m.Fix)
	}
}
