package shell

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Prefix is the first words of a command, such as "git status".
type Prefix struct {
	words   []string
	program string
}

// ParsePrefix reads a prefix, which is quoted as in a shell.
func ParsePrefix(source string) (Prefix, error) {
	l := Parse(source)
	onePlainCommand := len(l.commands) == 1 && (l.effect == "" || declares[l.commands[0][0].text])
	if !onePlainCommand || l.unclear.Phrase != "" || len(l.data) > 0 {
		return Prefix{}, errors.New("it must be the first words of one command, with no operators or expansions")
	}
	p := Prefix{program: l.commands[0][0].program()}
	for _, w := range l.commands[0] {
		if !w.exact {
			return Prefix{}, errors.New("it cannot hold wildcards; a prefix already covers any words after it")
		}
		p.words = append(p.words, w.text)
	}
	if p.program == "" {
		return Prefix{}, errors.New("it names no program")
	}
	return p, nil
}

func (p Prefix) String() string { return strings.Join(p.words, " ") }

// listedLength returns how many of a command's words the longest of the prefixes covers.
func listedLength(listed []Prefix, words []word) (n int) {
	for _, p := range listed {
		if words[0].is(p.words[0]) && p.matchesArgs(words[1:]) {
			n = max(n, len(p.words))
		}
	}
	return n
}

// matchesArgs reports whether args certainly begin with the words of p that follow its program.
func (p Prefix) matchesArgs(args []word) bool {
	rest := p.words[1:]
	return len(args) >= len(rest) && slices.EqualFunc(args[:len(rest)], rest, word.is)
}

func (p Prefix) reason(phrase string) Reason {
	return Reason{Phrase: phrase + " " + strconv.Quote(p.String())}
}
