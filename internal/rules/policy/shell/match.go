package shell

import "slices"

// Reason explains an answer, as a clause.
type Reason struct {
	Phrase string
	Quote  string // the text from the line that Phrase ends with, if any; untrusted
}

// RunsOnly is Yes if the line runs at least one command, each of its commands starts with a listed
// prefix, and it does nothing else: no assignment, substitution or write through a redirect. Otherwise it is No.
func (l *Line) RunsOnly(listed []Prefix) (Answer, Reason) {
	switch {
	case l.unclear.Phrase != "":
		return No, l.unclear
	case l.effect != "":
		return No, Reason{Phrase: l.effect}
	case len(l.commands) == 0:
		return No, Reason{Phrase: "the command line is empty"}
	}
	for _, words := range l.commands {
		if listedLength(listed, words) == 0 {
			return No, Reason{"the command line has an unlisted command that starts with", words[0].text}
		}
	}
	return Yes, Reason{Phrase: "the command line runs only listed commands"}
}

// ReadsOnly is Yes if the line runs at least one command, and each of its commands is known to only
// read or starts with a listed prefix. Otherwise it is No.
func (l *Line) ReadsOnly(listed []Prefix) (Answer, Reason) {
	t := l.follow()
	if t.refusal.Phrase != "" {
		return No, t.refusal
	}
	for _, c := range t.others {
		if !c.listable || listedLength(listed, c.words) == 0 {
			return No, c.reason
		}
	}
	switch {
	case len(l.commands) == 0:
		return No, Reason{Phrase: "the command line is empty"}
	case len(t.others) > 0:
		return Yes, Reason{Phrase: "the command line only reads, apart from listed commands"}
	}
	return Yes, Reason{Phrase: "the command line only reads"}
}

// Answer is whether a line runs a command.
type Answer int

// The answers.
const (
	Maybe Answer = iota
	Yes
	No
)

// RunsAny reports whether any part of the line runs a command that starts with a listed prefix.
// It sees through directories and plain wrappers such as sudo. It does not see inside programs:
// a script that runs the command without the line naming it gives No.
func (l *Line) RunsAny(listed []Prefix) (Answer, Reason) {
	if l.reach == nil {
		l.reach = l.findReach()
	}
	answer, reason := No, Reason{}
	for _, p := range listed {
		for _, run := range l.reach.runs {
			if run.program != p.program {
				continue
			}
			if p.matchesArgs(run.args) {
				return Yes, p.reason("the command line runs")
			}
			if run.mayBe(p) {
				answer, reason = Maybe, p.reason("the command line may be another way to write")
			}
		}
		if answer == No && l.reach.mayPassOn(p) {
			answer, reason = Maybe, p.reason("the command line may hand another program the command")
		}
	}
	if l.reach.unclear.Phrase != "" {
		answer, reason = Maybe, l.reach.unclear
	}
	if answer == Maybe && l.readsWithout(listed) {
		return No, Reason{}
	}
	return answer, reason
}

// readsWithout reports whether the line only reads, and does so with none of the listed programs.
func (l *Line) readsWithout(listed []Prefix) bool {
	answer, _ := l.ReadsOnly(nil)
	return answer == Yes && !slices.ContainsFunc(listed, func(p Prefix) bool { return slices.Contains(l.trace.programs, p.program) })
}
