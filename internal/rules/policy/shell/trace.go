package shell

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// trace follows a line in the order in which bash runs it, through each turn of its loops, and keeps
// track of the working folder. Syntax that it has no case for is a refusal.
type trace struct {
	refusal  Reason   // the first thing besides its commands that may do more than read; zero if none
	programs []string // the names of the commands, with those that find and xargs run
	others   []other  // the commands that are not known to only read
	uses     []use
	lost     Reason // the first reason that it may read more than uses shows; zero if none

	variables map[string]word // of the loops around the present command
	steps     int
}

type other struct {
	words    []word
	dir      string
	reason   Reason
	listable bool // it is outside loops and has no variables before it, so a listed prefix may cover it
}

// anyDir stands for the working folder where that is not known. It is not at the start, since the
// shell outlives a call. Other relative folders are below it.
const anyDir = "."

var here = word{text: ".", exact: true}

// outcome is the working folder after a statement.
type outcome struct{ onSuccess, always string }

func either(a, b string) string {
	if a == b {
		return a
	}
	return anyDir
}

// These bound the work on loops within loops. A step is a statement, a word, or some bytes of text.
const (
	maxSteps      = 20_000
	bytesInStep   = 100
	maxValueBytes = 512 // a longer value of a loop's variable counts as not known
)

func (l *Line) follow() *trace {
	if l.trace != nil {
		return l.trace
	}
	l.trace = &trace{}
	if l.file == nil || l.misread {
		l.trace.refusal, l.trace.lost = l.unclear, l.unclear
	}
	if l.file != nil {
		l.trace.list(l.file.Stmts, anyDir)
	}
	return l.trace
}

func (t *trace) refuse(phrase string) { t.refusal = cmp.Or(t.refusal, Reason{Phrase: phrase}) }

func (t *trace) loseTrack(reason Reason) { t.lost = cmp.Or(t.lost, reason) }

// giveUp is for what may do anything.
func (t *trace) giveUp(phrase string) {
	t.refuse(phrase)
	t.loseTrack(Reason{Phrase: phrase})
}

// step counts some work, and reports whether there is room for it.
func (t *trace) step(n int) bool {
	t.steps += n
	if t.steps > maxSteps {
		t.giveUp("the command line is too long to follow")
	}
	return t.steps <= maxSteps
}

func (t *trace) list(stmts []*syntax.Stmt, dir string) outcome {
	o := outcome{dir, dir}
	for _, s := range stmts {
		o = t.statement(s, o.always)
	}
	return o
}

func (t *trace) statement(s *syntax.Stmt, dir string) outcome {
	if !t.step(1) {
		return outcome{anyDir, anyDir}
	}
	for _, r := range s.Redirs {
		t.redirect(r, dir)
	}
	o := t.command(s.Cmd, dir)
	if s.Background {
		t.refuse("the command line leaves a command running in the background")
		return outcome{dir, dir}
	}
	if s.Negated {
		o.onSuccess = o.always
	}
	return o
}

func (t *trace) command(cmd syntax.Command, dir string) outcome {
	switch n := cmd.(type) {
	case nil:
		return outcome{dir, dir}
	case *syntax.CallExpr:
		return t.call(n, dir)
	case *syntax.BinaryCmd:
		return t.chain(n, dir)
	case *syntax.Block:
		return t.list(n.Stmts, dir)
	case *syntax.Subshell:
		t.list(n.Stmts, dir)
		return outcome{dir, dir}
	case *syntax.IfClause:
		dir = t.branches(n, dir)
		return outcome{dir, dir}
	case *syntax.ForClause:
		if words, ok := n.Loop.(*syntax.WordIter); ok && !n.Select && len(words.Items) > 0 {
			dir = t.loop(words, n.Do, dir)
			return outcome{dir, dir}
		}
	}
	t.giveUp("the command line has more than commands, if, and for over words")
	t.inside(cmd)
	return outcome{anyDir, anyDir}
}

// inside follows the statements within syntax that is not understood, for the paths that they name.
func (t *trace) inside(n syntax.Node) {
	syntax.Walk(n, func(inner syntax.Node) bool {
		s, isStatement := inner.(*syntax.Stmt)
		if isStatement {
			t.statement(s, anyDir)
		}
		return !isStatement
	})
}

func (t *trace) chain(n *syntax.BinaryCmd, dir string) outcome {
	x := t.statement(n.X, dir)
	switch n.Op {
	case syntax.AndStmt:
		y := t.statement(n.Y, x.onSuccess)
		return outcome{y.onSuccess, either(x.always, y.always)}
	case syntax.OrStmt:
		y := t.statement(n.Y, x.always)
		return outcome{either(x.onSuccess, y.onSuccess), either(x.always, y.always)}
	}
	// The last command of a pipe may run in this shell.
	dir = either(dir, t.statement(n.Y, dir).always)
	return outcome{dir, dir}
}

func (t *trace) branches(n *syntax.IfClause, dir string) string {
	condition := t.list(n.Cond, dir)
	after, otherwise := t.list(n.Then, condition.onSuccess).always, condition.always
	if n.Else != nil {
		otherwise = t.branches(n.Else, condition.always)
	}
	return either(after, otherwise)
}

func (t *trace) loop(n *syntax.WordIter, body []*syntax.Stmt, dir string) string {
	name := n.Name.Value
	if _, inUse := t.variables[name]; inUse || !ordinaryVariable(name) {
		t.giveUp("the command line sets a variable that may have another use")
	}
	if t.variables == nil {
		t.variables = map[string]word{}
	}
	for _, item := range t.words(n.Items, dir) {
		if len(item.text) > maxValueBytes {
			item = word{}
		}
		t.variables[name] = item
		if after := t.list(body, dir).always; after != dir {
			// A wildcard stands for any number of turns, each of which starts where the last one ended.
			dir = anyDir
			t.list(body, dir)
		}
	}
	delete(t.variables, name)
	return dir
}

// locale matches the assignments that change only how a program sorts and prints.
var locale = regexp.MustCompile(`^(?:(?:LANG|LC_[A-Z]+)=(?:C|POSIX|(?:C|[a-z]{2}_[A-Z]{2})\.(?i:utf-?8))|TZ=\w+(?:/\w+)?)$`)

func (t *trace) call(n *syntax.CallExpr, dir string) outcome {
	for _, a := range n.Assigns {
		plain := a.Value != nil && a.Index == nil && !a.Append && len(n.Args) > 0
		if !plain || !locale.MatchString(a.Name.Value+"="+a.Value.Lit()) {
			t.giveUp("the command line sets a variable")
			t.inside(a)
		}
	}
	words := t.words(n.Args, dir)
	if len(words) == 0 {
		return outcome{dir, dir}
	}
	if reason := t.understand(words, dir); reason.Phrase != "" {
		t.others = append(t.others, other{words, dir, reason, len(t.variables)+len(n.Assigns) == 0})
	}
	switch {
	case words[0].is("cd"):
		return outcome{destination(words[1:], dir), anyDir}
	case movesShell[words[0].text]:
		return outcome{anyDir, anyDir}
	}
	return outcome{dir, dir}
}

// destination returns where a cd with these arguments leads.
func destination(args []word, dir string) string {
	if len(args) != 1 || !args[0].exact || args[0].mayBeOption() {
		return anyDir
	}
	name, known := resolve(args[0], dir)
	if !known {
		return anyDir
	}
	return name
}

func (t *trace) words(all []*syntax.Word, dir string) []word {
	if !t.step(len(all)) {
		return nil
	}
	words := make([]word, len(all))
	for i, w := range all {
		words[i] = t.word(w, dir)
		if t.steps > maxSteps {
			return nil
		}
	}
	return words
}

func (t *trace) word(n *syntax.Word, dir string) word {
	t.expansions(n.Parts, dir)
	if _, isPipe := n.Parts[0].(*syntax.ProcSubst); isPipe && len(n.Parts) == 1 {
		return word{text: "/dev/null", exact: true} // like that, it names no file and is no option
	}
	w := readWordWith(n, t.variables)
	if startsAtRoot(n, w) {
		w.head = "/" // so it is no option
	}
	t.step(len(w.text) / bytesInStep) // a variable's value is copied into each word that uses it
	if !w.isOneWord() {
		t.touch(use{word: w, dir: dir}) // the shell lists folders to expand it, whichever program gets it
	}
	return w
}

// startsAtRoot reports whether each argument that n gives starts with the home folder or the working folder.
func startsAtRoot(n *syntax.Word, w word) bool {
	switch first := n.Parts[0].(type) {
	case *syntax.Lit:
		return n.Lit() == "~" || (w.tail != "" && strings.HasPrefix(first.Value, "~/"))
	case *syntax.DblQuoted:
		if w.single && len(first.Parts) > 0 {
			p, ok := first.Parts[0].(*syntax.ParamExp)
			return ok && (variableName(p) == "HOME" || variableName(p) == "PWD")
		}
	}
	return false
}

// shownVariables can be read outside a loop. Any other may hold a secret.
var shownVariables = set(`? HOME PWD`)

func (t *trace) expansions(parts []syntax.WordPart, dir string) {
	for _, part := range parts {
		if !t.expansion(part, dir) {
			t.giveUp("the command line substitutes a variable, or text that is not understood")
			t.inside(part)
		}
	}
}

// expansion follows one part of a word, and reports whether it is of a kind that changes nothing.
func (t *trace) expansion(part syntax.WordPart, dir string) bool {
	switch n := part.(type) {
	case *syntax.Lit:
		return true
	case *syntax.SglQuoted:
		return !n.Dollar
	case *syntax.DblQuoted:
		t.expansions(n.Parts, dir)
		return !n.Dollar
	case *syntax.ParamExp:
		_, ofLoop := t.variables[variableName(n)]
		return ofLoop || shownVariables[variableName(n)]
	case *syntax.ArithmExp:
		return constant(n.X)
	case *syntax.CmdSubst:
		if !n.Backquotes && !n.TempFile && !n.ReplyVar {
			t.list(n.Stmts, dir)
			return true
		}
	case *syntax.ProcSubst:
		if n.Op == syntax.CmdIn {
			t.list(n.Stmts, dir)
			return true
		}
	}
	return false
}

var standardStreams = []string{"0", "1", "2"}

func (t *trace) redirect(n *syntax.Redirect, dir string) {
	target := t.word(n.Word, dir)
	if n.N != nil && !slices.Contains(standardStreams, n.N.Value) {
		t.refuse("the command line opens a file descriptor")
	}
	switch {
	case n.Op == syntax.WordHdoc:
		return
	case n.Op == syntax.Hdoc, n.Op == syntax.DashHdoc:
		t.giveUp("the command line has a here-document")
	case n.Op == syntax.DplIn, n.Op == syntax.DplOut:
		if !slices.Contains(standardStreams, n.Word.Lit()) {
			t.giveUp("the command line redirects to something other than a standard stream with >& or <&")
		}
	case target.is("/dev/null"):
		return
	case n.Op == syntax.RdrIn:
		t.touch(use{word: target, dir: dir})
		if target.mayStartWith("/dev/") {
			t.refuse("the command line redirects from what may be a device or the network")
		}
	default:
		t.touch(use{word: target, dir: dir, writes: true})
		t.refuse("the command line writes through a redirect")
	}
}
