package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

const (
	byMCP  = `mcp: "https://qms.example/mcp"`
	byTool = byMCP + `, lookup: {tool: get, arguments: {record: id, all: "true"}}, version: answer.v`
	oauth  = `oauth: {token_url: "https://login.example/token", client_id: hp, secret_env: HOLDPOINT_SYSTEM_QMS`
)

func TestASystemsKeysAreRead(t *testing.T) {
	const address, usual, variable = "https://qms.example/mcp", 50 * time.Second, "HOLDPOINT_SYSTEM_QMS"
	client := policy.Credential{Env: variable, TokenURL: "https://login.example/token", ClientID: "hp", Scope: "a b", Resource: "urn:qms"}
	for keys, want := range map[string]policy.System{
		byMCP:                              {MCP: address, Timeout: usual},
		`mcp: "http://127.0.0.1:8430"`:     {MCP: "http://127.0.0.1:8430", Timeout: usual},
		byMCP + ", timeout: 9m":            {MCP: address, Timeout: policy.MaxTimeout},
		byMCP + ", token_env: " + variable: {MCP: address, Timeout: usual, Credential: policy.Credential{Env: variable}},
		byMCP + ", " + oauth + `, scope: a b, resource: "urn:qms"}`: {MCP: address, Timeout: usual, Credential: client},
	} {
		want.Name = "qms"
		if got := parse(t, withSystem(keys)).Gatewayed(); len(got) != 1 || got[0] != want {
			t.Errorf("%s gave %+v", keys, got)
		}
	}
	if p := parse(t, withSystem(byPath)); len(p.Gatewayed()) != 0 || len(p.Systems()) != 1 {
		t.Errorf("a system with no mcp is behind the gateway, or is lost: %+v", p.Systems())
	}
}

func TestALookupByAToolKeepsTheIDInItsArgument(t *testing.T) {
	q, err := parse(t, withSystem(byTool)).System("qms").Lookup.Query(`D/1", "all": false`)
	const want = `{"all":true,"record":"D/1\", \"all\": false"}`
	if err != nil || q.URL != "https://qms.example/mcp" || q.Tool != "get" || string(q.Arguments) != want {
		t.Errorf("got %s %s %s, %v", q.URL, q.Tool, q.Arguments, err)
	}
	numbered := parse(t, withSystem(byMCP+", lookup: {tool: get, arguments: {n: int(id)}}, version: answer.v")).System("qms").Lookup
	if q, err := numbered.Query("17"); err != nil || string(q.Arguments) != `{"n":17}` {
		t.Errorf("got %s, %v", q.Arguments, err)
	}
	for _, id := range []string{"D-17", " "} {
		if q, err := numbered.Query(id); err == nil {
			t.Errorf("%q gave %s", id, q.Arguments)
		}
	}
}

func TestSlipsAboutTheGatewayDoNotLoad(t *testing.T) {
	at := func(address string) string { return withSystem(`mcp: "` + address + `"`) }
	gateway := func(address string) string { return withSystem(byMCP) + `gateway: "` + address + `"` }
	pinning := func(baseline string) string {
		return withSystem(byMCP) + "workflows: [{name: w, fallback: true, baseline: {" + baseline + "}}]"
	}
	const reviewsGet = `{name: r, tier: controlled, tools: ["mcp:qms/get"], then: review, why: W.}`
	for _, test := range [][2]string{
		{at("http://qms.example/mcp"), "must be https"},
		{at("qms.example/mcp"), "plain URL"},
		{at("https://u:p@qms.example/mcp"), "plain URL"},
		{at("https://qms.example/{id}"), "plain URL"},
		{at("https://qms.example/mcp?key=\x41KIAQQQQQQQQQQQQQQQQ"), "holds a secret"},
		{strings.Replace(withSystem(byMCP), "name: qms", "name: q/ms", 1), "needs a name of"},
		{withSystem(byMCP + ", timeout: 10m"), "9m at most"},
		{withSystem(byPath + ", timeout: 1m"), "timeout has no effect"},
		{withSystem("token_env: HOLDPOINT_SYSTEM_QMS"), "token_env has no effect"},
		{withSystem(oauth + "}"), "oauth has no effect"},
		{withSystem(byMCP + ", token_env: HOLDPOINT_DATABASE"), "starts with HOLDPOINT_SYSTEM_"},
		{withSystem(byMCP + ", token_env: HOLDPOINT_SYSTEM_QMS, " + oauth + "}"), "one credential"},
		{withSystem(byMCP + ", " + strings.Replace(oauth, "HOLDPOINT_SYSTEM_QMS", "hunter2", 1) + "}"), "secret_env must name"},
		{withSystem(byMCP + ", " + strings.Replace(oauth, "https:", "http:", 1) + "}"), "token_url URL cannot be used"},
		{withSystem(byMCP + ", " + strings.Replace(oauth, "client_id: hp, ", "", 1) + "}"), "client_id"},
		{withSystem(byMCP + ", version: answer.v"), "version has no effect"},
		{withSystem("lookup: {tool: get, arguments: {record: id}}, version: answer.v"), "needs the system's mcp URL"},
		{withSystem(byMCP + ", lookup: {tool: get}, version: answer.v"), "arguments"},
		{withSystem(byMCP + ", lookup: {tool: get, arguments: {record: input.id}}, version: answer.v"), "record:"},
		{withSystem(byTool, reviewsGet), "must only read"},
		{gateway("http://gw.example"), "must be https"},
		{gateway("https://gw.example/mcp/qms"), "without the /mcp/NAME"},
		{gateway("https://gw.example/mcp/"), "without the /mcp/NAME"},
		{gateway("https://gw.example?a=b"), "no query"},
		{at("https://gw.example/mcp/qms") + "gateway: https://gw.example", "leads to this gateway"},
		{pinning("tool_lists: {qsm: {get: x}}"), `unknown system "qsm"`},
		{pinning("roster: {helper: {tool_lists: {qms: {get: x}}}}"), "no effect under roster"},
	} {
		_, err := policy.Parse("p.yaml", []byte(test[0]))
		if err == nil || !strings.Contains(err.Error(), test[1]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngave %v, want %q", test[0], err, test[1])
		}
	}
}

func TestABaselineCanPinAnEmptyList(t *testing.T) {
	for baseline, want := range map[string]bool{"tool_lists: {qms: {}}": true, "tool_lists: {qms: {get: x}}": true, "model: m": false} {
		p := parse(t, withSystem(byMCP)+"workflows: [{name: w, fallback: true, baseline: {"+baseline+"}}]")
		if p.PinsToolList("qms") != want {
			t.Errorf("%s: want %v", baseline, want)
		}
	}
}
