package policy

import (
	"strconv"
	"strings"
)

// answer is whether a test holds. The zero value is the safe one for rules of every kind.
type answer int

const (
	unsure answer = iota
	yes
	no
)

// finding is an answer and its reason, which is put into words only if somebody will read it.
type finding struct {
	answer answer
	phrase string // empty if there is nothing worth saying
	quote  string // text from the input that ends the phrase, if any; see parsedCall.explain
}

// withQuote ends a phrase with untrusted text, in quotes and cut short.
func withQuote(phrase, text string) string { return phrase + " " + strconv.Quote(shorten(text)) }

// shorten bounds text that came from a call, and makes it valid UTF-8.
func shorten(s string) string {
	const limit = 200
	if len(s) > limit {
		s = s[:limit] + "…"
	}
	return strings.ToValidUTF8(s, "")
}

// both joins two tests that must both hold: a no outweighs a doubt, and a doubt outweighs a yes.
func (c *parsedCall) both(f, g finding) finding {
	switch {
	case f.answer == yes && g.answer == yes && f.phrase != "":
		return finding{answer: yes, phrase: c.explain(f) + ", and " + c.explain(g)}
	case f.answer == yes, g.answer == no:
		return g
	default:
		return f
	}
}

// explain spells out f. Nothing is quoted from an input that holds a secret anywhere, because a quote
// may have been cut short or put in lower case, and would no longer be recognised as one.
func (c *parsedCall) explain(f finding) string {
	switch {
	case f.quote == "":
		return f.phrase
	case c.secrets().answer == yes:
		return f.phrase + " [not shown: the input holds a secret]"
	}
	return withQuote(f.phrase, f.quote)
}
