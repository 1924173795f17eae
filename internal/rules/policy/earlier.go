package policy

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// LooksBack reports whether any rule about t asks about earlier calls. If none does, Judge does
// not use Call.Earlier.
func (p *Policy) LooksBack(t agentconfig.Tool) bool {
	return slices.ContainsFunc(p.index.candidates(t), func(i int) bool {
		r := p.rules[i]
		return r.when != nil && r.when.LooksBack && r.names(t)
	})
}

// lookBack puts a condition's questions, which spell their patterns, to an Earlier.
type lookBack struct {
	verdict.Earlier
	patterns map[string]Pattern
}

func (l lookBack) Count(pattern string) int { return l.Earlier.Count(l.patterns[pattern].Matches) }

func (l lookBack) Succeeded(pattern string) bool {
	return l.Earlier.Succeeded(l.patterns[pattern].Matches)
}

// lookBack checks the patterns in r's condition, which was read from n.
func (l *loader) lookBack(r *rule, n node) {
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
