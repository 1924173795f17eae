package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

const secretsRule = `{name: keys, tier: controlled, tools: ["*"], secrets: true, then: deny, why: No keys.}`

// madeUpKey is built at run time, so that scanners do not take it for a leak.
var madeUpKey = "AKIA" + strings.Repeat("QZ", 8)

const keyHeader = "-----BEGIN " + "PRIVATE KEY-----"

func TestSecretIsFoundWhereverItIs(t *testing.T) {
	p := rules(t, openRule, secretsRule)
	for input, want := range map[string]string{
		`{"a": "KEY"}`:                            ` at "a"`,
		`{"a": [1, {"b": "x=KEY;"}]}`:             ` at "a/1/b"`,
		`{"a": {"KEY": 1}}`:                       " in a key",
		`{"KEY": {"b": "KEY"}}`:                   " in a key",
		`{"a": "\u0041` + madeUpKey[1:] + `"}`:    ` at "a"`,
		`{"a": "{\"b\": \"one\\nKEY\"}"}`:         ` at "a"`,
		`{"a": "KEY", "a": "hidden by a second"}`: ` at "a"`,
		`{"a": oops KEY`:                          "",
	} {
		v := judge(t, p, call(mcp("lims", "note"), strings.ReplaceAll(input, "KEY", madeUpKey)))
		if v.Then != deny || v.Rules[0].Because != "the input holds an AWS access key"+want {
			t.Errorf("%s: got %+v", input, v)
		}
	}
	cases{
		allow:  {`{}`, `{"lot": "AKIA-2291"}`, `{"pattern": "` + keyHeader + `", "path": "/mnt/session/uploads"}`},
		deny:   {`{"lines": ["` + keyHeader + `", "` + strings.Repeat("Qq", 32) + `"]}`},
		review: {`{"a": `, `{"a": "` + strings.Repeat("x", 5<<20) + `"}`},
	}.run(t, p, func(input string) policy.Call { return call(custom("t"), input) })
}

func TestNoExplanationQuotesASecret(t *testing.T) {
	each := []string{
		`{name: c, tier: read, tools: [bash], commands: [ls], then: allow, why: W.}`,
		`{name: rm, tier: reserved, tools: [bash], commands: [rm], then: deny, why: W.}`,
		`{name: p, tier: draft, tools: [write, glob], paths: ["/a/**"], then: allow, why: W.}`,
		`{name: q, tier: reserved, tools: [write, glob], paths: ["/b/**"], when: "true", then: deny, why: W.}`,
		`{name: h, tier: read, tools: [web_fetch], hosts: ["*.a.example"], then: allow, why: W.}`,
		`{name: i, tier: reserved, tools: [web_fetch], hosts: [b.example], then: deny, why: W.}`,
		`{name: w, tier: reserved, tools: ["custom:t"], when: 'input[input.a] == 1', then: deny, why: W., record: {id: input.a, ` +
			`version: input.a}}`,
	}
	k := madeUpKey
	for _, p := range []*policy.Policy{rules(t, each...), rules(t, append(each, secretsRule)...)} {
		for _, c := range []policy.Call{
			bash(k), bash("cat <<" + k), bash("'echo " + k + "' x"), bash("find /" + k + "/sh"),
			write("/a/" + k), write("/b/" + k), write("~/" + k), write("/" + strings.Repeat("x", 185) + "/" + k),
			with("glob", "pattern", "../"+k),
			fetch("https://" + k + ".a.example/"), fetch("https://" + k + ".c.example/"), fetch("https://" + k + "@c.example/"),
			call(custom("t"), `{"a": "`+k+`"}`), call(custom("t"), `{"`+k+`": 1, "`+k+`": 2}`),
			call(custom("t"), `{"`+k+`": 1, "`+strings.ToLower(k)+`": 2}`),
		} {
			v := judge(t, p, c)
			if said := fmt.Sprint(v, v.Record, p.Misses(c)); strings.Contains(strings.ToUpper(said), k[:8]) {
				t.Errorf("%s: %s", c.Input, said)
			}
		}
	}
}
