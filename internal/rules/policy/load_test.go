package policy_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// block is a rule in block style whose extra lines start at line 8.
func block(then, extra string) string {
	return "version: 1\nrules:\n  - name: r\n    tier: draft\n    tools: [bash, write, web_fetch]\n    then: " + then +
		"\n    why: R.\n    " +
		strings.ReplaceAll(extra, "\n", "\n    ") + "\n"
}

func tools(list string) string {
	return source(`{name: r, tier: read, then: deny, why: R., tools: ` + list + `}`)
}

// faults pairs bad policies with patterns for their errors.
func faults() [][2]string {
	bomb := "version: 1\na0: &a0 [x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	return [][2]string{
		{"", "1: the file is empty"},
		{"# nothing\n", "1: the file is empty"},
		{"- version: 1\n", "1: the file must hold keys and values"},
		{"rules: []\n", `1: the key "version" is missing`},
		{"version: 2\n", `1: unknown version "2"`},
		{"version: 1\nrule: []\n", `2: unknown key "rule" \(did you mean "rules"\?\)`},
		{"version: 1\nrules:\n", "2: rules is empty"},
		{"version: 1\nversion: 1\n", "2: .*already set on line 1"},
		{"version: 1\n---\nversion: 1\n", "3: a second YAML document"},
		{"version: 1\n---\n---\nrules: []\n", "4: a second YAML document"},
		{"version: 1\n...\nrules: []\n", "3: a second YAML document"},
		{"version: 1\nrules: [\n", `\d: this is not valid YAML`},
		{"version: 1\n# caf\xe9\n", "2: this is not UTF-8"},
		{"version: 1\n# \u202e\n", `2: the invisible character U\+202E`},
		{"version: 1\nrules: &r [*r]\n", "2: no anchor &r"},
		{bomb, `\d+: aliases expand`},
		{"version: " + strings.Repeat("[", 5000), "1: values are nested too deeply"},
		{strings.Repeat("- ", 5000), "1: values are nested too deeply"},
		{strings.Repeat("#\n", 1<<20), "1: the file is larger"},
		{"version: 1\nworkflows: []\n", "2: workflows is empty"},
		{"version: 1\nworkflows:\n- {name: w, agents: []}\n", "3: agents is empty"},
		{"version: 1\nworkflows:\n- {name: w, metadata: {}}\n", "3: metadata is empty"},
		{"version: 1\nworkflows:\n- {name: w, metadata: {site: }}\n", "3: site is empty"},
		{"version: 1\nworkflows:\n- {name: w, agents: ['*']}\n", "3: agents takes no wildcards"},
		{"version: 1\nworkflows:\n- {name: a+b}\n", "3: .*cannot hold"},
		{"version: 1\nworkflows:\n- {name: w}\n- {name: w}\n", "4: .*already used on line 3"},
		{"version: 1\nunmatched: {then: allow}\n", `2: unknown key "then"`},
		{source(openRule, openRule), "4: .*already used on line 3"},
		{source(`{name: r, tier: read, then: allow}`), `3: the key "tools" is missing`},
		{source(`{name: r, tier: raed, tools: [bash], then: deny}`), `3: unknown tier "raed" \(did you mean "read"\?\)`},
		{source(`{name: r, tier: controlled, tools: [bash], then: allow}`), "3: a controlled rule cannot allow"},
		{source(`{name: r, tier: reserved, tools: [bash], then: review}`), "3: a reserved rule must deny"},
		{tools(`[]`), "3: tools is empty"},
		{tools(`bash`), "3: tools must hold a list"},
		{tools(`[Bash]`), `3: unknown built-in tool "Bash" \(did you mean "bash"\?\)`},
		{tools(`[webfetch]`), `3: .*did you mean "web_fetch"`},
		{tools(`["qms/*"]`), "3: unknown built-in tool"},
		{tools(`["mpc:a/b"]`), `3: unknown kind of tool "mpc"`},
		{tools(`["mcp:qms"]`), `3: .*did you mean "mcp:qms/\*"`},
		{tools(`["mcp:a/b/c"]`), "3: .*one slash"},
		{tools(`["mcp:a/{b,c}"]`), "3: .*must name one tool"},
		{tools(`["custom:"]`), "3: .*must name one tool"},
		{tools(`["mcp:a/b"], commands: [rm]`), "3: commands works on bash"},
		{block("alow", ""), `6: unknown verdict "alow" \(did you mean "allow"\?\)`},
		{block("allow", "wen: input.x"), `8: unknown key "wen" \(did you mean "when"\?\)`},
		{block("allow", "then: deny"), "8: .*already set on line 6"},
		{block("allow", "when:"), "8: when is empty"},
		{block("allow", `when: " "`), "8: when is empty"},
		{block("allow", "when: # input.x"), "8: when is empty"},
		{block("allow", "when: ! has(input.x)"), "8: .*as a tag"},
		{block("allow", "when: !input.dry_run"), "8: .*as a tag"},
		{block("allow", "when: !(input.a || input.b)"), "8: .*as a tag"},
		{block("allow", "when: !!str input.x"), "8: .*as a tag"},
		{block("allow", `when: "a" == input.x`), "8: this is not valid YAML"},
		{block("allow", `when: input.x = 1`), "8: when: Syntax error"},
		{block("allow", `when: inptu.x`), `8: when: unknown name "inptu" \(did you mean "input"\?\)`},
		{block("allow", `when: agent.modl == "a"`), `8: when: agent has no field "modl" \(did you mean "model"\?\)`},
		{block("allow", `when: input.x.startswith("a")`), `8: when: unknown function "startswith"`},
		{block("allow", `when: agent.version == "3"`), "8: when: found no matching overload"},
		{block("allow", `when: tool.name`), "8: when: it must give true or false"},
		{block("allow", `when: input.x.matches("(")`), "8: when: invalid matches argument"},
		{block("allow", `when: input.x > 1e20`), "8: when: .*too large"},
		{block("allow", "workflows: []"), "8: workflows is empty"},
		{block("allow", "workflows: [batchs]") + "workflows: [{name: batch}]", `8: unknown workflow "batchs" \(did you mean "batch"\?\)`},
		{block("allow", "commands: []"), "8: commands is empty"},
		{block("allow", "commands:\n- ls\n-\n- wc"), "10: an item of commands is empty"},
		{block("allow", "commands:\n- ls\n- git *"), "10: .*wildcards"},
		{block("allow", "commands: [ls | wc]"), "8: .*one command"},
		{block("allow", "commands: [ls]\npaths: [/a]"), "9: no call has both"},
		{block("allow", "paths: [/a/]"), `8: .*did you mean "/a/\*\*"`},
		{block("allow", "paths: [/a/../b]"), "8: .*write it in full"},
		{block("allow", `paths: ["/a/[b"]`), "8: .*not closed"},
		{block("allow", `hosts: ["https://a.example"]`), "8: .*no scheme"},
		{block("allow", `hosts: ["*a.example"]`), "8: .*write a host"},
		{block("allow", `hosts: ["*"]`), "8: .*write a host"},
		{block("allow", "review: {expire: 1h}"), "8: review has no effect"},
		{block("allow", "record: {id: input.x ==}"), "8: id: Syntax error"},
		{block("review", "review:\n  aprovers: [{role: qa}]"), `9: unknown key "aprovers" \(did you mean "approvers"\?\)`},
		{block("review", "review: {approvers: []}"), "8: approvers is empty"},
		{block("review", "review: {approvers: [{role: QA}]}"), "8: .*lower-case"},
		{block("review", "review: {approvers: [{role: admin}]}"), "8: .*cannot approve"},
		{block("review", "review: {approvers: [{role: qa, count: 0}]}"), "8: count must be"},
		{block("review", "review: {approvers: [{role: qa}, {role: qa}]}"), "8: .*listed twice"},
		{block("review", "review: {approvers: [{any_of: [qa, deputy]}, {any_of: [deputy, qa]}]}"), "8: .*listed twice"},
		{block("review", "review: {approvers: [{any_of: [qa]}, {role: qa}]}"), "8: .*listed twice"},
		{block("review", "review: {approvers: [{any_of: [qa, qa]}]}"), "8: .*listed twice"},
		{block("review", "review: {approvers: [{any_of: [qa, admin]}]}"), "8: .*cannot approve"},
		{block("review", "review: {approvers: [{any_of: []}]}"), "8: .*empty"},
		{block("review", "review: {approvers: [{role: qa, any_of: [a, b]}]}"), "8: .*either role or any_of"},
		{block("review", "review: {approvers: [{count: 2}]}"), "8: an approver needs a role"},
		{block("review", "review: {approvers: [{role: qa or deputy}]}"), "8: .*any_of"},
		{block("review", "review: {escalate: {after: 1h, to: auditor}}"), "8: .*cannot approve"},
		{block("review", "review: {escalate: {to: qa}}"), `8: the key "after" is missing`},
		{block("review", "review: {expire: 24}"), "8: expire must be a length of time"},
		{block("review", "review: {expire: -1h}"), "8: expire must be a length of time"},
		{block("deny", "when: earlier.count('bsh') > 1"), `8: when: unknown built-in tool "bsh"`},
		{block("deny", "when: earlier.succeeded(tool.name)"), "8: when: earlier.succeeded takes a tool written out"},
		{block("deny", "when: dyn(earlier).succeeded(input.x)"), "8: when: earlier.succeeded takes a tool written out"},
		{block("deny", "when: earlier.denied()"), "8: when: earlier is asked in three ways"},
		{block("deny", "when: earlier.same_denied"), "8: when: earlier is asked in three ways"},
		{block("deny", "when: earlier.count() > 1"), "8: when: earlier is asked in three ways"},
		{block("deny", "secrets: false"), "8: secrets can only be true"},
		{block("allow", "secrets: true"), "8: a rule about secrets cannot allow"},
		{"version: 1\nworkflows:\n- {name: w, baseline: {}}\n", "3: baseline is empty"},
		{"version: 1\nworkflows:\n- name: w\n  baseline:\n  - roster:\n      a: {modl: m}\n", `6: unknown key "modl"`},
		{"version: 1\noperations: [{name: o, tools: [qms]}]\n", "2: unknown built-in tool"},
		{"version: 1\ncustom_tools: [{name: 'custom:t'}]\n", "2: write one tool's own name"},
		{"version: 1\ncustom_tools: [{name: t, credential: " + madeUpKey + "}]\n", "2: credential holds an AWS access key, and [a-z ;]+$"},
		{"version: 1\nunmatched:\n  expire:\u00a01h\n  escalate: {after: 1m}\n", "3: .*no-break space"},
	}
}

func TestFaultFailsTheLoadAndNamesItsLine(t *testing.T) {
	for _, tc := range faults() {
		for _, src := range []string{tc[0], strings.ReplaceAll(tc[0], "\n", "\r\n")} {
			_, err := policy.Parse("p.yaml", []byte(src))
			if err == nil || !regexp.MustCompile(`^p\.yaml:`+tc[1]).MatchString(err.Error()) {
				t.Errorf("%.200q:\n got %v\nwant %s", src, err, tc[1])
			}
		}
	}
}

func TestPolicyReadsHoweverItWasSaved(t *testing.T) {
	plain := string(lab(t).Source())
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(plain)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	want := judge(t, lab(t), amendment)
	for _, src := range []string{
		"\ufeff" + plain, strings.ReplaceAll(plain, "\n", "\r\n"), utf16(unicode.LittleEndian), utf16(unicode.BigEndian),
		"# A heading.\n---\n" + plain + "...\n", "%YAML 1.2\n---\n" + plain + "---\n", strings.TrimSpace(plain),
		strings.Replace(plain, "when: ", "when: >\n      ", 1),
	} {
		p := parse(t, src)
		if diff := cmp.Diff(want, judge(t, p, amendment)); diff != "" {
			t.Errorf("%.40q: %s", src, diff)
		}
		if string(p.Source()) != src || p.Version() != fmt.Sprintf("%x", sha256.Sum256([]byte(src))) {
			t.Errorf("%.40q: the source or its digest changed", src)
		}
		if p.Summary() != "5 rules, 1 workflow" || len(p.Warnings()) > 0 || p.StartedBy(map[string]string{"analyst": "u1"}) != "u1" {
			t.Errorf("%.40q: %s, warnings %q", src, p.Summary(), p.Warnings())
		}
	}
}

func TestAnchorsMergesAndScalarsMeanWhatTheySay(t *testing.T) {
	p := parse(t, `
version: 1
workflows: [{name: w, metadata: {line: 007, live: no, lot: 1.10, on: True}}]
rules:
  - &base
    name: a
    tier: read
    tools: &shell [bash]
    commands: [ls, true]
    then: allow
    why: Don't worry!
  - name: b
    <<: *base
    tools: *shell
    commands: [rm]
    then: deny
`)
	cases{allow: {"ls; true"}, deny: {"rm x"}}.run(t, p, bash)
	if _, governed := p.Workflow("", map[string]string{"line": "007", "live": "no", "lot": "1.10", "on": "True"}); !governed {
		t.Error("metadata is not compared as written")
	}
}

func TestWarningsNameRiskyChoices(t *testing.T) {
	rule := func(rest string) string { return source(`{name: r, tier: read, why: R., ` + rest + `}`) }
	for src, want := range map[string]string{
		rule(`tools: [bash], commands: [ls, git status], then: allow`): "^$",
		rule(`tools: [bash], commands: [git log, sudo], then: deny`):   "^$",
		rule(`tools: [bash], commands: [git log], then: allow`): `^p.yaml:3: "git log" is allowed with any arguments, and ` +
			`can write`,
		rule(`tools: [bash], commands: [python3.12], then: allow`):      "run other commands",
		rule(`tools: [bash], commands: [env], then: allow`):             "run any other command",
		rule(`tools: ["*"], then: allow`):                               "allows bash without",
		rule(`tools: [bash, write], paths: [/a], then: deny`):           "paths works only on",
		rule(`tools: [web_fetch], hosts: ["*.github.io"], then: allow`): "unrelated owners",
		source(`{name: r, tier: read, tools: [read], then: deny}`):      "has no why",

		rule(`tools: [read], then: review`):                                    `^p.yaml:3: the rule "r" has no deadline`,
		rule(`tools: [read], then: review, review: {approvers: [{role: qa}]}`): "no deadline",
		rule(`tools: [read], then: review, review: {expire: 1d}`):              "^$",
		rule(`tools: [read], then: review, review: {escalate: {after: 1h}}`):   "^$",
		"version: 1\nunmatched: {approvers: [{role: qa}]}":                     "^$",

		"version: 1\nunmatched: {escalate: {after: 2h}, expire: 1h}": "expires before",
		"version: 1\nworkflows: [{name: w, agents: [helper]}]":       "agent's id",

		rule(`tools: [read], workflows: [in], then: allow`) +
			"workflows: [{name: all}, {name: in, agents: [agent_1]}]": `never allows in "in"`,
	} {
		if got := strings.Join(parse(t, src).Warnings(), "\n"); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s\n got %q\nwant %s", src, got, want)
		}
	}
}

func TestPoliciesInTheReferenceLoadCleanly(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("the page has no example")
	}
	for _, example := range examples {
		if warnings := parse(t, string(example[1])).Warnings(); len(warnings) > 0 {
			t.Error(warnings)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(lab(f).Source())
	f.Add([]byte(source("&a "+openRule, "{<<: *a, name: b, when: 'input.x in [1]', record: {id: input.x}}")))
	located := regexp.MustCompile(`^p\.yaml:[1-9]\d*: \S`)
	f.Fuzz(func(t *testing.T, src []byte) {
		p, err := policy.Parse("p.yaml", src)
		if err != nil {
			if !located.MatchString(err.Error()) {
				t.Errorf("the error names no line: %v", err)
			}
			return
		}
		for _, c := range []policy.Call{amendment, bash("ls"), write("/a"), fetch("https://a.example")} {
			judge(t, p, c)
			if c.Input = []byte("null"); judge(t, p, c).Then == allow {
				t.Error("a policy allows a null input")
			}
		}
	})
}
