package console

import (
	"fmt"
	"html/template"
	"strings"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// text returns untrusted text as HTML, with its credentials masked. Hidden characters and broken
// UTF-8 become marked escapes, which text that only spells out an escape cannot imitate.
func text(s string) template.HTML { return wholeText(secret.Mask(s)) }

// line is text for a value that has to stay on one line.
func line(s string) template.HTML { return wholeLine(secret.Mask(s)) }

// wholeText and wholeLine do not mask. They are for a dossier's input, which is masked already
// unless the reader can sign it.
func wholeText(s string) template.HTML { return marked(s, visible.Hidden) }

func wholeLine(s string) template.HTML {
	return marked(s, func(r rune) bool { return r == '\n' || r == '\t' || visible.Hidden(r) })
}

const markStart, markEnd = `<mark>`, `</mark>`

func marked(s string, hidden func(rune) bool) template.HTML {
	var b strings.Builder
	shown := 0
	for i, r := range s {
		_, size := utf8.DecodeRuneInString(s[i:])
		var escape string
		switch {
		case r == utf8.RuneError && size == 1:
			escape = fmt.Sprintf("<0x%02X>", s[i])
		case hidden(r):
			escape = visible.Escape(r)
		default:
			continue
		}
		b.WriteString(template.HTMLEscapeString(s[shown:i]) + markStart + template.HTMLEscapeString(escape) + markEnd)
		shown = i + size
	}
	b.WriteString(template.HTMLEscapeString(s[shown:]))
	// bdi keeps right-to-left text from rearranging our own words around it.
	return template.HTML(`<bdi dir="ltr">` + strings.ReplaceAll(b.String(), markEnd+markStart, "") + `</bdi>`)
}

// opening returns the start of a passage that is too long to show at once, and otherwise nothing.
func opening(passage string) string {
	passage = secret.Mask(passage)
	if _, long := prose.Start(passage, 600); !long {
		return ""
	}
	start, _ := prose.Start(passage, 300)
	return start
}

// needs names the roles that have yet to sign.
func needs(needed []verdict.Approver) string {
	if verdict.Places(needed) == 1 {
		return needed[0].Who()
	}
	var roles []string
	for _, a := range needed {
		term := a.Term()
		if a.Count > 1 {
			term = fmt.Sprintf("%d × %s", a.Count, term)
		}
		roles = append(roles, term)
	}
	return strings.Join(roles, " and ")
}

// sentence turns an error's words, which begin with an ASCII letter or a sign, into a sentence.
func sentence(words string) string { return strings.ToUpper(words[:1]) + words[1:] + "." }
