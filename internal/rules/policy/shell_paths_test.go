package policy_test

import (
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

func guardRule(tools, patterns string) string {
	return `{name: guard, tier: reserved, tools: [` + tools + `], paths: [` + patterns + `], then: deny, why: Guarded.}`
}

func listRule(commands string) string {
	return `{name: list, tier: read, tools: [bash], commands: [` + commands + `], then: allow, why: Listed.}`
}

func TestShellIsHeldToAPathThatIsDeniedToRead(t *testing.T) {
	guard := guardRule("read, glob, grep", `"/s/blind/**"`)
	both := cases{
		allow: {
			"cat /s/a", "ls /s", "cd /s && cat a", "cd /s && cd d && ls", "grep -r blind /s/d", "grep /s/blind /s/a",
			"cat /s/*.csv /s/d*/x",
			"echo /s/blind", "cd /s && cat a | head -1", "(cd /s/d && cat ../a)", "cd /s && { ls; cat *.csv; }", "cat /s/a 2>/dev/null",
		},
		review: {
			"cat /s/blind/a", "head < /s/blind/a", "ls /s/blind", "cat /s/d/../blind/a", "cat /s/BLIND/a", "grep -e x -- /s/blind/a",
			"grep -r x /s", "ls -R /", "cd /s && grep -r x", "cd /s && grep --recur x", "cd /s && grep x *.txt", "grep -f /s/blind/a /s/a",
			"cd /s && cat blind/a", "cd /s/d && cd .. && cat blind/a", "cat a", "ls", "cd /s/d; cat a", "cd /s/d || cat a", "cd && cat a",
			"! cd /s/d && cat a", "(cd /s/d) && cat a", "cd /s/d | cat a", "cd /s/d && cd - && cat a", "ls /s || cd /s/d && cat a",
			"cat /s/*/a", "cat /s/b?ind/a", "cat /*/*/*", "cat /s/{d,blind}/a", "cat /s/d/.*/blind/a", "echo /s/*/*", "echo /s/**",
			"echo /s/*/*/../../../t", "cat ~/a", "cat /proc/self/root/s/blind/a", "cat /p*/self/cwd/a", "wc --files0-from=/s/list",
		},
	}
	both.run(t, rules(t, readOnlyRule, guard), bash)
	both.run(t, rules(t, listRule("cat, cd, echo, grep, head, ls, wc"), guard), bash)
	cases{
		allow: {`for f in a b; do cat "/s/$f"; done`, `cd /s && for f in d/*; do head "$f"; done`, "find /s/d -name x", "pwd; date"},
		review: {
			`for f in d blind; do cat "/s/$f/a"; done`, `for f in /s/*; do cat "$f/a"; done`, "find /s", "du /s", "diff /s /t",
			`cd /s/d/e && for f in /t/*; do cat blind/a; cd ..; done`, "cat /s/list | xargs cat", `cat "$(cat /s/list)"`,
			"for f in '/s/blind/*'; do echo $f; done", "cd /s && if ls; then cd d; fi && cat blind/a", "echo $(< /s/blind/a)",
		},
	}.run(t, rules(t, readOnlyRule, guard), bash)
	cases{
		allow: {"cd /t && tool a --in=/t/b"},
		review: {
			"tool", "cd /s && tool", "cd /t && tool /s", "cd /t && tool --in=/s/blind/a", "cd /t && tool -f/s/blind/a", "cd /t && sh a",
		},
	}.run(t, rules(t, listRule("cd, tool, sh"), guard), bash)
}

func TestShellIsHeldToEveryFormOfPattern(t *testing.T) {
	for pattern, cs := range map[string]cases{
		`"**/.env"`:        {allow: {"cat a", "cat *.md", "ls"}, review: {"cat .env", "cat .e*", "cat /a/*", "grep -r x ."}},
		`"**/*.{pem,key}"`: {allow: {"cat a.md"}, review: {"cat a.key", "cat a.*"}},
		`"keys/**"`:        {allow: {"cat /w/a"}, review: {"cat keys/a", "cat /w/keys/a", "cat a", "cat /w/k*/a"}},
		`"/s/*/arms.csv"`:  {allow: {"cat /s/a/*.md", "grep -r x /t"}, review: {"cat /s/a/*.csv", "grep -r x /s/a"}},
		`"/s/{a/b,c}"`:     {allow: {"cat /t/*"}, review: {"cat /s/a/*", "grep -r x /s/a"}},
	} {
		cs.run(t, rules(t, readOnlyRule, guardRule("read", pattern)), bash)
	}
}

func TestPathThatIsDeniedToWriteCanStillBeRead(t *testing.T) {
	cases{
		allow: {"cat /records/a", "grep -r x /", "ls", "git status", "cp /t/a /t/b", "ls -Z /records"},
		review: {
			"cp /t/a /records/a", "cp /t/a b", "cp -t/records /t/a", "sed -i p /records/a", "sed 'w /records/a'",
			"cd /records && git clean",
		},
	}.run(t, rules(t, listRule("cat, cd, cp, git clean, git status, grep, ls, sed"), guardRule("write, edit", `"/records/**"`)), bash)
}

func TestShellThatMayRunAnythingIsHeldOnlyToThePathsThatItNames(t *testing.T) {
	cases{
		allow: {"cat a", "python3 a.py", "grep -r x /"},
		review: {
			"cat /s/blind/a", "python3 a.py /s/blind/a", "while true; do cat /s/blind/a; done", "x=$(cat /s/blind/a)", "ls > /s/blind/a",
		},
	}.run(t, rules(t, openRule, guardRule("read", `"/s/blind/**"`)), bash)
}

func TestShellNeedsThePathRulesApproversAndNeverStopsASession(t *testing.T) {
	p := rules(t, readOnlyRule, `{name: qa, tier: controlled, tools: [read], paths: ["/s/blind/**"], then: review, why: Q., `+
		`review: {approvers: [{role: qa}]}, record: {id: input.file_path}}`)
	for line, isBypass := range map[string]bool{"cat /s/blind/a": true, "cat a": false} {
		v := judge(t, p, bash(line))
		if approvers := v.Approvers(); len(approvers) != 1 || approvers[0].Role != "qa" || v.Record != nil {
			t.Errorf("%q needs %v, and has the record %v", line, approvers, v.Record)
		}
		if _, objects := v.Objection(); objects != isBypass || slices.ContainsFunc(v.Rules, verdict.Match.IsHighStakes) {
			t.Errorf("%q has the rules %+v", line, v.Rules)
		}
	}
}

func TestShellIsNotHeldToAnotherWorkflowsPaths(t *testing.T) {
	p := parse(t, source(readOnlyRule, `{name: g, tier: reserved, tools: [read], paths: [/s], workflows: [a], then: deny, why: G.}`)+
		"workflows: [{name: a, agents: [agent_a]}, {name: b, agents: [agent_b]}]")
	for workflow, want := range map[string]verdict.Then{"a": review, "b": allow} {
		c := bash("cat /s/a")
		c.Session.Workflow = workflow
		if v := judge(t, p, c); v.Then != want {
			t.Errorf("in %s: got %s, want %s", workflow, v.Then, want)
		}
	}
}
