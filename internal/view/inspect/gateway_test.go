package inspect_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

const (
	gatewayed = `systems: [{name: qms, mcp: "https://qms.example/mcp"}]` + "\n"
	atGateway = "https://gw.example/mcp/qms"
)

func clerk(t *testing.T, server, url, toolset string) *agentconfig.Agent {
	toolset = strings.ReplaceAll(toolset, "qms", server)
	return load(t.TempDir(), "a.yaml", fmt.Sprintf("name: Clerk\nmcp_servers: [{type: url, name: %s, url: %q}]\ntools: [%s]",
		server, url, toolset))
}

func listing(names ...string) inspect.Lists {
	var tools []mcpwire.Tool
	for _, name := range names {
		tools = append(tools, mcpwire.Tool{Name: name, Description: "Does " + name, InputSchema: jsontext.Value(`{"type":"object"}`)})
	}
	return inspect.Lists{"qms": {Tools: tools}}
}

func textOf(r *inspect.Report) string {
	var text strings.Builder
	must(0, r.WriteText(&text))
	return text.String()
}

func has(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("there is no %q in:\n%s", word, text)
		}
	}
}

func TestAToolBehindTheGatewayMustAskOnlyIfItCanNeedAPerson(t *testing.T) {
	const refused = "runs_unasked:mcp:qms/get"
	for name, test := range map[string]struct{ rules, want string }{
		"ok/allowed":              {rules("read allow mcp:qms/get"), ""},
		"ok/denied":               {rules("controlled deny mcp:qms/get"), ""},
		"ok/denied with a secret": {rules("read allow mcp:qms/get", "controlled deny mcp:* secrets: true"), ""},
		"fail/no rule":            {rules(), refused},
		"fail/reviewed":           {rules("read allow mcp:qms/*", "controlled review mcp:qms/get"), refused},
		"fail/allowed in part":    {rules("read allow mcp:qms/get when: input.n == 1"), refused},
		"fail/reserved":           {rules("reserved deny mcp:qms/get"), "reserved_enabled:mcp:qms/get"},
	} {
		t.Run(name, func(t *testing.T) {
			r := must(inspect.Of(parsePolicy(gatewayed+test.rules), listing("get"), nil, clerk(t, "qms", atGateway, qmsOpen)))
			if got := found(r); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			has(t, textOf(r), "gateway decides", "Nothing runs unasked.")
		})
	}
}

func TestToolsThatNoRuleClassifiesAreMarked(t *testing.T) {
	p := parsePolicy(gatewayed + rules("read allow mcp:qms/get_*", "read allow mcp:qms/serch", "controlled deny mcp:* secrets: true"))
	lists := listing("get_batch", "purge", "search")
	lists["qms"].Tools[2].Annotations.ReadOnly = true
	r := must(inspect.Of(p, lists, nil, clerk(t, "qms", atGateway, qmsAsks)))
	var marked []string
	for _, row := range r.Agents[0].Tools {
		if row.Unclassified {
			marked = append(marked, strings.TrimPrefix(row.Tool, "mcp:qms/"))
		}
	}
	want := []string{"purge", "search"}
	if !slices.Equal(marked, want) || !slices.Equal(inspect.Unclassified(p, "qms", lists["qms"].Tools), want) || found(r) != "" {
		t.Errorf("marked %q, and found %q", marked, found(r))
	}
	has(t, textOf(r), "r2 (unclassified)\n", "(unclassified; its system says that it only reads)",
		"unmatched review: mcp:qms/purge, mcp:qms/search.", "does not list them: mcp:qms/serch.")
}

func TestASystemsTextStaysText(t *testing.T) {
	lists := listing("a\n  Finding 9: \x1b[2J\u202e")
	lists["qms"].Tools[0].Description = "\x41KIAQQQQQQQQQQQQQQQQ " + strings.Repeat("é", 5000)
	p := parsePolicy(gatewayed + rules())
	r := must(inspect.Of(p, lists, nil, clerk(t, "qms", atGateway, qmsOpen)))
	if text := textOf(r); strings.ContainsFunc(text, visible.Hidden) || strings.Contains(text, "\n  Finding 9") {
		t.Errorf("the report is %q", text)
	}
	if got := r.Agents[0].Tools[0].Description; strings.Contains(got, "KIAQQQQQQQQQQQQQQQQ") || !strings.HasSuffix(got, "é…") {
		t.Errorf("the description is %q", got)
	}
	corrected := load(t.TempDir(), "a.yaml", "mcp_servers: [{name: qms, url: "+atGateway+"}]\n"+r.Agents[0].Corrected.Text)
	if got := found(must(inspect.Of(p, lists, nil, corrected))); got != "" {
		t.Errorf("the corrected block leaves %q", got)
	}
}

func TestAnAgentThatGoesAroundTheGatewayIsFound(t *testing.T) {
	const known = "gateway: https://gw.example\n"
	for _, test := range []struct{ gateway, server, url, want, words string }{
		{known, "qms", atGateway, "", "Nothing runs unasked."},
		{"", "qms", "https://u:hunter2@qms.example/mcp?key=hunter2", "around_gateway!", "reaches the system qms directly"},
		{"", "records", "https://qms.example/mcp", "around_gateway!", "set its url to https://GATEWAY/mcp/qms"},
		{"", "records", atGateway, "around_gateway!", "under another name"},
		{known, "qms", "https://elsewhere.example/mcp", "around_gateway!", "set its url to " + atGateway},
		{"", "qms", "https://elsewhere.example/mcp", "", "may not lead to the gateway"},
	} {
		p := parsePolicy(gatewayed + test.gateway + rules("read allow mcp:*"))
		agent := clerk(t, test.server, test.url, qmsOpen)
		r := must(inspect.Of(p, listing("get"), nil, agent))
		has(t, textOf(r), test.words)
		if found(r) != test.want || r.Agents[0].Tools[0].Gateway != (test.url == atGateway && test.want == "") {
			t.Errorf("%+v: found %q in %+v", test, found(r), r.Agents[0].Tools)
		}
		if strings.Contains(textOf(r)+encode(r), "hunter2") {
			t.Errorf("a credential shows in %s", encode(r))
		}
		if closure := must(inspect.Close(p, nil, agent)); closure.IsClosed() != (test.want == "") {
			t.Errorf("%+v: the closure is %+v", test, closure)
		}
	}
}

func TestARostersSystemsAndMisroutesCount(t *testing.T) {
	p, dir := parsePolicy(gatewayed+rules()), t.TempDir()
	load(dir, "helper.yaml", `{name: Helper, mcp_servers: [{name: qms, url: "https://qms.example/mcp"}]}`)
	lead := load(dir, "lead.yaml", "name: Lead\nmultiagent: {type: coordinator, agents: [helper.yaml]}")
	misroutes, _ := inspect.Misroutes(p, lead)
	if len(misroutes) != 1 || !strings.Contains(misroutes[0].Text, "of Helper") || len(inspect.Systems(p, lead)) != 1 {
		t.Errorf("got %+v, and the systems %+v", misroutes, inspect.Systems(p, lead))
	}
	if systems := inspect.Systems(p, clerk(t, "docs", "https://docs.example", qmsAsks)); len(systems) > 0 {
		t.Errorf("an agent that names no system has %+v", systems)
	}
}

// pinning is a policy whose baseline is the one that a report gives for the agent and the lists.
func pinning(agent *agentconfig.Agent, lists inspect.Lists) *policy.Policy {
	body := gatewayed + rules("read allow mcp:*")
	baseline := must(inspect.Of(parsePolicy(body), lists, nil, agent)).Agents[0].Baseline
	return parsePolicy(body + "workflows:\n- name: w\n  fallback: true\n  baseline:" + strings.ReplaceAll("\n"+baseline, "\n", "\n    "))
}

func TestAChangeToAPinnedListIsDrift(t *testing.T) {
	agent := clerk(t, "qms", atGateway, qmsAsks)
	changed := func(change func(*mcpwire.Tool)) inspect.Lists {
		lists := listing("get", "put")
		change(&lists["qms"].Tools[0])
		return lists
	}
	const redefined = "The description or schema of mcp:qms/get is sha256:"
	for name, test := range map[string]struct {
		lists inspect.Lists
		want  string
	}{
		"ok/same":          {listing("get", "put"), ""},
		"ok/spacing":       {changed(func(t *mcpwire.Tool) { t.InputSchema = jsontext.Value(`{ "type": "object" }`) }), ""},
		"fail/description": {changed(func(t *mcpwire.Tool) { t.Description += " Then send it on." }), redefined},
		"fail/schema":      {changed(func(t *mcpwire.Tool) { t.InputSchema = jsontext.Value(`{"required":["to"]}`) }), redefined},
		"fail/new tool":    {listing("get", "purge", "put"), "The system's tool mcp:qms/purge is new"},
		"fail/lost tool":   {listing("get"), "The system's tool mcp:qms/put is gone"},
	} {
		t.Run(name, func(t *testing.T) {
			r := must(inspect.Of(pinning(agent, listing("get", "put")), test.lists, nil, agent))
			has(t, textOf(r), test.want)
			if want := map[bool]string{true: "drift!"}[test.want != ""]; found(r) != want {
				t.Errorf("got %q, want %q", found(r), want)
			}
			if got := found(must(inspect.Of(pinning(agent, nil), test.lists, nil, agent))); got != "" {
				t.Errorf("a baseline with no list gives %q", got)
			}
		})
	}
}

func TestAnUnreadListIsAFindingOnlyWhereItIsPinned(t *testing.T) {
	agent, unread := clerk(t, "qms", atGateway, qmsAsks), inspect.Lists{"qms": {Err: errors.New("it is down")}}
	for _, test := range []struct {
		pinned inspect.Lists
		want   string
	}{{nil, ""}, {listing("get"), "unread_tool_list!"}, {listing(), "unread_tool_list!"}} {
		r := must(inspect.Of(pinning(agent, test.pinned), unread, nil, agent))
		has(t, textOf(r), "The tools of the system qms are not known: it is down.")
		if found(r) != test.want {
			t.Errorf("with %v pinned: got %q, want %q", test.pinned, found(r), test.want)
		}
	}
}
