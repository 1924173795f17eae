package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

func TestAConditionReadsTheTimeInAZone(t *testing.T) {
	for _, zone := range []string{`"Europe/Dublin"`, `session.title`} {
		const hours = `now.getDayOfWeek(Z) in [1, 2, 3, 4, 5] && now.getHours(Z) >= 9 && now < timestamp("2028-01-01T00:00:00Z")`
		p := rules(t, `{name: r, tier: read, tools: [read], when: '`+strings.ReplaceAll(hours, "Z)", zone+")")+`', then: allow, why: W.}`)
		cases{
			allow:  {"2027-03-01T09:00:00Z", "2027-07-01T08:00:00Z", "2027-07-02T22:59:00Z", "2027-03-01T01:00:00-08:00"},
			review: {"2027-03-01T08:59:59Z", "2027-07-02T23:00:00Z", "2027-03-06T12:00:00Z", "2028-01-03T12:00:00Z", "unknown"},
		}.run(t, p, func(text string) policy.Call {
			c := with("read", "file_path", "/a")
			c.Now, _ = time.Parse(time.RFC3339, text)
			c.Session.Title = "Europe/Dublin"
			return c
		})
	}
}

func TestAConditionReadsTheFetchedRecordAndNoOther(t *testing.T) {
	const systems = `systems: [{name: qms, lookup: "https://qms.example/{id}", version: answer.version, values: answer.fields}]` + "\n"
	const cork = `{name: cork, tier: draft, tools: ["*"], when: has(input.id) && record.site == "Cork" && record.lots < 3, ` +
		`then: allow, why: W., record: {system: qms, id: input.id}}`
	p, c := parse(t, source(cork)+systems), call(mcp("qms", "update"), `{"id": "C-1", "site": "Cork"}`)
	first := judge(t, p, c)
	if first.Then != review || first.Record == nil || !first.Record.ForCondition {
		t.Fatalf("before a lookup, got %+v", first)
	}
	other := *first.Record
	other.ID = "C-2"
	answer := func(fields string) []byte { return []byte(`{"version": 1, "fields": ` + fields + `}`) }
	for why, fetched := range map[string]policy.Fetched{
		"W.":                     {Record: *first.Record, Answer: answer(`{"site": "Cork", "lots": 2}`)},
		"is false":               {Record: *first.Record, Answer: answer(`{"site": "Basel", "lots": 2}`)},
		"no such key":            {Record: *first.Record, Answer: answer(`{}`)},
		"not an object":          {Record: *first.Record, Answer: answer(`[]`)},
		"could not be looked up": {Record: *first.Record, Failure: "it is down"},
		"another record":         {Record: other, Answer: answer(`{"site": "Cork", "lots": 2}`)},
	} {
		c.Fetched = fetched
		if v := judge(t, p, c); (v.Then == verdict.Allow) != (why == "W.") || !strings.Contains(v.Why, why) || *v.Record != *first.Record {
			t.Errorf("want %q, got %+v", why, v)
		}
	}
	if v := judge(t, p, call(mcp("qms", "search"), `{}`)); v.Record != nil {
		t.Errorf("a condition that is false anyway asks for %+v", v.Record)
	}
}

func TestALoopMayStillNameItsVariableRecordOrNow(t *testing.T) {
	p := rules(t, `{name: r, tier: read, tools: ["*"], when: 'input.all.all(record, record.all(now, now > 0))', then: allow, why: W.}`)
	build := func(input string) policy.Call { return call(custom("x"), input) }
	cases{allow: {`{"all": [[1]]}`}, review: {`{"all": [[0]]}`}}.run(t, p, build)
}
