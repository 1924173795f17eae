package shell

import (
	"slices"
	"strings"
	"unicode"
)

// reach is all that a line could lead to.
type reach struct {
	runs    []run
	unclear Reason // why anything at all could run; zero if not
	text    []word // all of the line but its program names
	// configures is whether the line sets a variable or writes a file, either of which can give git a command.
	configures bool
	// The rest is set only if some program in the line may treat text as a command.
	names   map[string]bool // the names in text, in lower case
	unknown []word          // the words that such programs get from an expansion
}

type run struct {
	program string
	args    []word
}

// mayBe reports whether r, which runs p's program, may be another way to write p.
func (r run) mayBe(p Prefix) bool {
	subcommand := r.inertSubcommand()
	namesAnother := subcommand != "" && len(p.words) > 1 && p.words[1] != subcommand && !strings.HasPrefix(p.words[1], "-")
	return !namesAnother && mayHold(r.args, p.words[1:])
}

// inertSubcommand returns the subcommand of git that r runs, if that never runs its arguments. Otherwise it returns "".
func (r run) inertSubcommand() string {
	args := r.args
	for r.program == "git" && len(args) > 0 {
		switch {
		case args[0].is("--no-pager"):
			args = args[1:]
		case args[0].is("-C") && len(args) > 1 && args[1].isOneWord():
			args = args[2:]
		case args[0].exact && inertInGit[args[0].text]:
			return args[0].text
		default:
			return ""
		}
	}
	return ""
}

// looksUp reports whether r only asks where a command is.
func (r run) looksUp() bool {
	return r.program == "command" && len(r.args) > 0 && (r.args[0].is("-v") || r.args[0].is("-V"))
}

func (l *Line) findReach() *reach {
	r := &reach{unclear: l.unclear, configures: l.writes || l.assigns}
	runsText := false
	for _, words := range l.commands {
		if r.addCommand(words) {
			runsText = true
		}
	}
	if !runsText && !l.assigns {
		return r
	}
	r.text = append(r.text, l.data...)
	for _, w := range l.data {
		if runsText && !w.exact {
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

// addCommand adds a command and those that it wraps. It reports whether any of them may run text.
func (r *reach) addCommand(words []word) (runsText bool) {
	afterXargs := false
	for words[0].exact {
		program, args := words[0].program(), words[1:]
		if program == "xargs" && !afterXargs {
			afterXargs = true
			args = append(slices.Clone(args), word{}) // xargs adds arguments that are not known
		}
		this := run{program, args}
		r.runs = append(r.runs, this)
		inner := unwrap(program, args)
		if len(inner) == 0 || len(r.runs) >= maxUnwrapped {
			r.text = append(r.text, args...)
			if (inert[program] || this.looksUp()) && !namesVariable(words) {
				return runsText
			}
			if this.inertSubcommand() != "" {
				return runsText || r.configures
			}
			r.addMayRunArgs(words[0], args)
			return true
		}
		own := args[:len(args)-len(inner)] // the wrapper's own arguments, such as a variable that env sets
		r.text = append(r.text, own...)
		runsText = runsText || len(own) > 0
		words = inner
	}
	r.unclear = Reason{Phrase: "the command line builds a command at run time"}
	return true
}

// addMayRunArgs records what could follow from a command that may run its arguments.
func (r *reach) addMayRunArgs(command word, args []word) {
	// A quoted script can stand where a program would, as in watch "rm x".
	isScript := strings.ContainsAny(command.text, " \t\n;|&$`<>()")
	if isScript || shells[command.program()] || evaluators[command.program()] {
		r.unclear = Reason{"the command line hands text to", command.text}
	}
	for _, w := range args {
		if !w.exact {
			r.unknown = append(r.unknown, w)
		} else if name := w.program(); shells[name] || name == "xargs" || name == "eval" {
			r.unclear = Reason{"the command line may hand text to", w.text}
		}
	}
}

// maxUnwrapped bounds the work on a line of many wrappers, each of which has its arguments read again.
const maxUnwrapped = 100

// unwrap returns the command that a wrapper runs, or nil if options leave that unclear.
func unwrap(program string, args []word) []word {
	if !wrappers[program] {
		return nil
	}
	for i, w := range args {
		if w.mayBeOption() {
			return nil
		}
		isDuration := program == "timeout" && i == 0
		isAssignment := (program == "env" || program == "sudo") && strings.Contains(w.text, "=")
		forWrapper := w.exact && (isDuration || isAssignment)
		if !forWrapper {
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

// mayMean reports whether w could expand to want, hold it, or be another spelling of that option.
func mayMean(w word, want string) bool {
	letters := optionLetters(want)
	unknownOption := !w.exact && w.mayBeOption()
	if w.mayBe(want) || (letters != "" && unknownOption) {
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
