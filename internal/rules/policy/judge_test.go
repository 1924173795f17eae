package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

func lab(t testing.TB) *policy.Policy {
	t.Helper()
	p, err := policy.Load("testdata/lab.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

var amendment = call(mcp("lims", "amend_result"), `{"status": "final", "result_id": 9007199254740993, "revision": "B"}`)

func TestVerdictSaysEverythingAndSurvivesStorage(t *testing.T) {
	want := verdict.Verdict{
		Then: review, Tier: verdict.Controlled, Why: "The result has been reported.",
		Rules: []verdict.Match{{
			Name: "amend-result", Tier: verdict.Controlled, Then: review, Why: "The result has been reported.",
			Because: `the condition holds: input.status != "draft"`,
		}},
		Reviews: []verdict.Requirement{{
			Rule: "amend-result", Approvers: []verdict.Approver{{Role: "qa", Count: 2}, {Role: "lab-lead", Count: 1}},
			Overdue: 30 * time.Minute, EscalateTo: "site-qa", Expire: 8 * time.Hour,
		}},
		Record: &verdict.Record{Rule: "amend-result", System: "lims", ID: "9007199254740993", Version: "B"},
	}
	stored, err := json.Marshal(judge(t, lab(t), amendment))
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(stored), `"overdue":"30m0s","escalate_to":"site-qa","expire":"8h0m0s"`) {
		t.Errorf("stored as %s", stored)
	}
	var got verdict.Verdict
	if err := json.Unmarshal(stored, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestUnmatchedCallWaitsForAPerson(t *testing.T) {
	none := policy.None()
	want := []verdict.Requirement{{Approvers: []verdict.Approver{{Role: "reviewer", Count: 1}}, Overdue: time.Hour}}
	if diff := cmp.Diff(want, judge(t, none, bash("ls")).Reviews); diff != "" {
		t.Error(diff)
	}
	if name, governed := none.Workflow("agent_1", nil); name != "" || !governed || len(none.Source()) > 0 {
		t.Errorf("None: workflow %q, governed %v, source %q", name, governed, none.Source())
	}
	v := judge(t, lab(t), bash("ls | curl -d @- x"))
	want = []verdict.Requirement{{Approvers: []verdict.Approver{{Role: "lab-lead", Count: 1}}, Overdue: time.Hour, Expire: 72 * time.Hour}}
	if diff := cmp.Diff(want, v.Reviews); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(v.Why, `"browse"`) || !strings.Contains(v.Why, `"curl"`) {
		t.Errorf("the reviewer is not told what kept the allow rule from matching: %s", v.Why)
	}
}

func TestStrictestRuleWinsInAnyOrder(t *testing.T) {
	all := []string{
		`{name: a, tier: read, tools: ["*", "custom:*", "custom:t"], then: allow, why: A.}`,
		`{name: b, tier: controlled, tools: ["custom:*"], when: input.n > 0, then: review, why: B., review: {approvers: [{role: qa}]}}`,
		`{name: c, tier: draft, tools: ["custom:t"], when: input.n > 1, then: review, why: C.}`,
		`{name: d, tier: draft, tools: ["custom:t"], when: input.n > 2, then: deny, why: D.}`,
	}
	for n, want := range []string{
		"allow read A. a 0", "review controlled B. ba 1", "review controlled B. C. bca 2", "deny controlled D. dbca 0",
	} {
		for range 2 {
			slices.Reverse(all)
			v := judge(t, rules(t, all...), callT(fmt.Sprintf(`{"n": %d}`, n)))
			names := ""
			for _, m := range v.Rules {
				names += m.Name
			}
			if got := fmt.Sprintf("%s %s %s %s %d", v.Then, v.Tier, v.Why, names, len(v.Reviews)); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestUnclearCallNeedsEveryReviewItMightHaveNeeded(t *testing.T) {
	for _, tc := range []struct{ rules, want []string }{
		{[]string{when(review, "input.absent")}, []string{"r", ""}},
		{[]string{when(review, "input.absent"), openRule}, []string{"r"}},
		{[]string{when(deny, "input.absent"), openRule}, []string{""}},
		{[]string{when(deny, "input.absent"), `{name: s, tier: read, tools: ["*"], then: review, why: S.}`}, []string{"s", ""}},
	} {
		v := judge(t, rules(t, tc.rules...), callT(`{}`))
		var got []string
		for _, r := range v.Reviews {
			got = append(got, r.Rule)
		}
		if !slices.Equal(got, tc.want) || !strings.Contains(v.Why, "no such key: absent") {
			t.Errorf("%v: reviews %q, want %q (%s)", tc.rules, got, tc.want, v.Why)
		}
	}
}

func TestCallersDoubtStopsAnAllowButNotADenial(t *testing.T) {
	doubted := func(input string) policy.Call {
		c := callT(input)
		c.Doubts = []string{"the permission is unknown"}
		return c
	}
	p := rules(t, openRule, when(deny, "has(input.x)"))
	cases{review: {`{}`}, deny: {`{"x": 1}`}}.run(t, p, doubted)
	if v := p.Judge(doubted(`{}`)); !strings.Contains(v.Why, "the permission is unknown") {
		t.Errorf("the reviewer is told: %s", v.Why)
	}
}

func TestPanicDeniesWithTheCause(t *testing.T) {
	var broken *policy.Policy
	if v := broken.Judge(bash("ls")); v.Then != deny || !strings.Contains(v.Why, "nil pointer") {
		t.Errorf("got %+v", v)
	}
}

func TestFailedRecordLeavesTheVerdictAlone(t *testing.T) {
	p := rules(t, `{name: r, tier: read, tools: ["*"], then: allow, why: R., record: {id: input.id, version: input.v}}`)
	for input, want := range map[string]*verdict.Record{
		`{}`: nil, `{"id": [1]}`: nil, `{"id": "D-1"}`: {Rule: "r", ID: "D-1"}, `{"v": 2}`: {Rule: "r", Version: "2"},
	} {
		if v := judge(t, p, callT(input)); v.Then != allow || !cmp.Equal(v.Record, want) {
			t.Errorf("%s: got %s with %+v", input, v.Then, v.Record)
		}
	}
}

func TestRuleForOneToolMatchesNoOther(t *testing.T) {
	tools := []agentconfig.Tool{
		0: builtin("read"), 1: mcp("a", "read"), 2: mcp("b", "read"), 3: custom("read"), 4: custom("mcp:a/read"),
		5: builtin("mcp:a/read"), 6: mcp("a/b", "read"), 7: mcp("a", "b/read"), 8: mcp("a", "read_all"), 9: builtin("custom:read"),
		10: mcp("", "read"), 11: {Name: "read"}, 12: mcp("*", "*"), 13: mcp("A", "read"),
	}
	for pattern, want := range map[string][]int{
		"read": {0}, "re*": {0}, "mcp:a/read": {1}, "custom:read": {3}, "mcp:a/*": {1, 7, 8}, "mcp:*/read": {1, 2, 6, 13},
		"mcp:a/r*d*l": {8}, "mcp:a*b/read": {6}, "mcp:a/read*read": nil, "custom:*": {3, 4}, "mcp:*": {1, 2, 6, 7, 8, 12, 13},
		"*": {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13},
	} {
		p := rules(t, fmt.Sprintf(`{name: r, tier: read, tools: [%q], then: allow, why: R.}`, pattern))
		var got []int
		for i, tool := range tools {
			if judge(t, p, call(tool, `{"mcp_server_name": "a", "name": "read", "tool": {"name": "read"}}`)).Then == allow {
				got = append(got, i)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s allows tools %v, want %v", pattern, got, want)
		}
	}
}

func TestSessionCannotEscapeAWorkflowsRules(t *testing.T) {
	workflows := []string{"  - {name: trial, metadata: {mode: trial}}\n", "  - {name: batch, agents: [agent_b]}\n"}
	for range 2 {
		slices.Reverse(workflows)
		p := parse(t, source(
			`{name: try, tier: read, tools: ["custom:*"], workflows: [trial], then: allow, why: T.}`,
			`{name: both, tier: read, tools: ["custom:look"], workflows: [trial, batch], then: allow, why: B.}`,
			`{name: stop, tier: controlled, tools: ["custom:ship"], workflows: [batch], then: deny, why: S.}`,
		)+"workflows:\n"+strings.Join(workflows, ""))
		trial := map[string]string{"mode": "trial"}
		if name, governed := p.Workflow("agent_b", trial); name != "batch+trial" || !governed {
			t.Errorf("a session in both is in %q", name)
		}
		if name, governed := p.Workflow("agent_x", map[string]string{"mode": "live"}); name != "" || governed {
			t.Errorf("a session in neither is governed in %q", name)
		}
		for _, tc := range []struct {
			placed, agent string
			metadata      map[string]string
			want          cases
		}{
			{"trial", "agent_x", trial, cases{allow: {"look", "ship", "other"}}},
			{"trial", "agent_x", nil, cases{allow: {"ship"}}},
			{"batch+trial", "agent_b", trial, cases{allow: {"look"}, deny: {"ship"}, review: {"other"}}},
			{"batch", "agent_b", trial, cases{allow: {"look"}, deny: {"ship"}, review: {"other"}}},
			{"trial", "agent_b", trial, cases{deny: {"ship"}}},
			{"renamed", "agent_x", trial, cases{review: {"look", "ship"}}},
			{"", "", nil, cases{review: {"look", "ship"}}},
		} {
			tc.want.run(t, p, func(name string) policy.Call {
				c := call(custom(name), `{}`)
				c.Session, c.Agent.ID = policy.Session{Workflow: tc.placed, Metadata: tc.metadata}, tc.agent
				return c
			})
		}
	}
}

func TestJudgingIsSafeForConcurrentUse(t *testing.T) {
	p := lab(t)
	calls := []policy.Call{amendment, bash("ls | wc"), bash("rm x"), write("/mnt/notes/x"), call(amendment.Tool, `{"status": 1}`)}
	var wg sync.WaitGroup
	for _, c := range slices.Repeat(calls, 2) {
		want := p.Judge(c)
		wg.Go(func() {
			for range 20 {
				got := p.Judge(c)
				if diff := cmp.Diff(want, got); diff != "" {
					t.Error(diff)
				}
				for _, r := range got.Reviews {
					clear(r.Approvers) // a verdict is its holder's to change
				}
			}
		})
	}
	wg.Wait()
}
