package system

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// minMasked keeps a stand-in for a token, such as "x", from being cut out of every answer.
const minMasked = 6

// Mask takes the token out of what a system has answered.
func (t Token) Mask(text []byte) []byte {
	if len(t.value) < minMasked || !bytes.Contains(text, []byte(longestPlainPart(t.value))) {
		return text
	}
	return spellings(t.value).ReplaceAllLiteral(text, []byte("***"))
}

// mayBeEscaped reports whether JSON, a URL or HTML could have r in another form.
func mayBeEscaped(r rune) bool {
	return r > unicode.MaxASCII || (!unicode.IsLetter(r) && !unicode.IsDigit(r))
}

func longestPlainPart(token string) string {
	parts := append(strings.FieldsFunc(token, mayBeEscaped), "")
	return slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
}

// spellings matches a token as it is, and as JSON at any depth, a URL or HTML may escape it.
func spellings(token string) *regexp.Regexp {
	var pattern strings.Builder
	for _, r := range token {
		if mayBeEscaped(r) {
			fmt.Fprintf(&pattern, `(?i:\\+u%04[1]x|%%%02[1]x|&#x0*%[1]x;|&#%[1]d;|\\*\x{%[1]x})`, r)
		} else {
			pattern.WriteRune(r)
		}
	}
	return regexp.MustCompile(pattern.String())
}
