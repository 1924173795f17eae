package policy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

type rule struct {
	name      string
	tier      verdict.Tier
	then      verdict.Then
	why       string
	tools     []Pattern
	workflows []string // empty for all
	matcher   *matcher // nil for none
	secrets   bool
	when      *expr.Expr          // nil for none
	review    verdict.Requirement // used only if then is Review
	record    *recordSource
}

// answer is whether a test holds. The zero value is the safe one for rules of every kind.
type answer int

const (
	unsure answer = iota
	yes
	no
)

// finding is an answer and its reason, which is put into words only if somebody will read it.
type finding struct {
	answer answer
	phrase string // empty if there is nothing worth saying
	quote  string // text from the input that ends the phrase, if any; see subject.words
}

// naming ends a phrase with untrusted text.
func naming(phrase, text string) string { return phrase + " " + strconv.Quote(shorten(text)) }

// both joins two tests that must both hold: a no outweighs a doubt, and a doubt outweighs a yes.
func (s *subject) both(f, g finding) finding {
	switch {
	case f.answer == yes && g.answer == yes && f.phrase != "":
		return finding{answer: yes, phrase: s.words(f) + ", and " + s.words(g)}
	case f.answer == yes, g.answer == no:
		return g
	default:
		return f
	}
}

// shorten bounds text that came from a call, and makes it valid UTF-8.
func shorten(s string) string {
	const limit = 200
	if len(s) > limit {
		s = s[:limit] + "…"
	}
	return strings.ToValidUTF8(s, "")
}

func (r *rule) names(t agentconfig.Tool) bool {
	return slices.ContainsFunc(r.tools, func(p Pattern) bool { return p.Matches(t) })
}

// test applies all of the rule but its tools.
func (r *rule) test(s *subject) finding {
	f := finding{answer: yes}
	if r.workflows != nil {
		f = r.inWorkflows(s)
	}
	if r.matcher != nil && f.answer != no {
		f = s.both(f, r.matcher.test(s))
	}
	if r.secrets && f.answer != no {
		f = s.both(f, s.secrets())
	}
	if r.when != nil && f.answer != no {
		f = s.both(f, r.condition(s))
	}
	return f
}

func (r *rule) condition(s *subject) finding {
	holds, err := r.when.Bool(&s.vars)
	switch {
	case err != nil:
		return finding{unsure, "its condition fails with", err.Error()}
	case holds:
		return finding{answer: yes, phrase: "the condition holds: " + r.when.Source}
	default:
		return finding{answer: no, phrase: "its condition is false: " + r.when.Source}
	}
}

// match reports a finding other than no.
func (r *rule) match(f finding, s *subject) verdict.Match {
	m := verdict.Match{Name: r.name, Tier: r.tier, Then: r.then, Why: r.why, Unsure: f.answer == unsure}
	if f.phrase == "" {
		f.phrase = naming("the tool is", s.tool.String())
	}
	m.Because = s.words(f)
	if m.Unsure && r.tier != verdict.Reserved {
		m.Then = verdict.Review
	}
	return m
}
