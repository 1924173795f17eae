package policy

import (
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// index finds the rules that may be about a tool without visiting the others. Its keys are patterns
// in which a field that holds a wildcard is "*" alone; its values are positions in Policy.rules.
type index map[Pattern][]int

func newIndex(rules []*rule) index {
	x := index{}
	for i, r := range rules {
		for _, key := range r.tools {
			if strings.Contains(key.Server, "*") {
				key.Server = "*"
			}
			if key.HasOpenName() {
				key.Name = "*"
			}
			x[key] = append(x[key], i)
		}
	}
	return x
}

// rulesAbout returns the rules whose tools cover t, in order of name.
func (p *Policy) rulesAbout(t agentconfig.Tool) []*rule {
	candidates := slices.Concat(
		p.index[Pattern(t)],
		p.index[Pattern{Kind: t.Kind, Server: t.Server, Name: "*"}],
		p.index[Pattern{Kind: t.Kind, Server: "*", Name: t.Name}],
		p.index[Pattern{Kind: t.Kind, Server: "*", Name: "*"}],
		p.index[everyTool],
	)
	slices.Sort(candidates)
	rules := make([]*rule, 0, len(candidates))
	for _, i := range slices.Compact(candidates) {
		if p.rules[i].names(t) {
			rules = append(rules, p.rules[i])
		}
	}
	return rules
}
