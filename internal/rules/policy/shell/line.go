// Package shell says what a bash command line runs, as far as its text can show.
//
// It answers two questions, and errs in opposite directions: Line.Only is true only if nothing
// but the listed commands can run, and Line.Runs is No only if nothing in the line points to one.
package shell

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// Limits on what Parse reads. The parser recurses, so brackets are counted before it starts.
const (
	MaxBytes    = 128 << 10
	MaxBrackets = 10_000
)

// Line is a parsed command line. It is not safe for concurrent use.
type Line struct {
	commands [][]word // every simple command at any depth, with its arguments
	data     []word   // text outside any command's words: here-documents, assigned values
	effect   string   // the first thing that the line does besides running commands; "" if none
	hidden   Reason   // the first reason that it may run more than commands shows; zero if none
	assigns  bool     // it sets a variable, which a program may take for a command
	tangled  bool     // quotes, backslashes or comments lie between backquotes

	reach *reach // worked out when Runs first needs it
}

var parsers = sync.Pool{New: func() any { return syntax.NewParser(syntax.Variant(syntax.LangBash)) }}

// Parse reads a command line. One that it cannot read is a Line that may run anything.
func Parse(source string) *Line {
	l := &Line{}
	if len(source) > MaxBytes {
		l.hide(fmt.Sprintf("the command line is longer than %d bytes", MaxBytes))
		return l
	}
	if strings.Count(source, "(")+strings.Count(source, "{")+strings.Count(source, "[") > MaxBrackets {
		l.hide(fmt.Sprintf("the command line has more than %d brackets", MaxBrackets))
		return l
	}
	source += "\n"
	l.screen(source)
	parser := parsers.Get().(*syntax.Parser)
	file, err := parser.Parse(strings.NewReader(source), "")
	parsers.Put(parser)
	if err != nil {
		l.hidden = cmp.Or(l.hidden, Reason{"the command line does not parse:", err.Error()})
		return l
	}
	syntax.Walk(file, l.visit)
	return l
}

func (l *Line) note(effect string) {
	if l.effect == "" {
		l.effect = effect
	}
}

func (l *Line) hide(reason string) {
	l.hidden = cmp.Or(l.hidden, Reason{Phrase: reason})
}

// screen looks for text that the parser and bash read differently.
func (l *Line) screen(source string) {
	// The parser takes a carriage return for a space; to bash it is a letter.
	if strings.ContainsFunc(source, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		l.hide("the command line holds a control character")
	}
	// Bash removes a layer of backslashes inside backquotes, by rules that the parser only approximates.
	if first, last := strings.IndexByte(source, '`'), strings.LastIndexByte(source, '`'); first < last {
		l.tangled = strings.ContainsAny(source[first:last], `\'"#`)
	}
	for line := range strings.Lines(source) {
		before, continued := strings.CutSuffix(line, "\\\n")
		if continued && (strings.Contains(before, "#") || strings.TrimRight(before, " \t") == before) {
			l.hide("the command line breaks a word or a comment across lines")
		}
	}
}

// visit names the syntax that is harmless. Anything else, known or not, counts against the line.
func (l *Line) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case nil, *syntax.File, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.Word, *syntax.Lit:
	case *syntax.Stmt:
		if n.Background {
			l.note("the command line leaves a command running in the background")
		}
	case *syntax.CallExpr:
		l.call(n)
	case *syntax.Redirect:
		l.redirect(n)
	case *syntax.SglQuoted:
		if n.Dollar {
			l.note("the command line uses $'...' quoting")
		}
	case *syntax.DblQuoted:
		if n.Dollar {
			l.note(`the command line uses $"..." quoting`)
		}
	case *syntax.ParamExp:
		l.parameter(n)
	case *syntax.CmdSubst:
		l.note("the command line substitutes a command's output")
		if n.Backquotes && l.tangled {
			l.hide("the command line quotes text inside backquotes")
		}
	case *syntax.ProcSubst:
		l.note("the command line substitutes a command's output")
	case *syntax.Assign:
		l.assign(n)
	case *syntax.DeclClause:
		l.note("the command line sets a variable")
		l.commands = append(l.commands, declaration(n))
	case *syntax.ArithmExp:
		l.note("the command line substitutes arithmetic")
		if !constant(n.X) {
			l.hide(evaluates)
		}
		return l.hidden.Phrase != ""
	case *syntax.WordIter:
		l.assigns = true
		for _, item := range n.Items {
			l.data = append(l.data, readWord(item))
		}
	case *syntax.UnaryTest:
		if n.Op == syntax.TsVarSet || n.Op == syntax.TsRefVar {
			l.hide(evaluates)
		}
	case *syntax.BinaryTest:
		if strings.HasPrefix(n.Op.String(), "-") {
			l.hide(evaluates)
		}
	case *syntax.FuncDecl:
		l.note("the command line defines a function")
	case *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause, *syntax.CaseItem,
		*syntax.TestClause, *syntax.ParenTest, *syntax.TimeClause, *syntax.ArrayExpr:
		l.note("the command line is more than a chain of commands")
	case *syntax.ArrayElem:
		if n.Index != nil {
			l.hide(evaluates)
		} else if n.Value != nil {
			l.data = append(l.data, readWord(n.Value))
		}
	default:
		l.hide(evaluates)
	}
	return true
}

// Arithmetic, array subscripts and indirection all run any $(...) that a variable's value holds.
const evaluates = "the command line has the shell evaluate text at run time"

func constant(x syntax.ArithmExpr) bool {
	switch x := x.(type) {
	case *syntax.BinaryArithm:
		return constant(x.X) && constant(x.Y)
	case *syntax.ParenArithm:
		return constant(x.X)
	case *syntax.Word:
		return x.Lit() != "" && strings.Trim(x.Lit(), "0123456789") == ""
	}
	return false
}

func (l *Line) call(n *syntax.CallExpr) {
	if len(n.Args) == 0 {
		return
	}
	words := make([]word, len(n.Args))
	for i, arg := range n.Args {
		words[i] = readWord(arg)
	}
	l.commands = append(l.commands, words)
	if namesVariable(words) {
		l.hide(evaluates)
	}
}

var storesCount = regexp.MustCompile(`%[^%a-zA-Z]*[hjlLtz]*n`)

// namesVariable spots the -v of printf and test, and printf's %n, which turn a harmless command
// into an assignment or the evaluation of a subscript.
func namesVariable(words []word) bool {
	switch words[0].text {
	case "printf":
		return len(words) > 1 && (!words[1].exact || words[1].mayBeOption() || storesCount.MatchString(words[1].text))
	case "test", "[":
		return slices.ContainsFunc(words[1:], func(w word) bool { return w.mayBe("-v") })
	}
	return false
}

// declaration returns export, declare and their kin as the command that a rule would name.
func declaration(n *syntax.DeclClause) []word {
	words := []word{{text: n.Variant.Value, exact: true}}
	for _, arg := range n.Args {
		if arg.Name != nil {
			words = append(words, word{text: arg.Name.Value, exact: true})
		} else if arg.Value != nil {
			words = append(words, readWord(arg.Value))
		}
	}
	return words
}

func (l *Line) assign(n *syntax.Assign) {
	l.note("the command line sets a variable")
	l.assigns = true
	if n.Index != nil || n.Name != nil && slices.Contains(codeVariables, n.Name.Value) {
		l.hide(evaluates)
	}
	if n.Value != nil {
		l.data = append(l.data, readWord(n.Value))
	}
}

func (l *Line) parameter(n *syntax.ParamExp) {
	if n.Short && n.Param != nil && n.Param.Value == "?" {
		return
	}
	l.note("the command line substitutes a variable")
	if n.Excl || n.Index != nil || n.Slice != nil || n.Exp != nil && n.Exp.Op == syntax.OtherParamOps {
		l.hide(evaluates)
	}
	// Whether quotes count inside ${x:-...} depends on the quotes around it.
	if n.Exp != nil && n.Exp.Word != nil && n.Exp.Word.Lit() == "" || n.Repl != nil {
		l.hide(evaluates)
	}
}

func (l *Line) redirect(n *syntax.Redirect) {
	target := readWord(n.Word)
	standard := func(fd string) bool { return fd == "0" || fd == "1" || fd == "2" }
	if n.N != nil && !standard(n.N.Value) {
		l.note("the command line opens a file descriptor")
	}
	switch n.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		l.note("the command line has a here-document")
		if n.Hdoc != nil {
			l.data = append(l.data, readWord(n.Hdoc))
		}
	case syntax.WordHdoc:
		l.data = append(l.data, target)
	case syntax.RdrIn:
		// Bash itself opens a connection for /dev/tcp and /dev/udp.
		if !target.exact || strings.HasPrefix(target.text, "/dev/") && target.text != "/dev/null" {
			l.note("the command line redirects from what may be a device or the network")
		}
	case syntax.DplIn, syntax.DplOut:
		if !target.exact || !standard(target.text) {
			// Bash expands the word after >& a second time when it turns out to be a file name.
			l.hide("the command line redirects to something other than a standard stream with >& or <&")
		}
	default:
		if !target.exact || target.text != "/dev/null" {
			l.note("the command line writes through a redirect")
		}
	}
}
