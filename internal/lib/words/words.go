// Package words turns text into the terms of a search index. Both databases are given the same
// terms, and neither reads the text itself, so they find the same calls.
//
// A word is a run of letters and digits, without case or accents. In scripts that put no space
// between words, each character is one. Words that touch, or have only a joiner between them, also
// make a pair. So DEV-0142 is not found in "DEV-0007 and CAPA-0142".
package words

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

const (
	// MaxBytes bounds the different terms of one text, and keeps them within what PostgreSQL can index.
	MaxBytes = 256 << 10
	// maxWord is how many of a word's characters count.
	maxWord = 32
	// minPrefix is how many characters a typed term needs to find longer ones.
	minPrefix = 3
	// minNumber is how many digits a number inside a word needs to be a term. A digest has many shorter ones.
	minNumber = 3

	joiners  = "-_./:@'’‐‑–"
	pairMark = "_" // before each word of a pair
)

var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

// Set is the terms of some texts. Its zero value is empty.
type Set struct {
	terms map[string]bool
	bytes int
}

// Add takes in the terms of a text, until the set is full.
func (s *Set) Add(text string) {
	for run := range runs(text) {
		for i, word := range run {
			s.add(word)
			s.addNumbers(word)
			if i > 0 {
				s.add(pair(run[i-1], word))
			}
		}
		if s.Full() {
			return
		}
	}
}

// addNumbers lets the number in an id be typed without the letters or the zeros before it.
func (s *Set) addNumbers(word string) {
	for number := range strings.FieldsFuncSeq(word, func(r rune) bool { return r < '0' || r > '9' }) {
		if len(number) >= minNumber {
			s.add(number)
			s.add(cmp.Or(strings.TrimLeft(number, "0"), number))
		}
	}
}

func (s *Set) add(term string) {
	if s.terms == nil {
		s.terms = make(map[string]bool, 48)
	}
	if !s.Full() && !s.terms[term] {
		s.terms[term] = true
		s.bytes += len(term) + 1
	}
}

// Full reports whether further terms are left out.
func (s *Set) Full() bool { return s.bytes >= MaxBytes }

// Sorted returns the terms. In ASCII, they have only small letters, digits and underscores.
func (s *Set) Sorted() []string {
	all := make([]string, 0, len(s.terms))
	for term := range s.terms {
		all = append(all, term)
	}
	slices.Sort(all)
	return all
}

// Sought is a term that a text must have.
type Sought struct {
	Term   string
	Prefix bool // any term that begins with it will do
}

// Seek returns what a text must have to match a typed one.
func Seek(typed string) (all []Sought) {
	for run := range runs(typed) {
		term := run[0]
		for i := 1; i < len(run); i++ {
			if i > 1 {
				all = append(all, Sought{Term: term})
			}
			term = pair(run[i-1], run[i])
		}
		last, _ := utf8.DecodeLastRuneInString(term)
		all = append(all, Sought{term, utf8.RuneCountInString(term) >= minPrefix && !standsAlone(last)})
	}
	return all
}

func pair(first, second string) string { return pairMark + first + pairMark + second }

// runs yields each run of joined words. The slice lasts until the next.
func runs(text string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var run []string
		for rest := plain(text); ; {
			gap, word, after := nextWord(rest)
			joined := gap == "" || (utf8.RuneCountInString(gap) == 1 && strings.Contains(joiners, gap))
			if ended := word == "" || !joined; ended && len(run) > 0 {
				if !yield(run) {
					return
				}
				run = run[:0]
			}
			if word == "" {
				return
			}
			run, rest = append(run, cut(word)), after
		}
	}
}

// nextWord splits text at its first word, which is empty if it has none.
func nextWord(text string) (gap, word, after string) {
	start := strings.IndexFunc(text, inWord)
	if start < 0 {
		return text, "", ""
	}
	first, size := utf8.DecodeRuneInString(text[start:])
	end := start + size
	for !standsAlone(first) && end < len(text) {
		next, size := utf8.DecodeRuneInString(text[end:])
		if !inWord(next) || standsAlone(next) {
			break
		}
		end += size
	}
	return text[:start], text[start:end], text[end:]
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

func standsAlone(r rune) bool { return r >= utf8.RuneSelf && unicode.In(r, unspaced...) }

func cut(word string) string {
	characters := 0
	for i := range word {
		if characters == maxWord {
			return word[:i]
		}
		characters++
	}
	return word
}

// plain takes away letter case, accents and characters that cannot be seen.
func plain(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	steps := transform.Chain(norm.NFKD, cases.Fold(), runes.Remove(runes.Predicate(ignored)), norm.NFC)
	text, _, _ = transform.String(steps, strings.ToValidUTF8(text, " ")) // none of them fails on valid text
	return text
}

// ignored leaves alone the marks of scripts in which they are vowels.
func ignored(r rune) bool {
	isAccent := r >= 0x300 && r <= 0x36F
	return isAccent || unicode.In(r, unicode.Cf, unicode.Variation_Selector)
}
