package shell

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Prefix is the first words of a command, such as "git status".
type Prefix struct {
	words   []string
	program string
}

// ParsePrefix reads a prefix, which is quoted as in a shell.
func ParsePrefix(source string) (Prefix, error) {
	l := Parse(source)
	plain := len(l.commands) == 1 && (l.effect == "" || declares[l.commands[0][0].text])
	if !plain || l.hidden.Phrase != "" || len(l.data) > 0 {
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

// continues reports whether args certainly begin with the words of p that follow its program.
func (p Prefix) continues(args []word) bool {
	rest := p.words[1:]
	return len(args) >= len(rest) && slices.EqualFunc(args[:len(rest)], rest, func(w word, s string) bool {
		return w.exact && w.text == s
	})
}

// Reason explains an answer, as a clause.
type Reason struct {
	Phrase  string
	Subject string // the text from the line that Phrase ends with, if any; untrusted
}

func (p Prefix) reason(phrase string) Reason {
	return Reason{Phrase: phrase + " " + strconv.Quote(p.String())}
}

// Only reports whether the line runs at least one command, runs none that starts with anything but
// a listed prefix, and does nothing else: no assignment, substitution or write through a redirect.
func (l *Line) Only(listed []Prefix) (bool, Reason) {
	switch {
	case l.hidden.Phrase != "":
		return false, l.hidden
	case l.effect != "":
		return false, Reason{Phrase: l.effect}
	case len(l.commands) == 0:
		return false, Reason{Phrase: "the command line is empty"}
	}
	for _, words := range l.commands {
		if !slices.ContainsFunc(listed, func(p Prefix) bool {
			return words[0].exact && words[0].text == p.words[0] && p.continues(words[1:])
		}) {
			return false, Reason{"the command line has an unlisted command that starts with", words[0].text}
		}
	}
	return true, Reason{Phrase: "the command line runs only listed commands"}
}

// Answer is whether a line runs a command.
type Answer int

// The answers.
const (
	Maybe Answer = iota
	Yes
	No
)

// Runs reports whether any part of the line runs a command that starts with a listed prefix.
// It sees through directories and plain wrappers such as sudo. It does not see inside programs:
// a script that runs the command without the line naming it gives No.
func (l *Line) Runs(listed []Prefix) (Answer, Reason) {
	if l.reach == nil {
		l.reach = l.explore()
	}
	answer, reason := No, Reason{}
	for _, p := range listed {
		for _, run := range l.reach.runs {
			if run.program != p.program {
				continue
			}
			if p.continues(run.args) {
				return Yes, p.reason("the command line runs")
			}
			if mayHold(run.args, p.words[1:]) {
				answer, reason = Maybe, p.reason("the command line may be another way to write")
			}
		}
		if answer == No && l.reach.mayPassOn(p) {
			answer, reason = Maybe, p.reason("the command line may hand another program the command")
		}
	}
	if l.reach.hidden.Phrase != "" {
		return Maybe, l.reach.hidden
	}
	return answer, reason
}

// reach is all that a line could lead to.
type reach struct {
	runs   []run
	hidden Reason // why anything at all could run; zero if not
	// The rest is set only if some program in the line may treat text as a command.
	text    []word          // all of the line but its program names
	names   map[string]bool // the names in that text, in lower case
	unknown []word          // the words that such programs get from an expansion
}

type run struct {
	program string
	args    []word
}

func (l *Line) explore() *reach {
	r := &reach{hidden: l.hidden}
	active := false
	for _, words := range l.commands {
		active = r.follow(words) || active
	}
	if !active && !l.assigns {
		return r
	}
	r.text = append(r.text, l.data...)
	for _, w := range l.data {
		if active && !w.exact {
			r.unknown = append(r.unknown, w)
		}
	}
	r.names = map[string]bool{}
	for _, w := range r.text {
		for name := range strings.FieldsFuncSeq(w.text, separates) {
			r.names[strings.ToLower(name)] = true
		}
	}
	return r
}

// follow adds a command and those it wraps. It reports whether the last may run its arguments.
func (r *reach) follow(words []word) (active bool) {
	fed := false
	for {
		program, args := words[0].program(), words[1:]
		if !words[0].exact {
			r.hidden = Reason{Phrase: "the command line builds a command at run time"}
			return true
		}
		if program == "xargs" && !fed {
			fed, args = true, append(slices.Clone(args), word{})
		}
		r.runs = append(r.runs, run{program, args})
		// Past a few wrappers, reading each one's arguments again would cost more than it tells.
		if inner := unwrap(program, args); len(inner) > 0 && len(r.runs) < maxUnwrapped {
			r.text = append(r.text, args[:len(args)-len(inner)]...)
			active = active || len(inner) < len(args)
			words = inner
			continue
		}
		r.text = append(r.text, args...)
		if inert[program] && !namesVariable(words) {
			return active
		}
		// A quoted script can stand where a program would, as in watch "rm x".
		if strings.ContainsAny(words[0].text, " \t\n;|&$`<>()") || shells[program] || evaluators[program] {
			r.hidden = Reason{"the command line hands text to", words[0].text}
		}
		for _, w := range args {
			if !w.exact {
				r.unknown = append(r.unknown, w)
			} else if name := w.program(); shells[name] || name == "xargs" || name == "eval" {
				r.hidden = Reason{"the command line may hand text to", w.text}
			}
		}
		return true
	}
}

const maxUnwrapped = 100

// unwrap returns the command that a wrapper runs, or nil if options leave that unclear.
func unwrap(program string, args []word) []word {
	if !wrappers[program] {
		return nil
	}
	for i, w := range args {
		switch {
		case w.mayBeOption():
			return nil
		case w.exact && program == "timeout" && i == 0:
		case w.exact && (program == "env" || program == "sudo") && strings.Contains(w.text, "="):
		default:
			return args[i:]
		}
	}
	return nil
}

// mayPassOn reports whether p appears in text that some program of the line could run.
func (r *reach) mayPassOn(p Prefix) bool {
	if r.names == nil {
		return false
	}
	if slices.ContainsFunc(r.unknown, func(w word) bool { return mayName(w, p.program) }) {
		return true
	}
	return r.names[p.program] && mayHold(r.text, p.words[1:])
}

// mayName reports whether a word that is not exact could expand to a path to program.
func mayName(w word, program string) bool {
	tail := strings.ToLower(w.tail)
	return strings.HasSuffix("/"+program, tail) || strings.HasSuffix(tail, "/"+program)
}

// mayHold reports whether each wanted word could be among args, in any order or spelling.
func mayHold(args []word, wanted []string) bool {
	for _, want := range wanted {
		if !slices.ContainsFunc(args, func(w word) bool { return mayMean(w, want) }) {
			return false
		}
	}
	return true
}

func mayMean(w word, want string) bool {
	letters := optionLetters(want)
	if w.mayBe(want) || letters != "" && !w.exact && w.mayBeOption() {
		return true
	}
	for name := range strings.FieldsFuncSeq(w.text, separates) {
		if name == want || strings.ContainsAny(optionLetters(name), letters) {
			return true
		}
	}
	// A wanted word such as a path is not one name.
	return strings.ContainsFunc(want, separates) && strings.Contains(w.text, want)
}

// optionLetters returns the one-letter options that s may stand for, so that -rf, -R and --force
// all resemble each other. It returns "" if s is not an option.
func optionLetters(s string) string {
	if long, ok := strings.CutPrefix(s, "--"); ok {
		return strings.ToLower(long[:min(1, len(long))])
	}
	if short, ok := strings.CutPrefix(s, "-"); ok {
		return strings.ToLower(short)
	}
	return ""
}

// separates reports whether r cannot be part of a program's name.
func separates(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+", r)
}
