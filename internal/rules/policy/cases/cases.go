// Package cases runs the tests that are kept beside a policy: calls, and the verdicts they should get.
//
// The file's format is described in docs/reference/policy-testing.md.
package cases

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Suite is a file of cases, checked against the names in one policy.
type Suite struct {
	policy *policy.Policy
	cases  []testCase
}

type testCase struct {
	name     string
	line     int
	call     policy.Call
	governed bool

	verdict   verdict.Then
	rules     []string           // sorted; nil if any will do
	approvers []verdict.Approver // sorted; nil if any will do
}

// Failure is a case that did not get what it expected.
type Failure struct {
	Name    string
	Line    int
	Faults  []string // each as "expected ..., got ..."
	Verdict verdict.Verdict
	Misses  []policy.Miss
}

// Report is the result of a run.
type Report struct {
	Cases    int
	Failures []Failure
	Untested []string // the rules that no case matches for certain
}

// Run judges every case.
func (s *Suite) Run() Report {
	report := Report{Cases: len(s.cases)}
	tested := map[string]bool{}
	for _, c := range s.cases {
		v := verdict.ForUngoverned()
		if c.governed {
			v = s.policy.Judge(c.call)
		}
		for _, m := range v.Rules {
			tested[m.Name] = tested[m.Name] || !m.Unsure
		}
		if faults := c.faults(v); len(faults) > 0 {
			f := Failure{Name: c.name, Line: c.line, Faults: faults, Verdict: v}
			if c.governed {
				f.Misses = s.policy.Misses(c.call)
			}
			report.Failures = append(report.Failures, f)
		}
	}
	for _, r := range s.policy.Rules() {
		if !tested[r.Name] {
			report.Untested = append(report.Untested, r.Name)
		}
	}
	return report
}

func (c testCase) faults(v verdict.Verdict) (faults []string) {
	if v.Then != c.verdict {
		// The rest follows from the verdict, and would only bury it.
		return []string{fmt.Sprintf("expected %s, got %s", c.verdict, v.Then)}
	}
	rules := slices.Sorted(slices.Values(v.RuleNames()))
	if c.rules != nil && !slices.Equal(rules, c.rules) {
		want, got := strings.Join(c.rules, ", "), strings.Join(rules, ", ")
		faults = append(faults, fmt.Sprintf("expected the rules [%s], got [%s]", want, got))
	}
	if got := v.Approvers(); c.approvers != nil && !slices.EqualFunc(got, c.approvers, verdict.Approver.Equal) {
		faults = append(faults, fmt.Sprintf("expected approval by %s, got %s", verdict.Describe(c.approvers), verdict.Describe(got)))
	}
	return faults
}
