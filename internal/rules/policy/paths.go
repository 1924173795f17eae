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

func (c *parsedCall) target() *target {
	if c.file == nil {
		c.file = readTarget(c)
	}
	return c.file
}

func readTarget(c *parsedCall) *target {
	t := &target{tree: c.tool.Name == "glob" || c.tool.Name == "grep"}
	field := "file_path"
	if t.tree {
		field = "path"
	}
	name, isText := c.text(field)
	omitted := c.vars.InputErr == nil && !c.has(field)
	if t.tree && (isText || omitted) {
		name = cmp.Or(name, ".") // a search starts from the working directory by default
	}
	if name == "" {
		return &target{doubt: new(c.lacks(field))}
	}
	if c.tool.Name == "glob" {
		pattern, ok := c.text("pattern")
		switch {
		case !ok:
			t.doubt = new(c.lacks("pattern"))
		case ambiguous(pattern), leavesFolder.MatchString(pattern), path.IsAbs(pattern) && c.has(field):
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

// leavesFolder matches, in a glob pattern, two dots that braces or brackets could bring together,
// and an alternative that is empty or starts from the root or a home folder.
var leavesFolder = regexp.MustCompile(`\.[{}\[\]]*\.|\.[,}]|[{,][/~,}]`)

// ambiguous reports whether two tools could take name for different files.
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

// anywhere reports whether p matches below any folder.
func (p pathPattern) anywhere() bool { return p == "**" || strings.HasPrefix(string(p), "**/") }

// covers reports whether all that t touches is certainly inside p.
func (p pathPattern) covers(t *target) bool {
	aboveWorkingDirectory := t.path == ".." || strings.HasPrefix(t.path, "../")
	sameStart := p.anywhere() || path.IsAbs(string(p)) == path.IsAbs(t.path)
	if aboveWorkingDirectory || !sameStart {
		return false
	}
	coversTrees := p == "**" || strings.HasSuffix(string(p), "/**")
	if t.tree && !coversTrees {
		return false
	}
	return doublestar.MatchUnvalidated(string(p), t.path)
}

// matchesOrContains reports whether pattern matches name or a folder above it.
func matchesOrContains(pattern, name string) bool {
	return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
}

// touches says whether anything that t touches is inside p.
func (p pathPattern) touches(t *target) finding {
	if matchesOrContains(string(p), t.path) {
		return finding{yes, "the path is", t.path}
	}
	pattern, name := strings.ToLower(string(p)), strings.ToLower(t.path)
	anchored, absolute := path.IsAbs(pattern), path.IsAbs(name)
	// A pattern such as **/.env looks only at one name. A longer one may match the working directory too.
	readsFolders := anchored || (p.anywhere() && strings.Count(pattern, "/") != 1)
	switch {
	case matchesOrContains(pattern, name):
		return finding{unsure, "some file systems ignore the case of the path", t.path}
	case !absolute && readsFolders, !anchored && matchesOrContains("**/"+pattern, name):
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
	descends := strings.Contains(rest, "/") || rest == "**"
	return within(base, dir) || (within(dir, base) && descends)
}

func (l *loader) paths(m *matcher, n node, allows bool) callTest {
	listed := parseAll(l, l.List(n), "path", parsePathPattern)
	m.paths = listed
	if allows {
		return func(c *parsedCall) finding { return c.target().staysInside(listed) }
	}
	return func(c *parsedCall) finding { return c.target().touchesAny(listed) }
}

func (t *target) staysInside(listed []pathPattern) finding {
	switch {
	case t.doubt != nil:
		return *t.doubt
	case slices.ContainsFunc(listed, func(p pathPattern) bool { return p.covers(t) }):
		return finding{yes, "the path is", t.path}
	}
	return finding{no, "it does not list the path", t.path}
}

func (t *target) touchesAny(listed []pathPattern) finding {
	result := finding{answer: no}
	for _, p := range listed {
		f := p.touches(t)
		if f.answer == yes && t.path != "" {
			return f
		}
		if f.answer == unsure {
			result = f
		}
	}
	if t.doubt != nil {
		return *t.doubt
	}
	return result
}
