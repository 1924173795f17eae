package policy

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// LooksBack reports whether any rule about t asks about earlier calls. If none does, Judge does
// not use Call.Earlier.
func (p *Policy) LooksBack(t agentconfig.Tool) bool {
	return slices.ContainsFunc(p.rulesAbout(t), func(r *rule) bool { return r.when != nil && r.when.LooksBack })
}

// earlierByPattern adapts a verdict.Earlier for conditions, which give a tool pattern as text.
type earlierByPattern struct {
	verdict.Earlier
	patterns map[string]Pattern
}

func (l earlierByPattern) Count(pattern string) int {
	return l.Earlier.Count(l.patterns[pattern].Matches)
}

func (l earlierByPattern) Succeeded(pattern string) bool {
	return l.Earlier.Succeeded(l.patterns[pattern].Matches)
}

// earlierPatterns parses the tool patterns in r's condition, which was read from n.
func (l *loader) earlierPatterns(r *rule, n node) {
	if r.when == nil {
		return
	}
	for _, spelling := range r.when.AsksAbout {
		pattern, err := ParsePattern(spelling)
		if err != nil {
			l.Failf(n, "when: %v", err)
		}
		l.policy.askedAbout[spelling] = pattern
	}
}
