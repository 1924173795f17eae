// Package visible makes text from agents and people fit to show. It spells out the characters with
// which text can hide or rearrange itself, and masks the credentials in it.
package visible

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// Hidden reports whether r would be invisible, pass for a space, or act on the text around it.
// Newlines and tabs are not hidden.
func Hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return (r < ' ' || r == 0x7f) && r != '\n' && r != '\t'
	}
	const blankBraille = '\u2800'
	ignorable := unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	return ignorable || r == blankBraille || !unicode.IsPrint(r)
}

// Escape is how a hidden character is shown, such as <U+202E>.
func Escape(r rune) string { return fmt.Sprintf("<U+%04X>", r) }

// Text returns s with its credentials masked and its hidden characters escaped.
func Text(s string) string { return UnmaskedText(secret.Mask(s)) }

// UnmaskedText is Text without the masking. It is only for an input that its reader is about to sign.
func UnmaskedText(s string) string { return escape(s, Hidden) }

// Line is Text for a value that has to stay on one line and in one column.
func Line(s string) string {
	return escape(secret.Mask(s), func(r rune) bool { return r == '\n' || r == '\t' || Hidden(r) })
}

// Joined puts a person's own words, such as a reason, on one line. Their line breaks hide nothing, so they become spaces.
func Joined(words string) string { return lineBreaks.Replace(words) }

var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ")

// Cell is Line for a spreadsheet, which would otherwise take some values for formulas.
func Cell(s string) string {
	s = Line(s)
	if trimmed := strings.TrimLeft(s, " "); trimmed != "" && strings.ContainsAny(trimmed[:1], "=+-@") {
		return "'" + s
	}
	return s
}

func escape(s string, hidden func(rune) bool) string {
	var b strings.Builder
	for _, r := range s {
		if hidden(r) {
			b.WriteString(Escape(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
