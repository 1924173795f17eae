package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

const maxPathBytes = 4096

// target is the file that a call touches. The tool's working directory and its links are not known.
type target struct {
	path  string   // cleaned; absolute or relative
	tree  bool     // the call also reads everything below path
	doubt *finding // why path may not be what the tool opens; nil if it is
}

func (s *subject) target() *target {
	if s.file == nil {
		s.file = readTarget(s)
	}
	return s.file
}

func readTarget(s *subject) *target {
	t := &target{tree: s.tool.Name == "glob" || s.tool.Name == "grep"}
	field := "file_path"
	if t.tree {
		field = "path"
	}
	name, ok := s.text(field)
	if t.tree && s.vars.InputErr == nil && (ok || !s.has(field)) {
		name = cmp.Or(name, ".")
	}
	if name == "" {
		return &target{doubt: new(s.lacks(field))}
	}
	if s.tool.Name == "glob" {
		pattern, ok := s.text("pattern")
		switch {
		case !ok:
			t.doubt = new(s.lacks("pattern"))
		case ambiguous(pattern), climbs.MatchString(pattern), path.IsAbs(pattern) && s.has(field):
			t.doubt = &finding{unsure, "the search may leave its folder through the pattern", pattern}
		case path.IsAbs(pattern):
			name, _ = doublestar.SplitPattern(pattern)
		}
	}
	if len(name) > maxPathBytes {
		return &target{doubt: &finding{answer: unsure, phrase: fmt.Sprintf("the path is longer than %d bytes", maxPathBytes)}}
	}
	if ambiguous(name) {
		t.doubt = &finding{unsure, "tools differ on the meaning of the path", name}
	}
	t.path = path.Clean(name)
	return t
}

// climbs matches, in a glob pattern, two dots that braces or brackets could bring together, and an
// alternative that is empty or starts from the root or a home folder.
var climbs = regexp.MustCompile(`\.[{}\[\]]*\.|\.[,}]|[{,][/~,}]`)

func ambiguous(name string) bool {
	return strings.HasPrefix(name, "~") || strings.TrimSpace(name) != name ||
		strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.In(r, unicode.Cc, unicode.Cf) })
}

// pathPattern is a doublestar pattern. It is absolute, starts with "**", or is relative to the working directory.
type pathPattern string

func parsePathPattern(s string) (pathPattern, error) {
	switch {
	case !doublestar.ValidatePattern(s):
		return "", errors.New("a bracket or brace is not closed")
	case ambiguous(s), slices.Contains(strings.Split(s, "/"), ".."):
		return "", errors.New(`write it in full, with no "~", ".." or backslash`)
	case strings.HasSuffix(s, "/"):
		return "", fmt.Errorf("it ends in a slash (did you mean %q?)", s+"**")
	case s == ".":
		return "", errors.New(`it names no file (did you mean "**"?)`)
	case strings.HasPrefix(s, "{"):
		return "", errors.New("it starts with alternatives; list them one by one")
	}
	return pathPattern(path.Clean(s)), nil
}

func (p pathPattern) floats() bool { return p == "**" || strings.HasPrefix(string(p), "**/") }

// covers reports whether all that t touches is certainly inside p.
func (p pathPattern) covers(t *target) bool {
	if t.path == ".." || strings.HasPrefix(t.path, "../") || !p.floats() && path.IsAbs(string(p)) != path.IsAbs(t.path) {
		return false
	}
	return (!t.tree || p == "**" || strings.HasSuffix(string(p), "/**")) && doublestar.MatchUnvalidated(string(p), t.path)
}

// holds reports whether pattern matches name or a folder above it.
func holds(pattern, name string) bool {
	return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
}

// touches says whether anything that t touches is inside p.
func (p pathPattern) touches(t *target) finding {
	if holds(string(p), t.path) {
		return finding{yes, "the path is", t.path}
	}
	pattern, name := strings.ToLower(string(p)), strings.ToLower(t.path)
	anchored, absolute := path.IsAbs(pattern), path.IsAbs(name)
	oneName := p.floats() && strings.Count(pattern, "/") == 1
	switch {
	case holds(pattern, name):
		return finding{unsure, "some file systems ignore the case of the path", t.path}
	case !absolute && (anchored || p.floats() && !oneName), !anchored && holds("**/"+pattern, name):
		return finding{unsure, "the working directory is not known, and the path is", t.path}
	case t.tree && (!anchored || leadsTo(name, pattern)):
		return finding{unsure, "the search may reach a listed path from", t.path}
	}
	return finding{answer: no}
}

// leadsTo reports whether something below the folder dir could match pattern. Both are absolute.
func leadsTo(dir, pattern string) bool {
	base, rest := doublestar.SplitPattern(pattern)
	within := func(inner, outer string) bool {
		return strings.HasPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/")
	}
	return within(base, dir) || within(dir, base) && (strings.Contains(rest, "/") || rest == "**")
}

func (l *loader) paths(entries []node, every bool) func(*subject) finding {
	listed := parseAll(l, entries, "path", parsePathPattern)
	return func(s *subject) finding {
		t := s.target()
		if every {
			switch {
			case t.doubt != nil:
				return *t.doubt
			case slices.ContainsFunc(listed, func(p pathPattern) bool { return p.covers(t) }):
				return finding{yes, "the path is", t.path}
			}
			return finding{no, "it does not list the path", t.path}
		}
		result := finding{answer: no}
		for _, p := range listed {
			if f := p.touches(t); f.answer == yes && t.path != "" {
				return f
			} else if f.answer == unsure {
				result = f
			}
		}
		if t.doubt != nil {
			return *t.doubt
		}
		return result
	}
}
