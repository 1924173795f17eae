package policy

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// AllowsOutright reports whether the policy allows a call whichever session it is of, and with no
// lookup. Of its input, only secrets can matter.
func (p *Policy) AllowsOutright(t agentconfig.Tool, input []byte) (allowed bool) {
	c := p.parseCall(Call{Tool: t, Input: input})
	for _, r := range p.rulesAbout(t) {
		switch {
		case r.secrets && c.secrets().answer == no:
			continue
		case r.then != verdict.Allow, r.record != nil && r.record.lookup != nil, p.dependsOnCriticality(r):
			return false
		}
		allowed = allowed || p.alwaysMatches(r, "")
	}
	return allowed && len(c.doubts) == 0
}

// Reserves reports whether a reserved rule denies every call of a tool, in one workflow or, if that is empty, in all.
func (p *Policy) Reserves(t agentconfig.Tool, workflow string) bool {
	return slices.ContainsFunc(p.rulesAbout(t), func(r *rule) bool { return r.tier == verdict.Reserved && p.alwaysMatches(r, workflow) })
}

// alwaysMatches reports whether r matches every call of its tools, in one workflow or, if that is empty, in all.
func (p *Policy) alwaysMatches(r *rule, in string) bool {
	missesOne := slices.ContainsFunc(p.workflows, func(w workflow) bool { return !slices.Contains(r.workflows, w.name) })
	applies := r.workflows == nil || !missesOne || slices.Contains(r.workflows, in)
	return applies && !r.isConditional()
}
