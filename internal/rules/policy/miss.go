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

// Misses says, by name, why each allow rule about c's tool does not cover c. If no allow rule is
// about that tool, it gives a few that are about one like it.
func (p *Policy) Misses(c Call) (misses []Miss) {
	s := p.subject(c)
	var named bool
	var near []Miss
	for _, r := range p.rules {
		if r.then != verdict.Allow {
			continue
		}
		if r.names(c.Tool) {
			named = true
			if f := r.test(s); f.answer != yes {
				misses = append(misses, Miss{r.name, s.words(f)})
			}
		} else if i := slices.IndexFunc(r.tools, func(p Pattern) bool { return p.near(c.Tool) }); i >= 0 && len(near) < maxMisses {
			near = append(near, Miss{r.name, naming(naming("it is about", r.tools[i].String())+", not", c.Tool.String())})
		}
	}
	if named {
		return misses
	}
	return near
}

// near reports whether p, which does not match t, may have been meant to: it has t's server, or
// t's name under another server or kind, or a slip of the keyboard in it.
func (p Pattern) near(t agentconfig.Tool) bool {
	return t.Kind == agentconfig.MCP && strings.EqualFold(p.Server, t.Server) ||
		p.Name != "*" && wildcard(p.Name, t.Name) ||
		p.Name == "*" && yamltree.Resembles(p.Server, t.Server) && t.Kind == agentconfig.MCP ||
		t.Kind != agentconfig.Builtin && yamltree.Resembles(p.String(), t.String())
}
