package policy_test

import (
	jsonv1 "encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

func when(then verdict.Then, condition string) string {
	return fmt.Sprintf(`{name: r, tier: draft, tools: ["custom:t"], when: %q, then: %s, why: R.}`, condition, then)
}

func callT(input string) policy.Call { return call(custom("t"), input) }

// Under a deny rule, deny means that the condition holds, allow that it does not, and review that it cannot tell.
func TestWrongTypesNeverMakeAConditionQuietlyFalse(t *testing.T) {
	for condition, values := range map[string]cases{
		`input.x > 100`: {deny: {`101`, `100.5`, `1e3`}, allow: {`100`, `-1.5`}, review: {`"101"`, `null`, `[101]`, `true`, `1e400`}},
		`input.x == "major"`: {
			deny: {`"major"`, `"\u006dajor"`}, allow: {`"minor"`}, review: {`["major"]`, `{"a": "major"}`, `3`, `null`, `true`},
		},
		`input.x != "minor"`: {deny: {`"major"`}, allow: {`"minor"`}, review: {`1`, `null`}},
		`!(input.x == true)`: {deny: {`false`}, allow: {`true`}, review: {`"true"`, `1`}},
		`input.x == 5`:       {deny: {`5`, `5.0`}, allow: {`6`}, review: {`"5"`}},
		`input.x`:            {deny: {`true`}, allow: {`false`}, review: {`"false"`, `0`, `null`}},
		`input.x == null`:    {deny: {`null`}, allow: {`"a"`, `1`}},
		`input.x == ["a"]`:   {deny: {`["a"]`}, allow: {`["b"]`, `[]`, `["a", "b"]`}, review: {`[["a"]]`, `"a"`}},
		`input.x == {"a": 1}`: {
			deny: {`{"a": 1}`}, allow: {`{"a": 2}`, `{"b": 1}`, `{}`}, review: {`{"a": "1"}`},
		},
		`input.x in ["a", "b"]`: {deny: {`"b"`}, allow: {`"c"`}, review: {`["a"]`, `1`, `null`}},
		`input.x in {"a": 1}`:   {deny: {`"a"`}, allow: {`"c"`}, review: {`1`}},
		`"a" in input.x`: {
			deny: {`["a"]`, `[1, "a"]`}, allow: {`["b"]`, `[]`}, review: {`"a"`, `[["a"]]`, `{"0": "a"}`, `null`},
		},
		`input.x.exists(v, v == "a")`:    {deny: {`["b", "a"]`}, allow: {`["b"]`}, review: {`[1]`, `{"0": "a"}`, `"a"`}},
		`input.x.all(v, v.n < 3)`:        {deny: {`[{"n": 1}]`}, allow: {`[{"n": 3}]`}, review: {`{}`, `[{"n": "1"}]`}},
		`"a" in input.?x.orValue([])`:    {deny: {`["a"]`}, allow: {`[]`}, review: {`{"0": "a"}`, `"a"`}},
		`"a" in input.?x.orValue({})`:    {review: {`{"a": 1}`, `"a"`}},
		`input.x.map(v, v * 2) == [2]`:   {deny: {`[1]`}, allow: {`[2]`}, review: {`["1"]`}},
		`has(input.x.force)`:             {deny: {`{"force": 1}`}, allow: {`{}`}, review: {`"force"`, `[{"force": 1}]`, `null`}},
		`input.x.?a.orValue("") == "b"`:  {deny: {`{"a": "b"}`}, allow: {`{}`}, review: {`{"a": 1}`, `"b"`}},
		`input.?x == optional.of("b")`:   {deny: {`"b"`}, allow: {`"c"`}, review: {`1`}},
		`input.x.lowerAscii() == "a"`:    {deny: {`"A"`}, allow: {`"b"`}, review: {`1`}},
		`input.x.matches("^a")`:          {deny: {`"ab"`}, allow: {`"b"`}, review: {`["a"]`}},
		`input.x.startsWith("a")`:        {deny: {`"ab"`}, allow: {`"b"`}, review: {`["a"]`}},
		`type(input.x) == string`:        {deny: {`"a"`}, allow: {`1`}},
		`"x" in input && input.y == "a"`: {review: {`1`}},
		`input.x == 9007199254740993`:    {deny: {`9007199254740993`}, allow: {`9007199254740992`}, review: {`9007199254740993.0`}},
		`input.x > 18446744073709551614u`: {
			deny: {`18446744073709551615`}, allow: {`18446744073709551614`}, review: {`18446744073709551616`},
		},
		`input.x.exists(v, v > 1)`: {review: {`[1e30]`}},
	} {
		t.Run(condition, func(t *testing.T) {
			withX := func(value string) policy.Call { return callT(`{"x": ` + value + `}`) }
			values.run(t, rules(t, openRule, when(deny, condition)), withX)
			asAllow := cases{allow: values[deny], review: append(values[allow], values[review]...)}
			asAllow.run(t, rules(t, when(allow, condition)), withX)
		})
	}
}

func TestDoubtfulInputIsNeverAllowed(t *testing.T) {
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	doubtful := []string{
		``, `null`, `[]`, `[{"x": 1}]`, `"x"`, `1`, `{`, `{"a"}`, `{"a": [1,]}`, `{"a": [`, `{} {}`, `{}x`, `{"a": 1, "a": 2}`,
		`{"a": 1, "\u0061": 2}`,
		`{"n": [{"a": 1, "a": 1}]}`, `{"path": 1, "Path": 2}`, `{"k": 1, "\u212a": 2}`, "{\"a\": \"\xff\"}", "{\"\xff\": 1}",
		`{"a": "\ud800"}`,
		nested(expr.MaxDepth + 1), `{"a": "` + strings.Repeat("x", expr.MaxBytes) + `"}`,
	}
	cases{review: doubtful, allow: {`{}`, " {\"a\": 1e999}\n", nested(expr.MaxDepth)}}.run(t, rules(t, openRule), callT)
	cases{review: doubtful}.run(t, rules(t, openRule, when(deny, `has(input.x)`)), callT)
	cases{deny: doubtful}.run(t, rules(t, openRule, when(deny, `tool.name == "t"`)), callT)
	cases{deny: doubtful}.run(t, rules(t, `{name: r, tier: reserved, tools: ["*"], when: has(input.x), then: deny, why: R.}`), callT)

	toBash := func(input string) policy.Call { return call(builtin("bash"), input) }
	cases{review: {`{"command": ["ls"]}`, `{"command": null}`}, allow: {`{"command": "ls"}`}}.run(t, rules(t, openRule), toBash)
}

func TestCostlyConditionCannotTell(t *testing.T) {
	input := `{"x": [` + strings.Repeat("1,", 20_000) + `1]}`
	v := judge(t, rules(t, openRule, when(deny, `input.x.exists(v, v + 1 in input.x)`)), callT(input))
	if v.Then != review || !strings.Contains(v.Why, "cost limit") {
		t.Errorf("got %s: %s", v.Then, v.Why)
	}
}

func TestConditionSeesTheWholeCall(t *testing.T) {
	p := rules(t, when(allow, `tool.kind == "custom" && tool.server == "" && tool.name == "t" &&
		session.id == "s" && session.title == "T" &&
		session.workflows == ["w"] && session.environment == "e" && session.metadata.site == "north" &&
		agent.id == "a" && agent.name == "A" && agent.model == "m" && agent.version == 3 && evaluation.type == "always_ask"`))
	c := callT(`{}`)
	c.Session = policy.Session{ID: "s", Title: "T", Workflow: "w", Environment: "e", Metadata: map[string]string{"site": "north"}}
	c.Agent = policy.Agent{ID: "a", Name: "A", Model: "m", Version: 3}
	evaluated := func(raw string) policy.Call { c.Evaluation = []byte(raw); return c }
	cases{allow: {`{"type": "always_ask"}`}, review: {``, `null`, `[]`, `{"type": "auto"}`}}.run(t, p, evaluated)
	c.Session = policy.Session{}
	cases{allow: {``, `null`}, review: {`[]`}}.run(t, rules(t, when(allow, `!has(evaluation.type) && !has(session.metadata.site)`)),
		evaluated)
}

func FuzzInput(f *testing.F) {
	for _, seed := range []string{`{"x": "minor"}`, `{"x": ["minor", 1e9, {"a": null}]}`, `{"x": 1, "X": 2}`, `null`} {
		f.Add(seed)
	}
	p := rules(f, openRule, when(deny, `input.x != "minor"`))
	f.Fuzz(func(t *testing.T, input string) {
		// A second decoder, which ignores case and takes the last of repeated keys, must read what we did.
		var lenient struct{ X string }
		if judge(t, p, callT(input)).Then == allow && (jsonv1.Unmarshal([]byte(input), &lenient) != nil || lenient.X != "minor") {
			t.Errorf("%q is allowed, but another decoder reads %q", input, lenient.X)
		}
	})
}
