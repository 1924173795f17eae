package shell

import (
	"cmp"
	"slices"
	"strings"
)

// arguments is a command's arguments, sorted as its program would sort them.
type arguments struct {
	operands []word
	scripts  []word // the values of -e
	deep     bool   // an option asks for whole folders
	unknown  *word  // the first that may be any option at all; nil if there is none
	unlisted *word  // the first option that is not listed; nil if there is none
}

func (r reader) parse(args []word) (a arguments) {
	for i := 0; i < len(args); i++ {
		w := &args[i]
		switch {
		case w.is("-"), !w.mayBeOption():
			a.operands = append(a.operands, *w)
		case r.inOrder && len(a.operands) > 0:
			a.unlisted = cmp.Or(a.unlisted, w)
		case w.exact && hasField(r.pairs, w.text) && i+2 < len(args) && args[i+1].isOneWord() && args[i+2].isOneWord():
			i += 2
		case w.is("--"):
			a.operands = append(a.operands, args[i+1:]...)
			return a
		case w.exact, strings.HasPrefix(w.head, "--") && strings.Contains(w.head, "="):
			i += r.option(&a, args[i:])
		default:
			a.unknown = cmp.Or(a.unknown, w)
			a.operands = append(a.operands, *w)
		}
	}
	return a
}

// option reads the option at the start of args. It returns 1 if the next argument is its value, and otherwise 0.
func (r reader) option(a *arguments, args []word) (taken int) {
	var name, attached string
	var needsNext bool
	if strings.HasPrefix(args[0].text, "--") {
		name, needsNext = r.longOption(a, args[0].text)
	} else {
		name, attached, needsNext = r.shortOptions(a, args[0].text)
	}
	// Some versions of sed have taken the first operand for the script by the time they see a late -e.
	lateScript := name == "e" && r.script != nil && len(a.operands) > 0
	if name == "" || lateScript || (needsNext && len(args) == 1) {
		a.unlisted = cmp.Or(a.unlisted, &args[0])
		return 0
	}
	value := word{text: attached, exact: true}
	if needsNext {
		value, taken = args[1], 1
	}
	if !value.isOneWord() {
		a.unknown = cmp.Or(a.unknown, &args[1]) // it may become several arguments, or none
	}
	if (name == "e" && strings.Contains(r.short, "e:")) || name == r.noScript {
		a.scripts = append(a.scripts, value)
	}
	return taken
}

// shortOptions reads a group such as -rn or -A3. It returns the last option, or "" if one is not listed.
func (r reader) shortOptions(a *arguments, group string) (name, attached string, needsNext bool) {
	for i := 1; i < len(group); i++ {
		name = group[i : i+1]
		if name == ":" || !strings.Contains(r.short, name) {
			return "", "", false
		}
		a.deep = a.deep || hasField(r.deep, name)
		if strings.Contains(r.short, name+":") {
			return name, group[i+1:], i+1 == len(group) && !strings.Contains(r.short, name+"::")
		}
	}
	return name, "", false
}

// longOption returns the option's name, or "" if it is not listed. An abbreviation is not.
func (r reader) longOption(a *arguments, option string) (name string, needsNext bool) {
	name, _, hasValue := strings.Cut(option[len("--"):], "=")
	takesValue := hasField(r.long, name+":")
	if strings.Contains(name, ":") || (!takesValue && !hasField(r.long, name)) {
		return "", false
	}
	a.deep = a.deep || hasField(r.deep, name)
	return name, takesValue && !hasValue
}

func hasField(list, name string) bool {
	for field := range strings.FieldsSeq(list) {
		if field == name {
			return true
		}
	}
	return false
}

// read follows a command of one of the readers. It returns why that may do more than read, or nothing.
func (t *trace) read(program string, r reader, args []word, dir string) Reason {
	a := r.parse(args)
	if a.unlisted != nil && !a.unlisted.exact {
		return mayBeAnything(program, *a.unlisted)
	}
	if a.unlisted != nil {
		return notKnown(program, "the option", *a.unlisted)
	}
	if a.unknown != nil && r.unlisted == mayChange {
		return mayBeAnything(program, *a.unknown)
	}
	if r.script != nil && len(a.scripts) == 0 && len(a.operands) > 0 {
		a.scripts, a.operands = a.operands[:1], a.operands[1:]
	}
	for _, script := range a.scripts {
		if !script.exact && r.unlisted == mayChange {
			return mayBeAnything(program, script)
		}
		if !r.script(script.text) {
			return notKnown(program, "the script", script)
		}
	}
	if r.accepts != nil && !r.accepts(a.operands) {
		return notKnown(program, "operands that end with", a.operands[len(a.operands)-1])
	}
	unknownScript := slices.ContainsFunc(a.scripts, func(w word) bool { return !w.exact })
	if unknownScript || (a.unknown != nil && r.unlisted == mayReadOther) {
		t.loseTrack(Reason{"a wildcard or a variable may give an option to", program})
	}
	t.readOperands(r, a, dir)
	return Reason{}
}

func (t *trace) readOperands(r reader, a arguments, dir string) {
	if r.operands == text {
		return
	}
	tree := a.deep || r.operands == trees || r.operands == treesOrHere
	readsHere := a.deep || r.operands == filesOrHere || r.operands == treesOrHere
	if len(a.operands) == 0 && readsHere {
		t.touch(use{word: here, dir: dir, tree: tree})
	}
	for _, w := range a.operands {
		t.touch(use{word: w, dir: dir, tree: tree})
	}
}

func notKnown(program, what string, w word) Reason {
	return Reason{program + " is not known to only read with " + what, cmp.Or(w.text, "$")}
}

func mayBeAnything(program string, w word) Reason {
	const why = " can do more than read, and gets an argument that could be an option (write ./ before a wildcard):"
	return Reason{program + why, cmp.Or(w.text, "$")}
}
