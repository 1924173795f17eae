package shell

import (
	"cmp"
	"path"
	"strings"
)

const maxPathBytes = 4096

// use is a word that a line treats as a path.
type use struct {
	word   word
	dir    string
	tree   bool
	writes bool
}

func (t *trace) touch(u use) {
	if !u.word.is("-") && !u.word.is("/dev/null") && t.step(len(u.dir)/bytesInStep) {
		t.uses = append(t.uses, u)
	}
}

// Path is something that a line may read or change.
type Path struct {
	Name    string // cleaned; a relative one starts from a folder that is not known. Empty if Unknown is set.
	Glob    bool   // the shell expands wildcards in Name
	Tree    bool   // so may all that is below it be
	Writes  bool   // it may be changed, and not only read
	Unknown Reason // why it could be any path; zero if it has a Name
}

// Paths lists what the line may read or change. Of a program that it does not know, it has only the
// arguments that follow a listed prefix, and the working folder.
func (l *Line) Paths(listed []Prefix) []Path {
	t := l.follow()
	paths := make([]Path, 0, len(t.uses)+len(t.others))
	for _, u := range t.uses {
		paths = append(paths, u.path())
	}
	if t.lost.Phrase != "" {
		paths = append(paths, Path{Unknown: t.lost, Writes: t.refusal.Phrase != ""})
	}
	for _, c := range t.others {
		paths = append(paths, c.paths(max(1, listedLength(listed, c.words)))...)
	}
	return paths
}

// paths takes each argument from first on for a path, and so whatever could be the value of an option.
func (c other) paths(first int) []Path {
	program := c.words[0].program()
	_, isReader := readers[program]
	writes := !isReader || Prefix{words: []string{program}, program: program}.Risk() != ""
	paths := []Path{use{word: here, dir: c.dir, tree: true, writes: writes && c.dir != anyDir}.path()}
	if isReader || !c.words[0].exact || program == "find" || runsOthers(program) {
		paths = append(paths, Path{Unknown: c.reason, Writes: writes})
	}
	for _, w := range c.words[first:] {
		for _, value := range possiblePaths(w) {
			paths = append(paths, use{value, c.dir, true, writes}.path())
		}
	}
	return paths
}

// possiblePaths finds the path in x, --file=x, of=x, -f/x and @/x.
func possiblePaths(w word) (values []word) {
	add := func(text string) {
		value := w
		value.text = text
		values = append(values, value)
	}
	if !strings.HasPrefix(w.text, "-") || !w.exact {
		add(w.text)
	}
	if _, value, found := strings.Cut(w.text, "="); found {
		add(value)
	} else if attached := strings.HasPrefix(w.text, "@") || strings.HasPrefix(w.text, "-"); attached && strings.Contains(w.text, "/") {
		add(w.text[1:])
		add(w.text[strings.IndexByte(w.text, '/'):])
	}
	return values
}

func (u use) path() Path {
	name, known := resolve(u.word, u.dir)
	if !known {
		return Path{Unknown: Reason{"it is known only at run time where this leads:", cmp.Or(u.word.text, "$")}, Writes: u.writes}
	}
	p := Path{Name: name, Glob: u.word.glob, Tree: u.tree, Writes: u.writes}
	// With the option globstar, ** crosses folders.
	if before, _, crosses := strings.Cut(name, "**"); crosses && p.Glob {
		p.Name, p.Tree = path.Dir(before+"x"), true
	}
	return p
}

// resolve returns the clean path for which w stands in dir. It reports false if that is not known.
func resolve(w word, dir string) (string, bool) {
	if !w.exact && !w.glob {
		return "", false
	}
	name := w.text
	if !path.IsAbs(name) {
		name = dir + "/" + name
	}
	if len(name) > maxPathBytes {
		return "", false
	}
	depth, afterWildcard := 0, false
	for part := range strings.SplitSeq(name, "/") {
		wild := w.glob && strings.ContainsAny(part, "*?[")
		mayBe := func(name string) bool { return part == name || (wild && MayMatch(part, name)) }
		// Before bash 5.2, .* matches the folder above.
		mayClimb := (wild && part[0] == '.' && mayBe("..")) || (afterWildcard && part == "..")
		// These two have links to the root and to the working folder.
		linksAway := depth == 0 && path.IsAbs(name) && (mayBe("proc") || mayBe("dev"))
		switch {
		case mayClimb, linksAway:
			return "", false
		case part == "..":
			depth = max(0, depth-1)
		case part != "" && part != ".":
			depth++
		}
		afterWildcard = afterWildcard || wild
	}
	return path.Clean(name), true
}

// MayMatch reports whether one file name could fit two patterns. It goes by what they start and end with.
func MayMatch(a, b string) bool {
	headA, tailA, wildA := ends(a)
	headB, tailB, wildB := ends(b)
	fits := func(has func(s, end string) bool, x, y string) bool {
		return (wildB && has(x, y)) || (wildA && has(y, x))
	}
	return a == b || (fits(strings.HasPrefix, headA, headB) && fits(strings.HasSuffix, tailA, tailB))
}

// ends returns the text before a pattern's first wildcard and after its last. With none, both are all of it.
func ends(pattern string) (head, tail string, wild bool) {
	first := strings.IndexAny(pattern, "*?[{")
	if first < 0 {
		return pattern, pattern, false
	}
	return pattern[:first], pattern[strings.LastIndexAny(pattern, "*?[]{}")+1:], true
}
