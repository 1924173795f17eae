package shell

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word is what can be known of a shell word before it is expanded.
type word struct {
	text  string // without quotes; the parts that come from expansions are left out
	exact bool   // the program receives text, as one argument
	// When not exact, each argument that the word becomes starts with head and ends with tail.
	head, tail string
	glob       bool // it is not exact only because text has wildcards
	single     bool // it is not exact, but stays one argument
}

// is reports whether the word is certainly s.
func (w word) is(s string) bool { return w.exact && w.text == s }

// mayBe reports whether the word could expand to s.
func (w word) mayBe(s string) bool {
	if w.exact {
		return w.text == s
	}
	return strings.HasPrefix(s, w.head) && strings.HasSuffix(s, w.tail)
}

// mayBeOption reports whether the word could expand to something that starts with a hyphen.
func (w word) mayBeOption() bool {
	return strings.HasPrefix(w.text, "-") || (!w.exact && w.head == "")
}

// mayStartWith reports whether the word could expand to something that starts with the absolute path prefix.
func (w word) mayStartWith(prefix string) bool {
	if w.glob {
		return w.head != "" && (strings.HasPrefix(w.head, prefix) || strings.HasPrefix(prefix, w.head))
	}
	return !w.exact || strings.HasPrefix(w.text, prefix)
}

// program returns the name that w runs, wherever that is installed, in lower case for the sake
// of file systems that ignore it.
func (w word) program() string {
	return strings.ToLower(w.text[strings.LastIndexByte(w.text, '/')+1:])
}

func readWord(w *syntax.Word) word { return readWordWith(w, nil) }

// readWordWith is readWord where the values of some variables are known.
func readWordWith(w *syntax.Word, variables map[string]word) word {
	if lit := w.Lit(); lit != "" && !strings.ContainsAny(lit, `\*?[{~`) {
		return word{text: lit, exact: true}
	}
	b := wordBuilder{first: -1, variables: variables}
	for _, part := range w.Parts {
		b.add(part, false)
	}
	text := b.text.String()
	switch {
	case b.expands, b.substituted && b.braces: // $f{a,b} names the variables fa and fb
		return word{text: text, single: !b.splits && b.first < 0}
	case b.first < 0, text == "[", text == "{}":
		return word{text: text, exact: true}
	case text[b.first] == '~':
		// A user's name may follow the tilde, up to the next slash.
		user, _, _ := strings.Cut(text[b.first:], "/")
		b.last = max(b.last, b.first+len(user)-1)
	}
	glob := !b.braces && !b.tilde
	return word{text: text, head: text[:b.first], tail: text[b.last+1:], glob: glob, single: glob && !b.matches}
}

type wordBuilder struct {
	text        strings.Builder
	first, last int  // where in text the unquoted pattern characters are; first is -1 if there are none
	expands     bool // some part comes from a command, or a variable that is not known
	splits      bool // such a part may become several arguments
	variables   map[string]word
	substituted bool // some part is the value of one of variables

	matches, braces, tilde bool // the kinds of expansion that the word itself asks for
}

func (b *wordBuilder) add(part syntax.WordPart, quoted bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		b.literal(part.Value, quoted)
	case *syntax.SglQuoted:
		b.expands = b.expands || part.Dollar
		b.text.WriteString(part.Value)
	case *syntax.DblQuoted:
		b.expands = b.expands || part.Dollar
		for _, inner := range part.Parts {
			b.add(inner, true)
		}
	case *syntax.ParamExp:
		b.variable(part, quoted)
	default:
		b.expands, b.splits = true, b.splits || !quoted
	}
}

func (b *wordBuilder) variable(p *syntax.ParamExp, quoted bool) {
	name := variableName(p)
	value := b.variables[name]
	staysWhole := quoted || (value.text != "" && !strings.ContainsAny(value.text, " \t\n*?[](\\"))
	switch {
	case value.exact && staysWhole:
		b.substituted = true
		b.text.WriteString(value.text)
	case value.glob && quoted:
		b.substituted = true
		if b.first < 0 {
			b.first = b.text.Len() + len(value.head)
		}
		b.text.WriteString(value.text)
		b.last = b.text.Len() - len(value.tail) - 1
	default:
		one := name == "?" || (quoted && name != "" && name != "@")
		b.expands, b.splits = true, b.splits || !one
	}
}

// variableName returns the name in $name or ${name}, and "" for every other form.
func variableName(p *syntax.ParamExp) string {
	if p.Param == nil {
		return ""
	}
	length := int(p.End().Offset() - p.Pos().Offset())
	bare := p.Short && length == len("$")+len(p.Param.Value)
	if bare || (!p.Short && length == len("${}")+len(p.Param.Value)) {
		return p.Param.Value
	}
	return ""
}

var mixedCaseRange = regexp.MustCompile(`[A-Z]\.\.[a-z]|[a-z]\.\.[A-Z]`)

// bracesMakeSyntax reports whether brace expansion, which comes first, could leave something for bash
// to evaluate. {$,}{x@P} gives ${x@P}, and {Z..a} gives a backslash and a backquote.
func bracesMakeSyntax(w *syntax.Word) bool {
	var braces, risky bool
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			braces = braces || strings.Contains(lit.Value, "{")
			risky = risky || strings.Contains(lit.Value, "$") || (braces && mixedCaseRange.MatchString(lit.Value))
		}
	}
	return braces && risky
}

func (b *wordBuilder) literal(s string, quoted bool) {
	for i := 0; i < len(s); i++ {
		// Inside double quotes, a backslash escapes only a few characters.
		escapesNext := s[i] == '\\' && i+1 < len(s) && (!quoted || strings.IndexByte("$`\"\\", s[i+1]) >= 0)
		if escapesNext {
			i++
		} else if !quoted && b.isPatternCharacter(s[i]) {
			b.matches = b.matches || strings.IndexByte("*?[", s[i]) >= 0
			b.braces, b.tilde = b.braces || s[i] == '{', b.tilde || s[i] == '~'
			b.last = b.text.Len()
			if b.first < 0 {
				b.first = b.last
			}
		}
		b.text.WriteByte(s[i])
	}
}

// isPatternCharacter reports whether the shell would expand c, if it came next and had no quotes.
func (b *wordBuilder) isPatternCharacter(c byte) bool {
	switch c {
	case '*', '?', '[', '{':
		return true
	case ']', '}':
		return b.first >= 0
	case '~': // as in ~/x and a=~/x, but not in HEAD~1
		before := b.text.String()
		return before == "" || strings.HasSuffix(before, "=") || strings.HasSuffix(before, ":")
	}
	return false
}

func (w word) isOneWord() bool { return w.exact || w.single }
