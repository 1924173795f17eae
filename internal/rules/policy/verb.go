package policy

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

var verbPattern = regexp.MustCompile(`^\{[a-z]+\}$`)

func (p Pattern) isVerb() bool {
	return strings.HasPrefix(p.Name, "{") && verbPattern.MatchString(p.Name)
}

var (
	// After one of commonVerbs, a word is taken for a noun, as in get_release_notes, until one of conjunctions.
	commonVerbs  = strings.Fields("add check count create describe download fetch find get list query read search show update verify view")
	conjunctions = []string{"and", "or", "then"}
)

// hasVerb reports whether a tool's name says that it does verb.
func hasVerb(name, verb string) bool {
	if !strings.Contains(strings.ToLower(name), verb) {
		return false
	}
	expectsVerb := true
	for _, word := range wordsOf(name) {
		if expectsVerb && word == verb {
			return true
		}
		expectsVerb = slices.Contains(conjunctions, word) || (expectsVerb && !slices.Contains(commonVerbs, word))
	}
	return false
}

var (
	wordStart    = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	afterAcronym = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)
)

// wordsOf splits desk_delete-ticket, deleteTicket and QMSDeleteTicket into words in lower case.
func wordsOf(name string) []string {
	lower := strings.ToLower(name)
	if lower != name {
		lower = strings.ToLower(afterAcronym.ReplaceAllString(wordStart.ReplaceAllString(name, "$1 $2"), "$1 $2"))
	}
	return strings.FieldsFunc(lower, func(r rune) bool { return !unicode.IsLetter(r) })
}

func (l *loader) checkVerbs(r *rule, n node) {
	if r.then == verdict.Allow && slices.ContainsFunc(r.tools, Pattern.isVerb) {
		l.Failf(n, "a verb in braces is only a guess at what a tool does, so it cannot allow; name the tools, as in get_*")
	}
}
