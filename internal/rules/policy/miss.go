package policy

import (
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Miss is an allow rule that does not cover a call.
type Miss struct {
	Name    string `json:"name"`
	Because string `json:"because"`
}

// Misses says, by name, why each allow rule about the call's tool does not cover it. If no allow rule
// is about that tool, it gives a few that are about one like it.
func (p *Policy) Misses(call Call) (misses []Miss) {
	allowRules := slices.DeleteFunc(p.rulesAbout(call.Tool), func(r *rule) bool { return r.then != verdict.Allow })
	if len(allowRules) == 0 {
		return p.nearMisses(call.Tool)
	}
	c := p.parseCall(call)
	for _, r := range allowRules {
		if f, _ := r.test(c); f.answer != yes {
			misses = append(misses, Miss{r.name, c.explain(f)})
		}
	}
	return misses
}

func (p *Policy) nearMisses(t agentconfig.Tool) (misses []Miss) {
	for _, r := range p.rules {
		i := slices.IndexFunc(r.tools, func(p Pattern) bool { return p.resembles(t) })
		if r.then == verdict.Allow && i >= 0 && len(misses) < maxMisses {
			about := withQuote("it is about", r.tools[i].String())
			misses = append(misses, Miss{r.name, withQuote(about+", not", t.String())})
		}
	}
	return misses
}

// resembles reports whether p, which does not match t, may have been meant to.
func (p Pattern) resembles(t agentconfig.Tool) bool {
	sameServer := t.Kind == agentconfig.MCP && strings.EqualFold(p.Server, t.Server)
	sameName := p.Name != "*" && wildcard(p.Name, t.Name)
	mistypedServer := t.Kind == agentconfig.MCP && p.Name == "*" && yamltree.Resembles(p.Server, t.Server)
	mistypedTool := t.Kind != agentconfig.Builtin && yamltree.Resembles(p.String(), t.String())
	return sameServer || sameName || mistypedServer || mistypedTool
}
