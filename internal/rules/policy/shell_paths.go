package policy

import (
	"path"
	"regexp"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/policy/shell"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

func (r *rule) guardsPaths() bool {
	return r.then != verdict.Allow && r.matcher != nil && r.matcher.paths != nil
}

// guardsReads reports whether r keeps its paths from a tool that reads, and not only from write and edit.
func (r *rule) guardsReads() bool {
	return r.guardsPaths() && (r.names(builtin("read")) || r.names(builtin("glob")) || r.names(builtin("grep")))
}

// opaqueCommand returns a listed command that may read more than its arguments show, or "".
func (r *rule) opaqueCommand() string {
	if r.matcher == nil {
		return ""
	}
	for _, prefix := range r.matcher.commands {
		if !prefix.IsUnderstood() {
			return prefix.String()
		}
	}
	return ""
}

// testPathsOfShell holds a call to bash against the rules that guard paths from the file tools. These are
// not about bash, so they are never sure of it: they ask for a person, and neither deny nor stop a session.
//
// A line that names a guarded path always meets its rule. One that only may reach it does so if it
// would be allowed on the word of a matcher. Any other already waits, or is allowed whatever it runs.
func (p *Policy) testPathsOfShell(c *parsedCall, hits []hit) (more []hit) {
	if len(p.pathRules) == 0 || c.tool != builtin("bash") || c.commandLine() == nil {
		return nil
	}
	listed, restsOnMatcher := allowedCommands(hits)
	paths := c.commandLine().Paths(listed)
	for _, r := range p.pathRules {
		outOfScope := r.workflows != nil && r.inWorkflows(c).answer == no
		if outOfScope || r.names(c.tool) || (r.secrets && c.secrets().answer == no) {
			continue
		}
		// A condition is written for the input of a file tool, so it cannot excuse the shell.
		f := r.reachedBy(paths)
		if f.answer == yes || (f.answer == unsure && restsOnMatcher) {
			m := verdict.Match{Name: r.name, Tier: r.tier, Then: verdict.Review, Why: r.why, Because: c.explain(f), Unsure: true}
			withoutRecord := *r // which is also read from a file tool's input
			withoutRecord.record = nil
			more = append(more, hit{rule: &withoutRecord, Match: m, onlyDoubts: f.answer == unsure})
		}
	}
	return more
}

// allowedCommands returns what the allow rules among hits list, and whether there are some and all have a matcher.
func allowedCommands(hits []hit) (listed []shell.Prefix, restsOnMatcher bool) {
	for _, h := range hits {
		if h.Then != verdict.Allow {
			continue
		}
		if h.rule.matcher == nil {
			return nil, false
		}
		listed, restsOnMatcher = append(listed, h.rule.matcher.commands...), true
	}
	return listed, restsOnMatcher
}

// reachedBy says whether any of a line's paths is among those that r guards.
func (r *rule) reachedBy(paths []shell.Path) finding {
	result := finding{answer: no}
	guardsReads := r.guardsReads()
	for _, used := range paths {
		if !guardsReads && !used.Writes {
			continue
		}
		for _, pattern := range r.matcher.paths {
			f := pattern.reachedBy(used)
			if f.answer == yes {
				return f
			}
			if result.answer == no {
				result = f
			}
		}
	}
	return result
}

func (p pathPattern) reachedBy(used shell.Path) finding {
	if used.Name == "" {
		return finding{unsure, used.Unknown.Phrase, used.Unknown.Quote}
	}
	if matchesOrContains(string(p), used.Name) {
		return finding{yes, "the command line names the path", used.Name}
	}
	// The shell may have left the folder from which a relative pattern starts.
	if !path.IsAbs(string(p)) && !p.anywhere() {
		p = "**/" + p
	}
	f := p.touches(&target{path: used.Name, tree: used.Tree})
	if f.answer == no && (used.Glob || used.Tree) && p.mayMeet(used) {
		return finding{unsure, "the command line may reach a listed path through", used.Name}
	}
	if f.answer == yes {
		f.answer = unsure
	}
	return f
}

// slashInBraces finds the alternatives that keep a pattern from being read name by name.
var slashInBraces = regexp.MustCompile(`\{.*/.*\}`)

// mayMeet reports whether a file could be both inside p and among those that a wildcard or a folder stands for.
func (p pathPattern) mayMeet(used shell.Path) bool {
	pattern := strings.ToLower(string(p))
	if slashInBraces.MatchString(pattern) {
		before, _, _ := strings.Cut(pattern, "{")
		pattern = before + "*"
	}
	names := func(s string) []string { return strings.FieldsFunc(s, func(r rune) bool { return r == '/' }) }
	return overlap(names(pattern), names(strings.ToLower(used.Name)), used.Tree)
}

func overlap(pattern, names []string, tree bool) bool {
	switch {
	case len(pattern) == 0:
		return true // a folder covers all that is in it
	case pattern[0] == "**":
		return overlap(pattern[1:], names, tree) || (len(names) > 0 && overlap(pattern, names[1:], tree))
	case len(names) == 0:
		return tree
	}
	return shell.MayMatch(pattern[0], names[0]) && overlap(pattern[1:], names[1:], tree)
}
