package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word is what can be known of a shell word before it is expanded.
type word struct {
	text  string // without quotes; the parts that come from expansions are left out
	exact bool   // the program receives text, as one argument
	// When not exact, each argument that the word becomes starts with head and ends with tail.
	head, tail string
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

// program returns the name that w runs, wherever that is installed, in lower case for the sake
// of file systems that ignore it.
func (w word) program() string {
	return strings.ToLower(w.text[strings.LastIndexByte(w.text, '/')+1:])
}

func readWord(w *syntax.Word) word {
	if lit := w.Lit(); lit != "" && !strings.ContainsAny(lit, `\*?[{~`) {
		return word{text: lit, exact: true}
	}
	b := wordBuilder{first: -1}
	for _, part := range w.Parts {
		b.add(part, false)
	}
	text := b.text.String()
	switch {
	case b.expands:
		return word{text: text}
	case b.first < 0, text == "[", text == "{}":
		return word{text: text, exact: true}
	case text[b.first] == '~':
		// A user's name may follow the tilde, up to the next slash.
		user, _, _ := strings.Cut(text[b.first:], "/")
		b.last = max(b.last, b.first+len(user)-1)
	}
	return word{text: text, head: text[:b.first], tail: text[b.last+1:]}
}

type wordBuilder struct {
	text        strings.Builder
	first, last int  // where in text the unquoted pattern characters are; first is -1 if there are none
	expands     bool // some part comes from a variable or a command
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
	default:
		b.expands = true
	}
}

func (b *wordBuilder) literal(s string, quoted bool) {
	for i := 0; i < len(s); i++ {
		// Inside double quotes, a backslash escapes only a few characters.
		escapesNext := s[i] == '\\' && i+1 < len(s) && (!quoted || strings.IndexByte("$`\"\\", s[i+1]) >= 0)
		if escapesNext {
			i++
		} else if !quoted && b.isPatternCharacter(s[i]) {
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
