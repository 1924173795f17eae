package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

type node = yamltree.Node

// loader fills a Policy from a file's tree. The policy is usable only if Err is nil afterwards.
type loader struct {
	yamltree.Reader
	file   string
	policy *Policy
}

func (l *loader) warnf(n node, format string, args ...any) {
	l.policy.warnings = append(l.policy.warnings, fmt.Sprintf("%s:%d: ", l.file, n.Line)+fmt.Sprintf(format, args...))
}

func (l *loader) load(root node) {
	p := l.policy
	f := l.Fields(root, []string{"version"},
		"workflows", "rules", "unmatched", "started_by", "on_bypass", "operations", "custom_tools", "change_control", "systems", "gateway",
		"sitting")
	if version := l.Text(f["version"]); version != "1" {
		l.Failf(f["version"], "unknown version %q (this program reads version 1)", version)
	}
	p.startedBy = cmp.Or(l.Text(f["started_by"]), p.startedBy)
	onBypass := yamltree.OneOf(&l.Reader, f["on_bypass"], "on_bypass", []string{"stop", "record"})
	p.onlyRecordsBypass = onBypass == "record"
	changeControl := l.Fields(f["change_control"], []string{"approver"})
	p.changeApprover = l.role(changeControl["approver"])
	p.sitting = l.sitting(f["sitting"])
	p.unmatched = l.review(f["unmatched"], p.unmatched)
	p.operations = l.operations(f["operations"])
	p.customTools = l.customTools(f["custom_tools"])
	p.systems = l.systems(f["systems"])
	l.gateway(f["gateway"])
	l.workflows(f["workflows"])

	// This is the one list that may be empty, since a policy with no rules allows nothing.
	names := map[string]int{}
	for _, n := range l.ListOrEmpty(f["rules"]) {
		p.rules = append(p.rules, l.rule(n, names))
		if l.Err() != nil {
			return
		}
	}
	slices.SortFunc(p.rules, func(a, b *rule) int { return cmp.Compare(a.name, b.name) })
	p.index = newIndex(p.rules)
	p.pathRules = slices.DeleteFunc(slices.Clone(p.rules), func(r *rule) bool { return !r.guardsPaths() })
	l.checkLookupTools()
	l.warnOfIdleLimits()
}

// name reads a name that is not yet in taken, and notes its line there.
func (l *loader) name(n node, taken map[string]int) string {
	name := l.Text(n)
	if !printable(name) {
		l.Failf(n, "the name %q holds a character that cannot be printed", name)
	}
	if first, ok := taken[name]; ok {
		l.Failf(n, "the name %q is already used on line %d", name, first)
	}
	taken[name] = n.Line
	return name
}

func (l *loader) rule(n node, names map[string]int) *rule {
	f := l.Fields(n, []string{"name", "tier", "tools", "then"},
		"why", "headline", "when", "workflows", "commands", "read_only", "paths", "hosts", "secrets", "review", "record", "limit")
	r := &rule{
		name: l.name(f["name"], names),
		tier: yamltree.OneOf(&l.Reader, f["tier"], "tier", tiers),
		then: yamltree.OneOf(&l.Reader, f["then"], "verdict", strictness),
		why:  l.Text(f["why"]),
		when: l.expression(f["when"], expr.Condition),
	}
	switch {
	case r.tier == verdict.Controlled && r.then == verdict.Allow:
		l.Failf(f["then"], "a controlled rule cannot allow; use review or deny")
	case r.tier == verdict.Reserved && r.then != verdict.Deny:
		l.Failf(f["then"], "a reserved rule must deny")
	case r.then != verdict.Review && f["review"].Present():
		l.Failf(f["review"], "review has no effect on a rule that says then: %s", r.then)
	}
	if r.why == "" {
		r.why = fmt.Sprintf("The rule %q says to %s this call.", r.name, r.then)
		l.warnf(n, "the rule %q has no why, so nobody is told the reason for it", r.name)
	}
	r.headline = l.headline(f["headline"])
	r.tools = l.patterns(f["tools"])
	l.checkVerbs(r, f["tools"])
	l.earlierPatterns(r, f["when"])
	l.limitToWorkflows(r, f["workflows"])
	l.matcher(r, f)
	l.secrets(r, f["secrets"])
	l.ruleReview(r, n, f["review"])
	r.record = l.record(f["record"])
	l.checkRecordIsFetched(r, f["when"])
	l.limit(r, f["limit"])
	return r
}

// expression compiles n. It returns nil if n is absent.
func (l *loader) expression(n node, compile func(string) (*expr.Expr, error)) *expr.Expr {
	source := l.Text(n)
	if source == "" {
		return nil
	}
	e, err := compile(source)
	if err != nil {
		l.Failf(n, "%s: %v", n.Key, err)
	}
	return e
}

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}
