package console_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/view/audit"
)

// asReceived is what a page quotes from the log, a file or the reader.
var asReceived = regexp.MustCompile(`(?s)<pre\b.*?</pre>|<textarea\b.*?</textarea>|<div class="diff">.*?</div></div>`)

// machineWords matches our own codes, Go's spelling of durations and times, and the keys of records.
var machineWords = func() *regexp.Regexp {
	codes := fmt.Sprint(call.CustomClasses, call.NoPermission, call.Causes, audit.Signs)
	words := regexp.MustCompile(`[a-z]+(_[a-z]+)+`).FindAllString(codes, -1)
	words = append(words, "end_turn", "requires_action", "no_result", "outcome_unknown", "not_(delivered|granted|sent)",
		`rec_[0-9a-f]{8,}`, `(\d+h)?\d+m\d+s?`, `\+0000`)
	return regexp.MustCompile(`^(` + strings.Join(words, "|") + `)$`)
}()

// checkWords is given every page that any test here fetches or looks at.
func checkWords(t *testing.T, name, source string) {
	t.Helper()
	shown := html.UnescapeString(tags.ReplaceAllString(asReceived.ReplaceAllString(source, " "), " "))
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '+' }
	for word := range strings.FieldsFuncSeq(shown, separates) {
		if machineWords.MatchString(word) {
			before, _, _ := strings.Cut(shown, word)
			t.Errorf("%s shows a reader %s, after %q", name, word, before[max(len(before)-80, 0):])
			return
		}
	}
}
