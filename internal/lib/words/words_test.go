package words_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/lib/words"
)

func termsOf(text string) []string {
	var set words.Set
	set.Add(text)
	return set.Sorted()
}

func finds(typed, text string) bool {
	terms := termsOf(text)
	return !slices.ContainsFunc(words.Seek(typed), func(s words.Sought) bool {
		return !slices.ContainsFunc(terms, func(term string) bool {
			return term == s.Term || (s.Prefix && strings.HasPrefix(term, s.Term))
		})
	})
}

func TestWhatMatches(t *testing.T) {
	for _, c := range []struct {
		typed, text string
		want        bool
	}{
		{"dev-0142", "Close DEV-0142.", true},
		{"0142", "Close DEV-0142.", true},
		{"DEV-01", "Close DEV-0142.", true},
		{"DEV-0142", "DEV-0007 and CAPA-0142", false},
		{"142", "Close DEV-0142.", true},
		{"7", "Close DEV-0007.", true},
		{"42", "Close DEV-0142.", false},
		{"20271111", `{"lot": "B20271111x"}`, true},
		{"sop/12.md", "/docs/SOP/12.md", true},
		{"trip chill", "The chiller tripped", true},
		{"ch", "The chiller tripped", false},
		{"anderung strasse", "ÄNDERUNG, Straße", true},
		{"Échantillon", "e\u0301chantillon", true},
		{"release", "re\u200blease", true},
		{"ＤＥＶ", "dev", true},
		{"ΔΟΚΙΜΗΣ", "δοκιμής", true},
		{"ОТКЛОН", "отклонение", true},
		{"報告", "逸脱報告書を閉じる", true},
		{"報告", "告知と情報", false},
		{"DEV-0142", "逸脱DEV-0142を閉じる", true},
		{"일탈", "일탈을 종료", true},
		{"कम", "काम", false},
	} {
		if got := finds(c.typed, c.text); got != c.want {
			t.Errorf("%q in %q: %t", c.typed, c.text, got)
		}
	}
}

func TestAHugeTextGivesBoundedTerms(t *testing.T) {
	var text strings.Builder
	text.WriteString(strings.Repeat("x", 1<<20))
	for i := range 100_000 {
		fmt.Fprintf(&text, " lot-%d", i)
	}
	if size := len(strings.Join(termsOf(text.String()), " ")); size > words.MaxBytes+100 || !finds("lot-9000", text.String()) {
		t.Errorf("the terms take %d bytes, or lack an early one", size)
	}
}

func FuzzATextFindsItselfAndHasNoSyntax(f *testing.F) {
	for _, seed := range []string{"DEV-0142", `a" OR b* NEAR(c) & !d:* \'`, "逸脱 Ärger\x00\xff", "ﬁ½ ㍿ İ ᏸ ℡"} {
		f.Add(seed)
	}
	harmless := regexp.MustCompile(`^[a-z0-9_\x{80}-\x{10FFFF}]{1,66}$`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, term := range termsOf(text) {
			if !harmless.MatchString(term) {
				t.Errorf("%q has the term %q", text, term)
			}
		}
		if len(text) < 1000 && !finds(text, text) {
			t.Errorf("%q does not find itself", text)
		}
	})
}
