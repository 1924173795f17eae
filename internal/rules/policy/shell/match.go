package shell

import (
	"slices"
)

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
		startsWith := func(p Prefix) bool { return words[0].is(p.words[0]) && p.matchesArgs(words[1:]) }
		if !slices.ContainsFunc(listed, startsWith) {
			return No, Reason{"the command line has an unlisted command that starts with", words[0].text}
		}
	}
	return Yes, Reason{Phrase: "the command line runs only listed commands"}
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
			if mayHold(run.args, p.words[1:]) {
				answer, reason = Maybe, p.reason("the command line may be another way to write")
			}
		}
		if answer == No && l.reach.mayPassOn(p) {
			answer, reason = Maybe, p.reason("the command line may hand another program the command")
		}
	}
	if l.reach.unclear.Phrase != "" {
		return Maybe, l.reach.unclear
	}
	return answer, reason
}
