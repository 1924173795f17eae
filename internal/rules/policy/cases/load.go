package cases

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

type node = yamltree.Node

var verdicts = []verdict.Then{verdict.Allow, verdict.Review, verdict.Deny, verdict.Ungoverned}

// Load reads the cases for p at path. A fault in the file reads "path:line: cause".
func Load(path string, p *policy.Policy) (*Suite, error) {
	src, err := yamltree.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the cases: %w", err)
	}
	return Parse(path, src, p)
}

// Parse reads the cases for p from src. An error reads "name:line: cause".
func Parse(name string, src []byte, p *policy.Policy) (*Suite, error) {
	root, err := yamltree.Parse(src)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	l := loader{policy: p, lines: map[string]int{}}
	for _, r := range p.Rules() {
		l.rules = append(l.rules, r.Name)
	}
	s := &Suite{policy: p}
	f := l.Fields(root, []string{"cases"})
	for _, n := range l.List(f["cases"]) {
		s.cases = append(s.cases, l.testCase(n))
	}
	if l.Err() != nil {
		return nil, fmt.Errorf("%s:%w", name, l.Err())
	}
	return s, nil
}

type loader struct {
	yamltree.Reader
	policy *policy.Policy
	rules  []string
	lines  map[string]int // of the cases so far, by name
}

func (l *loader) testCase(n node) testCase {
	f := l.Fields(n, []string{"name", "tool", "verdict"},
		"input", "evaluation", "workflow", "session", "agent", "earlier", "now", "record", "used", "rules", "approvers")
	c := testCase{name: l.Text(f["name"]), line: n.Line, verdict: yamltree.OneOf(&l.Reader, f["verdict"], "verdict", verdicts)}
	if first, ok := l.lines[c.name]; ok {
		l.Failf(f["name"], "the name %q is already used on line %d", c.name, first)
	}
	l.lines[c.name] = n.Line

	c.call = policy.Call{
		Tool: l.tool(f["tool"]), Input: l.object(f["input"]), Evaluation: l.object(f["evaluation"]),
		Session: l.session(f["session"]), Agent: l.agent(f["agent"]),
	}
	c.call.Earlier = l.earlier(f["earlier"], c.call)
	c.call.Now, c.call.Counting.Counters = l.time(f["now"]), l.used(f["used"])
	if f["record"].Present() {
		c.call.Fetched.Supposed = l.object(f["record"])
	}
	c.call.Session.Workflow, c.governed = l.Text(f["workflow"]), true
	if err := l.policy.CheckWorkflow(c.call.Session.Workflow); err != nil {
		l.Failf(f["workflow"], "%v", err)
	}
	// A case that says nothing of its session is about the rules alone.
	describesSession := c.call.Agent.ID != "" || c.call.Session.Metadata != nil
	if !f["workflow"].Present() && describesSession {
		c.call.Session.Workflow, c.governed = l.policy.Workflow(c.call.Agent.ID, c.call.Session.Metadata)
	}

	c.rules, c.approvers = l.ruleNames(f["rules"]), l.approvers(f["approvers"])
	if c.approvers != nil && c.verdict != verdict.Review {
		l.Failf(f["approvers"], "only a review has approvers")
	}
	return c
}

func (l *loader) tool(n node) agentconfig.Tool {
	text := l.Text(n)
	pattern, err := policy.ParsePattern(text)
	if err != nil {
		l.Failf(n, "%v", err)
	} else if strings.ContainsAny(text, "*{") {
		l.Failf(n, "a call is to one tool; write its name in place of the * or the braces")
	}
	return agentconfig.Tool(pattern)
}

// object reads keys and values as JSON. Text is passed on as it is, so a case can try broken JSON.
func (l *loader) object(n node) []byte {
	switch {
	case !n.Present():
		return []byte("{}")
	case n.Kind == yamltree.Text && strings.HasPrefix(strings.TrimSpace(n.Text), "{"):
		return []byte(n.Text)
	case n.Kind != yamltree.Map:
		l.Failf(n, "%s must hold keys and values, or a JSON object in quotes, not %s", n.Key, n.Kind)
	}
	return n.AppendJSON(nil)
}

func (l *loader) session(n node) policy.Session {
	f := l.Fields(n, nil, "id", "title", "environment", "metadata", "application", "started_by", "started_by_basis")
	s := policy.Session{ID: l.Text(f["id"]), Title: l.Text(f["title"]), Environment: l.Text(f["environment"])}
	s.Metadata = l.TextMap(f["metadata"])
	s.Application, s.StartedBy = l.Text(f["application"]), l.Text(f["started_by"])
	s.StartedByBasis = yamltree.OneOf(&l.Reader, f["started_by_basis"], "basis", []string{"verified", "asserted", "metadata"})
	if s.StartedBy != "" && s.StartedByBasis == "" {
		s.StartedByBasis = "asserted"
	}
	return s
}

func (l *loader) agent(n node) policy.Agent {
	f := l.Fields(n, nil, "id", "name", "model", "version")
	return policy.Agent{ID: l.Text(f["id"]), Name: l.Text(f["name"]), Model: l.Text(f["model"]), Version: l.number(f["version"])}
}

// number reads a whole number above zero. It returns 1 if n is absent.
func (l *loader) number(n node) int {
	number, err := strconv.ParseInt(cmp.Or(l.Text(n), "1"), 10, 32)
	if err != nil || number < 1 {
		l.Failf(n, "%s must be a whole number above zero", n.Key)
	}
	return int(number)
}

func (l *loader) time(n node) time.Time {
	if !n.Present() {
		return time.Time{}
	}
	t, err := policy.ParseTime(l.Text(n))
	if err != nil {
		l.Failf(n, "now %v", err)
	}
	return t
}

func (l *loader) used(n node) used {
	amount, err := policy.ParseAmount(cmp.Or(l.Text(n), "0"))
	if err != nil {
		l.Failf(n, "used %v", err)
	}
	return used(amount)
}

func (l *loader) earlier(n node, of policy.Call) (calls earlier) {
	input := rawjson.Canonical(of.Input)
	for _, item := range l.ListOrEmpty(n) {
		f := l.Fields(item, []string{"tool", "outcome"}, "input", "times")
		c := earlierCall{
			tool:    l.tool(f["tool"]),
			outcome: yamltree.OneOf(&l.Reader, f["outcome"], "outcome", outcomes),
			times:   l.number(f["times"]),
		}
		c.same = bytes.Equal(rawjson.Canonical(l.object(f["input"])), input) && c.tool == of.Tool
		calls = append(calls, c)
	}
	return calls
}

func (l *loader) ruleNames(n node) []string {
	if !n.Present() {
		return nil
	}
	names := []string{}
	for _, item := range l.ListOrEmpty(n) {
		names = append(names, yamltree.OneOf(&l.Reader, item, "rule", l.rules))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *loader) approvers(n node) (approvers []verdict.Approver) {
	for _, item := range l.List(n) {
		approvers = append(approvers, policy.ReadApprover(&l.Reader, item))
	}
	approvers = verdict.Tally(approvers)
	verdict.Sort(approvers)
	return approvers
}
