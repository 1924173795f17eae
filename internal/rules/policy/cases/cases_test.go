package cases_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/policy/cases"
)

func parsePolicy(t testing.TB, src string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse("p.yaml", []byte(src))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const rules = `
version: 1
workflows: [{name: assay, metadata: {site: cork}}]
rules:
  - {name: after, tier: draft, tools: ["mcp:lims/note"], when: 'earlier.succeeded("mcp:lims/get_*")', then: allow, why: W.}
  - {name: again, tier: controlled, tools: ["mcp:lims/note"], when: earlier.same_denied(), then: deny, why: W.}
  - {name: many, tier: controlled, tools: ["mcp:lims/note"], when: 'earlier.count("mcp:*") >= 5',
     then: review, why: W., review: {approvers: [{role: qa}]}}
  - {name: dose, tier: controlled, tools: ["custom:dose"], when: input.mg > 100,
     then: review, why: W., review: {approvers: [{role: qa, count: 2}]}}
  - {name: doses, tier: controlled, tools: ["custom:dose"], then: review, why: W., review: {approvers: [{role: qa}, {role: owner}]}}
  - {name: local, tier: read, tools: [read], workflows: [assay], when: agent.version < 2, then: allow, why: W.}
`

// file names each case by its place, and puts it on its own line from line 2.
func file(each ...string) []byte {
	src := "cases:\n"
	for i, c := range each {
		src += "- {name: " + string(rune('a'+i)) + ", " + c + "}\n"
	}
	return []byte(src)
}

func run(t *testing.T, src []byte, p *policy.Policy) cases.Report {
	t.Helper()
	suite, err := cases.Parse("c.yaml", src, p)
	if err != nil {
		t.Fatal(err)
	}
	return suite.Run()
}

var passing = file(
	`tool: mcp:lims/note, verdict: review, rules: []`,
	`tool: mcp:lims/note, earlier: [{tool: mcp:lims/get_x, outcome: succeeded}], verdict: allow`,
	`tool: mcp:lims/note, earlier: [{tool: mcp:lims/get_x, outcome: failed}, {tool: mcp:other/get_x, outcome: succeeded}], verdict: review`,
	`tool: mcp:lims/note, earlier: [{tool: mcp:lims/get_x, outcome: succeeded, times: 4}, {tool: bash, outcome: pending}], verdict: allow`,
	`tool: mcp:lims/note, earlier: [{tool: mcp:lims/get_x, outcome: succeeded, times: 5}], verdict: review, rules: [many, after]`,
	`tool: mcp:lims/note, input: {a: 1, b: 2}, earlier: [{tool: mcp:lims/note, input: {b: 2, a: 1}, outcome: denied}], verdict: deny`,
	`tool: mcp:lims/note, input: {a: 1}, earlier: [{tool: mcp:lims/note, input: {a: 2}, outcome: denied}], verdict: review`,
	`tool: custom:dose, input: {mg: 250}, verdict: review, approvers: [{role: qa, count: 2}, {role: owner}]`,
	`tool: custom:dose, input: {mg: 5}, verdict: review, rules: [doses]`,
	`tool: read, workflow: assay, verdict: allow`,
	`tool: read, workflow: assay, agent: {version: 2}, verdict: review`,
	`tool: read, workflow: assay, input: '{"a": 1, "a": 2}', verdict: review`,
	`tool: read, session: {metadata: {site: cork}}, verdict: allow`,
	`tool: read, session: {metadata: {site: basel}}, verdict: ungoverned`,
	`tool: read, verdict: review`,
)

func TestCasesDescribeTheCallItsSessionAndItsPast(t *testing.T) {
	if r := run(t, passing, parsePolicy(t, rules)); r.Cases != 15 || len(r.Failures)+len(r.Untested) > 0 {
		t.Errorf("%+v", r)
	}
}

func TestFailureSaysWhatDiffers(t *testing.T) {
	r := run(t, file(
		`tool: mcp:lims/note, verdict: allow, rules: [after]`,
		`tool: custom:dose, input: {mg: "5"}, verdict: review, rules: [doses], approvers: [{role: qa}]`,
	), parsePolicy(t, rules))
	var got []string
	for _, f := range r.Failures {
		got = append(got, f.Faults...)
	}
	if !slices.Equal(got, []string{
		"expected allow, got review", "expected the rules [doses], got [dose, doses]",
		"expected approval by 1 × qa, got 1 × owner and 2 × qa",
	}) || r.Failures[0].Misses[0].Name != "after" || r.Failures[1].Line != 3 {
		t.Errorf("%+v", r.Failures)
	}
	// A rule that could not tell has not been shown to work.
	if !slices.Equal(r.Untested, []string{"after", "again", "dose", "local", "many"}) {
		t.Errorf("untested: %v", r.Untested)
	}
}

func TestFaultFailsTheLoadAndNamesItsLine(t *testing.T) {
	p := parsePolicy(t, rules)
	for fields, want := range map[string]string{
		`tool: read`:                                          `2: the key "verdict" is missing`,
		`tool: read, verdict: alow`:                           `2: unknown verdict "alow" (did you mean "allow"?)`,
		`tool: "mcp:lims/*", verdict: deny`:                   "2: a call is to one tool",
		`tool: get_x, verdict: deny`:                          "2: unknown built-in tool",
		`tool: read, verdict: deny, rule: [dose]`:             `2: unknown key "rule"`,
		`tool: read, verdict: deny, rules: [dos]`:             `2: unknown rule "dos" (did you mean "dose"?)`,
		`tool: read, verdict: deny, workflow: asay`:           `2: unknown workflow "asay"`,
		`tool: bash, verdict: deny, input: ls`:                "2: input must hold keys and values",
		`tool: read, verdict: deny, approvers: [{role: qa}]`:  "2: only a review has approvers",
		`tool: read, verdict: deny, earlier: [{tool: read}]`:  `2: the key "outcome" is missing`,
		`tool: read, verdict: deny, agent: {version: latest}`: "2: version must be a whole number",

		"tool: read, verdict: deny}\n- {name: a, tool: read, verdict: deny": `3: the name "a" is already used on line 2`,
	} {
		if _, err := cases.Parse("c.yaml", file(fields), p); err == nil || !strings.HasPrefix(err.Error(), "c.yaml:"+want) {
			t.Errorf("%s:\n got %v\nwant %s", fields, err, want)
		}
	}
}

func TestExampleInTheManualPasses(t *testing.T) {
	example := func(page string) []byte {
		text, err := os.ReadFile("../../../../docs/reference/" + page)
		if err != nil {
			t.Fatal(err)
		}
		return regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindSubmatch(text)[1]
	}
	if r := run(t, example("policy-testing.md"), parsePolicy(t, string(example("policy.md")))); len(r.Failures) > 0 {
		t.Errorf("%+v", r.Failures)
	}
}

func FuzzParse(f *testing.F) {
	p := parsePolicy(f, rules)
	f.Add(passing)
	located := regexp.MustCompile(`^c\.yaml:[1-9]\d*: \S`)
	f.Fuzz(func(t *testing.T, src []byte) {
		if suite, err := cases.Parse("c.yaml", src, p); err != nil && !located.MatchString(err.Error()) {
			t.Errorf("the error names no line: %v", err)
		} else if err == nil && suite.Run().Cases == 0 {
			t.Error("a file with no case passes")
		}
	})
}
