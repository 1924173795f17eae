package shell

import (
	"strings"
)

// ownGrammar are the commands that understand has a case for.
var ownGrammar = set(`: [ cd echo find printf test xargs`)

// understand follows one command, and notes what it reads. It returns why the command may do more, or nothing.
func (t *trace) understand(words []word, dir string) Reason {
	program, args := words[0].text, words[1:]
	if !words[0].exact {
		return Reason{Phrase: "the command line builds a command at run time"}
	}
	t.programs = append(t.programs, program)
	if namesVariable(words) {
		t.giveUp(evaluatesText) // so that no list of commands can let it by
		return Reason{Phrase: evaluatesText}
	}
	switch program {
	case "echo", "printf", ":":
		return Reason{}
	case "cd", "test", "[":
		for _, w := range args {
			if !w.is("]") && (!w.exact || !strings.HasPrefix(w.text, "-")) {
				t.touch(use{word: w, dir: dir})
			}
		}
		return Reason{}
	case "find":
		return t.find(args, dir)
	case "xargs":
		return t.xargs(args, dir)
	}
	if (run{program, args}).looksUp() {
		return Reason{}
	}
	if r, known := readers[program]; known {
		return t.read(program, r, args, dir)
	}
	return Reason{"the command line has a command that is not known to only read:", program}
}

// The words of find's expressions that neither write nor run anything, nor name another file.
var (
	findFlags = set(`! ( ) , -a -and -daystart -depth -empty -executable -false -ls -mount -not -o -or -print -print0 -prune -quit
		-readable -true -writable -xdev`)
	findTests = set(`-amin -atime -cmin -ctime -group -iname -ipath -iregex -links -maxdepth -mindepth -mmin -mtime -name -newermt
		-path -perm -printf -regex -regextype -size -type -user -wholename`)
)

func (t *trace) find(args []word, dir string) Reason {
	starts := 0
	for starts < len(args) && !args[starts].mayBeOption() && !findFlags[args[starts].text] {
		t.touch(use{word: args[starts], dir: dir, tree: true})
		starts++
	}
	// A wildcard that gives "!" or "(" starts the expression, and leaves find with no folder but this one.
	if starts == 0 || args[0].mayBe("!") || args[0].mayBe("(") {
		t.touch(use{word: here, dir: dir, tree: true})
	}
	for rest := args[starts:]; len(rest) > 0; {
		w, length := rest[0], 1
		switch {
		case !w.exact:
			return mayBeAnything("find", w)
		case findTests[w.text] && len(rest) > 1:
			length = 2
			if !rest[1].isOneWord() {
				return mayBeAnything("find", rest[1])
			}
		case w.text == "-newer" && len(rest) > 1 && rest[1].isOneWord():
			length = 2
			t.touch(use{word: rest[1], dir: dir})
		case w.text == "-exec":
			length = execLength(rest)
			if length == 0 {
				return notKnown("find", "the option", w)
			}
			if reason := t.passFiles("find", rest[1:length-1], dir); reason.Phrase != "" {
				return reason
			}
		case !findFlags[w.text]:
			return notKnown("find", "the option", w)
		}
		rest = rest[length:]
	}
	return Reason{}
}

// execLength counts the words from an -exec to its end. It returns 0 if the end is not certain.
func execLength(args []word) int {
	for i, w := range args {
		if w.is(";") || (w.is("+") && args[i-1].is("{}")) {
			return i + 1
		}
		if !w.exact || w.is("+") {
			break
		}
	}
	return 0
}

var xargsOptions = reader{short: "0I:L:d:n:r", long: "no-run-if-empty null"}

func (t *trace) xargs(args []word, dir string) Reason {
	var a arguments
	for len(args) > 0 && args[0].exact && strings.HasPrefix(args[0].text, "-") {
		length := 1 + xargsOptions.option(&a, args)
		// Some versions put the input in place of the program's name, if that is the value of -I.
		option, value := args[0].text, args[length-1].text
		oddMarker := strings.Contains(option, "I") && !strings.HasSuffix(value, "{}")
		if a.unlisted != nil || a.unknown != nil || oddMarker {
			return notKnown("xargs", "the option", args[0])
		}
		args = args[length:]
	}
	if len(args) == 0 {
		return Reason{} // it runs echo
	}
	return t.passFiles("xargs", args, dir)
}

// passFiles follows a command to which find or xargs gives further arguments, which could be any text.
func (t *trace) passFiles(by string, words []word, dir string) Reason {
	if len(words) == 0 {
		return Reason{Phrase: by + " is given no command"}
	}
	if readers[words[0].text].unlisted == mayChange && !words[0].is("echo") {
		return notKnown(by, "the command", words[0])
	}
	t.loseTrack(Reason{by + " chooses the files for", words[0].text})
	return t.understand(words, dir)
}
