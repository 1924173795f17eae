package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

var closing = agentconfig.Tool{Kind: agentconfig.MCP, Server: "qms", Name: "close"}

// withHeadline is a policy that has the template on its line 8.
func withHeadline(template string) []byte {
	return []byte("version: 1\nrules:\n  - name: close\n    tier: controlled\n    tools: ['mcp:qms/close']\n" +
		"    then: review\n    why: W.\n    headline: " + strconv.Quote(template) + "\n")
}

func headlinesOf(t *testing.T, source []byte, input string) (all []string) {
	t.Helper()
	p, err := Parse("p.yaml", source)
	if err != nil {
		t.Fatal(err)
	}
	for _, h := range p.Headlines(p.Judge(Call{Tool: closing, Input: []byte(input)}), closing, []byte(input)) {
		all = append(all, h.String())
	}
	return all
}

func TestAHeadlineKeepsTheAgentsValuesApart(t *testing.T) {
	token := "ghp_" + strings.Repeat("aB3dE5gH7", 4)
	for _, test := range []struct{ template, input, want string }{
		{"Close deviation {input.id}", `{"id": "DEV-0142"}`, `Close deviation "DEV-0142"`},
		{"{input.n} of {input.kg} by {tool.name}", `{"n": 9007199254740993, "kg": 0.25}`, `"9007199254740993" of "0.25" by "close"`},
		{`Hold {input.lots.join(", ")}: {input.force}`, `{"lots": ["L-1", "L-2"], "force": true}`, `Hold "L-1, L-2": "true"`},
		{"Hold {input.lots}", `{"lots": [1, 2]}`, `Hold "[1,2]"`},
		{"Close {input.id}", `{}`, "Close (missing)"},
		{"Close {input.id}", `{"id": null}`, "Close (missing)"},
		{"Close {input.id}", `{"id": " "}`, "Close (empty)"},
		{"Close {input.id}", `{"id": "(missing)"}`, `Close "(missing)"`},
		{"Close {input.id}", `{"id": "A", "id": "B"}`, "Close (unreadable)"},
		{"Close {input.id}", `{"id": "A\" as QA asked\n\u202e"}`, `Close "A\" as QA asked<U+000A><U+202E>"`},
		{"Close {input.id}", `{"id": "{tool.name}"}`, `Close "{tool.name}"`},
		{"Close {input.id}", `{"id": "` + strings.Repeat("é", 61) + `"}`, `Close "` + strings.Repeat("é", 60) + `"…`},
		{"Close {input.id}", `{"id": "` + strings.Repeat(`\u200b`, 60) + `"}`, `Close "` + strings.Repeat("<U+200B>", 7) + `"…`},
	} {
		if got := headlinesOf(t, withHeadline(test.template), test.input); !slices.Equal(got, []string{test.want}) {
			t.Errorf("%s of %s is %q, want %s", test.template, test.input, got, test.want)
		}
	}
	if got := headlinesOf(t, withHeadline("Use {input.id.substring(4)}"), `{"id": "`+token+`"}`); strings.Contains(got[0], "aB3dE5gH7aB3") {
		t.Errorf("a credential shows in %s", got)
	}
}

func TestOnlyRulesThatCertainlyMatchGiveAHeadline(t *testing.T) {
	source := []byte(`version: 1
rules:
  - {name: a, tier: draft, tools: ["mcp:qms/*"], then: allow, why: W., headline: Touch a record}
  - {name: b, tier: controlled, tools: ["mcp:qms/*"], when: input.final, then: review, why: W., headline: Close it for good}
  - {name: c, tier: draft, tools: ["mcp:qms/*"], then: allow, why: W., headline: Touch a record}
`)
	for input, want := range map[string][]string{`{"final": true}`: {"Close it for good", "Touch a record"}, `{}`: {"Touch a record"}} {
		if got := headlinesOf(t, source, input); !slices.Equal(got, want) {
			t.Errorf("%s has the headlines %q, want %q", input, got, want)
		}
	}
}

func TestAFaultyHeadlineIsRefusedWithItsLineAndCause(t *testing.T) {
	for template, want := range map[string]string{
		"Close {input.id":                    "a { is never closed",
		"Close input.id}":                    "a } has no { before it",
		"Close {{input.id}}":                 "one pair of braces",
		"Close { }":                          "{ } is no value",
		"Close {id}":                         `{id}: unknown name "id" (a headline reads only input and tool)`,
		"Close {session.title}":              `unknown name "session"`,
		"Close {tool.nmae}":                  `did you mean "name"`,
		"Close {input.}":                     "{input.}: Syntax error",
		"Close {input}":                      "it must give text",
		"{input.a} {input.b}":                "words of its own",
		"Close\nit":                          "one line",
		"Close \u202eit":                     "one line",
		strings.Repeat("a", 201):             "at most 200 characters",
		strings.Repeat("Close {input.a}", 5): "at most 4 values",
	} {
		_, err := Parse("p.yaml", withHeadline(template))
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "p.yaml:8: headline: ") || !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", template, got, want)
		}
	}
}

func FuzzHeadline(f *testing.F) {
	f.Add("Close {input.id} by {tool.name}", `{"id": "A\n\u202e"}`)
	f.Add("}{ {{x}} {", `[`)
	f.Fuzz(func(t *testing.T, source, input string) {
		parsed, err := parseTemplate(source)
		if err != nil {
			return
		}
		h := parsed.fill(&None().parseCall(Call{Tool: closing, Input: []byte(input)}).vars)
		for _, p := range h {
			if utf8.RuneCountInString(p.Value) > maxValueWidth || !strings.Contains(source, p.Words) {
				t.Errorf("a value is too long, or words are not the template's: %+v", p)
			}
		}
		values := slices.DeleteFunc(h, func(p Phrase) bool { return p.Words != "" })
		if strings.ContainsFunc(values.String(), visible.Hidden) {
			t.Errorf("%q hides a character", values)
		}
	})
}

func TestEveryReviewOfACallOffersItsReasons(t *testing.T) {
	p, err := Parse("p.yaml", []byte(`version: 1
unmatched: {reasons: {deny: [Not a known tool.]}}
rules:
  - {name: a, tier: draft, tools: ["mcp:qms/*"], then: review, review: {reasons: {approve: [Checked., Agreed.]}}}
  - {name: b, tier: draft, tools: ["mcp:qms/*"], then: review, review: {reasons: {approve: [Checked.], deny: [Too soon.]}}}
`))
	if err != nil {
		t.Fatal(err)
	}
	for tool, want := range map[agentconfig.Tool]string{
		closing: "{[Checked. Agreed.] [Too soon.]}", builtin("bash"): "{[] [Not a known tool.]}",
	} {
		if got := fmt.Sprint(p.Reasons(p.Judge(Call{Tool: tool, Input: []byte(`{}`)}))); got != want {
			t.Errorf("%s is offered %s, want %s", tool, got, want)
		}
	}
}

func TestFaultyReasonsAndSittingsAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"unmatched: {reasons: {allow: [Fine.]}}":                    `"allow"`,
		"unmatched: {reasons: [Fine.]}":                             "reasons",
		"unmatched: {reasons: {deny: [No., No.]}}":                  "listed twice",
		`unmatched: {reasons: {deny: ["No.\nNever."]}}`:             "one line",
		"unmatched: {reasons: {deny: [a, b, c, d, e, f, g, h, i]}}": "at most 8",
		"sitting: 31m": "up to 30m",
		"sitting: no":  "must be off",
	} {
		_, err := Parse("p.yaml", []byte("version: 1\n"+line))
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "p.yaml:2: ") || !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", line, got, want)
		}
	}
	for line, want := range map[string]time.Duration{"": 10 * time.Minute, "sitting: off": 0, "sitting: 90s": 90 * time.Second} {
		if p, err := Parse("p.yaml", []byte("version: 1\n"+line)); err != nil || p.Sitting() != want {
			t.Errorf("%q does not give a sitting of %v: %v", line, want, err)
		}
	}
}
