package policy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

var monday = time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)

func limited(t testing.TB, limit string, others ...string) *policy.Policy {
	return rules(t, append(others, `{name: orders, tier: draft, tools: ["mcp:erp/order"], limit: `+limit+`, then: allow, why: W.}`)...)
}

func order(t testing.TB, p *policy.Policy, debits policy.Debits, at time.Time, input string) verdict.Verdict {
	t.Helper()
	c := call(mcp("erp", "order"), input)
	c.Counting = policy.Counting{Counters: debits, At: at}
	v := judge(t, p, c)
	debits.Add(v)
	return v
}

func TestALimitAllowsUpToItsMaxAndSaysWhyNotMore(t *testing.T) {
	type step struct{ input, why string } // why is empty for an allow
	for limit, steps := range map[string][]step{
		`{per: 24h, max: 2}`: {
			{`{}`, ""}, {`{}`, ""},
			{`{}`, `"orders" does not allow it: the call would bring it to 3, over its limit of 2 calls per 24h`},
		},
		`{per: 1h, max: 0}`: {{`{}`, "limit of 0 calls"}},
		`{per: 1d, max: 0.3, sum: input.n}`: {
			{`{"n": 0.1}`, ""}, {`{"n": 0.21}`, "to 0.31, over its limit of 0.3 in input.n per 1d"}, {`{"n": 0.2}`, ""}, {`{"n": 0}`, ""},
			{`{"n": 1e-30}`, "over its limit"},
		},
		`{per: 1d, max: 10, sum: input.n}`: {
			{`{"n": -1}`, "no amount"}, {`{"n": "1"}`, "not a number"}, {`{}`, "no such key"}, {`{"n": null}`, "not a number"},
			{`{"n": 1e400}`, "No rule"}, {`{"n": 1, "N": 1}`, "No rule"}, {`{"n": 9223372036854775807}`, "over its limit"},
			{`{"n": 10}`, ""},
		},
		`{per: 1d, max: 10, sum: double(input.n)}`: {{`{"n": "NaN"}`, "no amount"}, {`{"n": "Inf"}`, "no amount"}, {`{"n": "9.5"}`, ""}},
		`{per: 1d, max: 1, by: input.to}`: {
			{`{"to": "Acme Ltd"}`, ""}, {`{"to": " ACME  ltd"}`, `per 1d for "acme ltd"`}, {`{"to": 7}`, ""},
			{`{"to": "7"}`, "over its limit"},
			{`{}`, "does not show"}, {`{"to": " "}`, "does not show"}, {`{"to": ["x"]}`, "does not show"},
		},
	} {
		p, debits := limited(t, limit), policy.Debits{}
		for _, s := range steps {
			v := order(t, p, debits, monday, s.input)
			if (v.Then == allow) != (s.why == "") || !strings.Contains(v.Why, s.why) {
				t.Errorf("%s, %s: got %s: %s", limit, s.input, v.Then, v.Why)
			}
		}
	}
}

func TestALimitCountsExactlyWhatWasAllowedInItsRollingTime(t *testing.T) {
	p := limited(t, `{per: 1h, max: 100, sum: input.n, by: input.to}`)
	rapid.Check(t, func(r *rapid.T) {
		type placed struct{ minute, to, n int }
		var allowed []placed
		debits, minute := policy.Debits{}, 0
		for range 40 {
			minute += rapid.IntRange(1, 30).Draw(r, "minutes")
			next := placed{minute, rapid.IntRange(1, 2).Draw(r, "to"), rapid.IntRange(0, 70).Draw(r, "n")}
			sum := next.n
			for _, a := range allowed {
				if a.to == next.to && minute-a.minute < 60 {
					sum += a.n
				}
			}
			v := order(t, p, debits, monday.Add(time.Duration(minute)*time.Minute), fmt.Sprintf(`{"to": %d, "n": %d}`, next.to, next.n))
			if (v.Then == allow) != (sum <= 100) {
				r.Fatalf("%+v after %+v: %s", next, allowed, v.Why)
			}
			if v.Then == allow {
				allowed = append(allowed, next)
			}
		}
	})
}

func TestOnlyAnAllowIsDebitedAndOnlyOnce(t *testing.T) {
	p := limited(t, `{per: 1h, max: 1}`, `{name: odd, tier: controlled, tools: ["*"], when: has(input.odd), then: review, why: W.}`)
	debits := policy.Debits{}
	order(t, p, debits, monday, `{"odd": 1}`)
	first := order(t, p, debits, monday, `{}`)
	again := call(mcp("erp", "order"), `{}`)
	again.Counting = policy.Counting{Counters: debits, At: monday, Debited: first.Debits}
	if first.Then != allow || p.Judge(again).Then != allow {
		t.Errorf("got %s, and then %s", first.Why, p.Judge(again).Why)
	}
	if v := order(t, p, debits, monday.Add(-24*time.Hour), `{}`); v.Then == allow {
		t.Error("a clock that steps back frees the limit")
	}
	if v := judge(t, p, call(mcp("erp", "order"), `{}`)); v.Then == allow || p.AllowsOutright(again.Tool, again.Input) {
		t.Error("a call is allowed without being counted")
	}
}

func TestALimitThatCouldNotWorkDoesNotLoad(t *testing.T) {
	for rest, want := range map[string]string{
		`then: review, limit: {per: 1h, max: 1}`:                    "put it on the rule that allows",
		`then: allow, limit: {max: 1}`:                              "per",
		`then: allow, limit: {per: 24, max: 1}`:                     "length of time",
		`then: allow, limit: {per: 1h, max: -1}`:                    "no sign",
		`then: allow, limit: {per: 1h, max: "1,000"}`:               "separator",
		`then: allow, limit: {per: 1h, max: 1, sum: session.title}`: "must give a number",
		`then: allow, limit: {per: 1h, max: 1, by: record.site}`:    "only a condition can read record",
		`then: allow, when: record.site == "Cork"`:                  "needs a record with an id",
		`then: allow, when: 'now.getHours("Europe/Cork") < 17'`:     "not a time zone",
		`then: allow, when: 'now < timestamp("2027-03-01")'`:        "its time and offset",
	} {
		_, err := policy.Parse("p.yaml", []byte(source(`{name: r, tier: draft, tools: [read], why: W., `+rest+`}`)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rest, err, want)
		}
	}
}

func TestALimitThatAnotherRuleUndoesGetsAWarning(t *testing.T) {
	const limit = `{per: 1h, max: 1}`
	if got := limited(t, limit, `{name: erp, tier: read, tools: ["mcp:erp/*"], then: allow, why: W.}`).Warnings(); len(got) != 1 {
		t.Errorf("got %q", got)
	}
	if got := limited(t, limit, `{name: erp, tier: read, tools: ["mcp:erp/get_*"], then: allow, why: W.}`).Warnings(); len(got) != 0 {
		t.Errorf("got %q", got)
	}
}
