package policy_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

func withSystem(system string, rules ...string) string {
	return "version: 1\nsystems: [{name: qms, " + system + "}]\nrules: [" + strings.Join(rules, ", ") + "]\n"
}

const (
	byPath   = `lookup: "https://qms.example/records/{id}", version: answer.v`
	lookedUp = `{name: b, tier: draft, tools: ["*"], then: allow, why: W., record: {system: qms, id: input.id}}`
)

func TestAnIDCannotLeadToAnotherResource(t *testing.T) {
	p := parse(t, withSystem(byPath, lookedUp))
	for _, id := range []string{"", " ", ".", "..", ".. ", "a/b", `a\b`, "?x", "a#b", "%2e%2e", "..;", "a\nb"} {
		if address, err := p.System("qms").Lookup.Query(id); err == nil {
			t.Errorf("%q gave %s", id, address)
		}
	}
	if got, _ := p.System("qms").Lookup.Query("D 1&é@x:1"); got.URL != "https://qms.example/records/D%201%26%C3%A9%40x%3A1" {
		t.Errorf("got %s", got)
	}
	byQuery := parse(t, withSystem(`lookup: "https://qms.example/find?id={id}&all=1", version: answer.v`))
	if got, _ := byQuery.System("qms").Lookup.Query("a/b&all=0#"); got.URL != "https://qms.example/find?id=a%2Fb%26all%3D0%23&all=1" {
		t.Errorf("got %s", got)
	}
}

func TestNoOtherRuleSparesACallItsLookup(t *testing.T) {
	p := parse(t, withSystem(byPath, lookedUp, `{name: a, tier: draft, tools: ["*"], then: allow, why: W., record: {id: input.path}}`))
	for input, want := range map[string]verdict.Then{`{"path": "p", "id": "D-1"}`: allow, `{"path": "p"}`: verdict.Review} {
		if v := judge(t, p, callT(input)); v.Then != want || v.Record.Lookup == "" {
			t.Errorf("%s: got %s with %+v", input, v.Then, v.Record)
		}
	}
}

func TestUnsafeSystemsAndRecordsDoNotLoad(t *testing.T) {
	rule := func(record string) string {
		return withSystem(byPath, `{name: r, tier: draft, tools: ["*"], then: allow, why: W., record: {`+record+`}}`)
	}
	at := func(address string) string { return withSystem(`lookup: "` + address + `", version: answer.v`) }
	for source, want := range map[string]string{
		at("http://qms.example/{id}"):                             "must be https",
		at("https://{id}.example/r"):                              "in its path or query",
		at("https://qms.example{id}/r"):                           "in its path or query",
		at("https://qms.example/r"):                               "in its path or query",
		at("https://u:p@qms.example/{id}"):                        "plain URL",
		at("https://qms.example/r#{id}"):                          "plain URL",
		withSystem(byPath + ", token_env: ANTHROPIC_API_KEY"):     "starts with HOLDPOINT_SYSTEM_",
		withSystem(`lookup: "https://qms.example/{id}"`):          "needs version",
		withSystem(byPath + ", values: input.changes"):            "read only answer",
		rule("system: qsm, id: input.id"):                         "unknown system",
		rule("system: qms"):                                       "without an id",
		rule("system: qms, id: input.id, version: result.number"): "can read result",
	} {
		if _, err := policy.Parse("p.yaml", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, want %q", source, err, want)
		}
	}
}

func TestResultsAndAnswersKeepEveryDigitAndHaveOneReading(t *testing.T) {
	p := parse(t, withSystem(byPath,
		`{name: r, tier: draft, tools: ["*"], then: allow, why: W., record: {id: input.id, new_version: result.v, audit_id: `+
			`'result.split("#")[1]'}}`))
	c := callT(`{"id": "D-1"}`)
	for result, want := range map[string][2]string{
		`{"v": 9007199254740993}`: {"9007199254740993"}, `{"v": 1, "v": 2}`: {}, `Saved as #A-7`: {"", "A-7"},
	} {
		if version, audit := p.Effect(judge(t, p, c).Record, c, []byte(result)); [2]string{version, audit} != want {
			t.Errorf("%s gave %q and %q", result, version, audit)
		}
	}
	got := p.System("qms").Lookup.Values([]byte(`{"v": "B", "n": [9007199254740993, null, {"a": true}]}`))
	if diff := cmp.Diff(map[string]string{"v": "B", "n": `[9007199254740993,null,{"a":true}]`}, got); diff != "" {
		t.Error(diff)
	}
}
