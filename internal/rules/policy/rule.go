package policy

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

var (
	strictness = []verdict.Then{verdict.Allow, verdict.Review, verdict.Deny}                       // loosest first
	tiers      = []verdict.Tier{verdict.Read, verdict.Draft, verdict.Controlled, verdict.Reserved} // lowest first
)

type rule struct {
	name      string
	tier      verdict.Tier
	then      verdict.Then
	why       string
	headline  template // nil for none
	tools     []Pattern
	workflows []string // empty for all
	matcher   *matcher // nil for none
	secrets   bool
	when      *expr.Expr          // nil for none
	limit     *limit              // nil for none
	review    verdict.Requirement // used only if then is Review
	record    *recordSource
}

func (r *rule) names(t agentconfig.Tool) bool {
	return slices.ContainsFunc(r.tools, func(p Pattern) bool { return p.Matches(t) })
}

// isConditional reports whether the rule can miss a call to its tools, in its workflows.
func (r *rule) isConditional() bool {
	return r.when != nil || r.matcher != nil || r.secrets || r.limit != nil
}

// test says whether the rule matches a call to one of its tools. atLimit is true if only its limit stands in the way.
func (r *rule) test(c *parsedCall) (f finding, atLimit bool) {
	f = r.covers(c)
	if r.limit == nil || f.answer != yes {
		return f, false
	}
	f = c.both(f, r.fits(c))
	return f, f.answer != yes
}

func (r *rule) covers(c *parsedCall) finding {
	f := finding{answer: yes}
	if r.workflows != nil {
		f = r.inWorkflows(c)
	}
	if r.matcher != nil && f.answer != no {
		f = c.both(f, r.matcher.test(c))
	}
	if r.secrets && f.answer != no {
		f = c.both(f, c.secrets())
	}
	if r.when != nil && f.answer != no {
		f = c.both(f, r.condition(c))
	}
	return f
}

func (r *rule) condition(c *parsedCall) finding {
	holds, err := r.evaluate(c)
	switch {
	case err != nil:
		return finding{unsure, "its condition fails with", err.Error()}
	case holds:
		return finding{answer: yes, phrase: "the condition holds: " + r.when.Source}
	default:
		return finding{answer: no, phrase: "its condition is false: " + r.when.Source}
	}
}

// match describes the rule for a verdict. f is the result of its test, and is yes or unsure.
func (r *rule) match(f finding, c *parsedCall) verdict.Match {
	m := verdict.Match{Name: r.name, Tier: r.tier, Then: r.then, Why: r.why, Unsure: f.answer == unsure}
	if f.phrase == "" {
		f.phrase = withQuote("the tool is", c.tool.String())
	}
	m.Because = c.explain(f)
	if m.Unsure && r.tier != verdict.Reserved {
		m.Then = verdict.Review
	}
	return m
}
