package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// verdictInWords is a verdict in a few words, as in "review by 1 × qa".
func verdictInWords(v verdict.Verdict) string {
	if v.Then == verdict.Review {
		return "review by " + verdict.Describe(v.Approvers())
	}
	return string(v.Then)
}

// explain gives the reasons for a verdict as indented lines that are safe for a terminal.
func explain(v verdict.Verdict, misses []policy.Miss) string {
	var b strings.Builder
	line := func(format string, args ...any) {
		text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " ") // a condition can span lines
		b.WriteString("    " + visible.Line(text) + "\n")
	}
	switch {
	case strings.HasPrefix(v.Why, policy.NoRule) && len(v.Rules) == 0:
		line(policy.NoRule)
	case v.Then != verdict.Review && len(v.Rules) == 0:
		line("%s", v.Why)
	}
	for _, m := range v.Rules {
		switch {
		case m.Unsure:
			line("%s cannot tell, which means %s: %s", m.Name, m.Then, m.Because)
		case v.HeldByDoubt():
			line("%s would allow it, but for a doubt: %s", m.Name, m.Because)
		default:
			line("%s says %s: %s", m.Name, m.Then, m.Because)
		}
	}
	for _, m := range misses {
		line("%s does not allow it: %s", m.Name, m.Because)
	}
	for _, doubt := range v.Doubts {
		alreadyGiven := func(m verdict.Match) bool { return m.Unsure && strings.Contains(doubt, m.Because) }
		if !slices.ContainsFunc(v.Rules, alreadyGiven) {
			line("No rule may allow it. %s", doubt)
		}
	}
	if v.Then == verdict.Deny && len(v.Rules) > 0 {
		line("The agent is told: %s", v.Why)
	}
	return b.String()
}
