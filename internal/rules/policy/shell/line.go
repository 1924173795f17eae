// Package shell says what a bash command line runs, as far as its text can show.
//
// Its answers err on the safe side. Line.RunsOnly is Yes only if nothing but the listed commands can
// run, and Line.ReadsOnly only if the line changes nothing. Line.RunsAny is No only if nothing in the
// line points to a listed command, and Line.Paths says so if it cannot name a path.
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
	commands           [][]word // every simple command at any depth, with its arguments
	data               []word   // text outside any command's words: here-documents, assigned values
	effect             string   // the first thing that the line does besides running commands; "" if none
	unclear            Reason   // the first reason that it may run more than commands shows; zero if none
	assigns            bool     // it sets a variable, which a program may take for a command
	writes             bool     // it writes to a file through a redirect
	quotedInBackquotes bool     // quotes, backslashes or comments lie between backquotes

	hereDocuments []*syntax.Word

	file    *syntax.File // nil if the line does not parse
	misread bool         // bash may read the text in another way than file has it

	reach *reach // nil until it is needed, as is the next
	trace *trace
}

var parsers = sync.Pool{New: func() any { return syntax.NewParser(syntax.Variant(syntax.LangBash)) }}

// Parse reads a command line. One that it cannot read is a Line that may run anything.
func Parse(source string) *Line {
	l := &Line{}
	if len(source) > MaxBytes {
		l.markUnclear(fmt.Sprintf("the command line is longer than %d bytes", MaxBytes))
		return l
	}
	brackets := strings.Count(source, "(") + strings.Count(source, "{") + strings.Count(source, "[")
	if brackets > MaxBrackets {
		l.markUnclear(fmt.Sprintf("the command line has more than %d brackets", MaxBrackets))
		return l
	}
	source += "\n"
	l.checkAmbiguousText(source)
	parser := parsers.Get().(*syntax.Parser)
	file, err := parser.Parse(strings.NewReader(source), "")
	parsers.Put(parser)
	if err != nil {
		l.unclear = cmp.Or(l.unclear, Reason{"the command line does not parse:", err.Error()})
		return l
	}
	l.file = file
	syntax.Walk(file, l.visit)
	return l
}

func (l *Line) noteEffect(effect string) { l.effect = cmp.Or(l.effect, effect) }

func (l *Line) markUnclear(reason string) { l.unclear = cmp.Or(l.unclear, Reason{Phrase: reason}) }

func (l *Line) markMisread(reason string) {
	l.misread = true
	l.markUnclear(reason)
}

// checkAmbiguousText looks for text that the parser and bash read differently.
func (l *Line) checkAmbiguousText(source string) {
	// The parser takes a carriage return for a space; to bash it is a letter.
	if strings.ContainsFunc(source, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		l.markMisread("the command line holds a control character")
	}
	// Bash removes a layer of backslashes inside backquotes, by rules that the parser only approximates.
	if first, last := strings.IndexByte(source, '`'), strings.LastIndexByte(source, '`'); first < last {
		l.quotedInBackquotes = strings.ContainsAny(source[first:last], `\'"#`)
	}
	for line := range strings.Lines(source) {
		before, continued := strings.CutSuffix(line, "\\\n")
		endsInWord := strings.TrimRight(before, " \t") == before
		if continued && (endsInWord || strings.Contains(before, "#")) {
			l.markMisread("the command line breaks a word or a comment across lines")
		}
	}
}

// visit records what one node does. It reports whether the node's children are to be visited.
func (l *Line) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case nil, *syntax.File, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.Lit:
		return true // harmless in themselves
	case *syntax.Word:
		if bracesMakeSyntax(n) && !slices.Contains(l.hereDocuments, n) {
			l.markMisread("the command line has braces that may expand to shell syntax")
		}
	case *syntax.Stmt:
		if n.Background {
			l.noteEffect("the command line leaves a command running in the background")
		}
	case *syntax.CallExpr:
		l.call(n)
	case *syntax.Redirect:
		l.redirect(n)
	case *syntax.SglQuoted:
		if n.Dollar {
			l.noteEffect("the command line uses $'...' quoting")
		}
	case *syntax.DblQuoted:
		if n.Dollar {
			l.noteEffect(`the command line uses $"..." quoting`)
		}
	case *syntax.ParamExp:
		l.parameter(n)
	case *syntax.CmdSubst:
		l.noteEffect("the command line substitutes a command's output")
		if n.Backquotes && l.quotedInBackquotes {
			l.markUnclear("the command line quotes text inside backquotes")
		}
	case *syntax.ProcSubst:
		l.noteEffect("the command line substitutes a command's output")
	case *syntax.Assign:
		l.assign(n)
	case *syntax.DeclClause:
		l.noteEffect("the command line sets a variable")
		l.commands = append(l.commands, declaration(n))
	case *syntax.ArithmExp:
		l.noteEffect("the command line substitutes arithmetic")
		if !constant(n.X) {
			l.markUnclear(evaluatesText)
		}
		return l.unclear.Phrase != "" // the operators of a constant must not count as unknown syntax
	case *syntax.FuncDecl:
		l.noteEffect("the command line defines a function")
	default:
		l.visitCompound(node)
	}
	return true
}

// visitCompound is visit for loops, tests and arrays. Any other syntax makes the line unclear.
func (l *Line) visitCompound(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.WordIter:
		l.assigns = l.assigns || !ordinaryVariable(n.Name.Value)
		for _, item := range n.Items {
			l.data = append(l.data, readWord(item))
		}
	case *syntax.UnaryTest:
		if n.Op == syntax.TsVarSet || n.Op == syntax.TsRefVar {
			l.markUnclear(evaluatesText)
		}
	case *syntax.BinaryTest:
		if strings.HasPrefix(n.Op.String(), "-") {
			l.markUnclear(evaluatesText)
		}
	case *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause, *syntax.CaseItem,
		*syntax.TestClause, *syntax.ParenTest, *syntax.TimeClause, *syntax.ArrayExpr:
		l.noteEffect("the command line is more than a chain of commands")
	case *syntax.ArrayElem:
		if n.Index != nil {
			l.markUnclear(evaluatesText)
		} else if n.Value != nil {
			l.data = append(l.data, readWord(n.Value))
		}
	default:
		l.markUnclear(evaluatesText)
	}
}

// Arithmetic, array subscripts and indirection all run any $(...) that a variable's value holds.
const evaluatesText = "the command line has the shell evaluate text at run time"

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
		l.markUnclear(evaluatesText)
	}
}

var storesCount = regexp.MustCompile(`%[^%a-zA-Z]*[hjlLtz]*n`)

// namesVariable spots the -v of printf and test, and printf's %n, which turn a harmless command
// into an assignment or the evaluation of a subscript.
func namesVariable(words []word) bool {
	switch words[0].text {
	case "printf":
		if len(words) == 1 {
			return false
		}
		format := words[1]
		return !format.exact || format.mayBeOption() || storesCount.MatchString(format.text)
	case "test", "[":
		return testsVariable(words[1:])
	}
	return false
}

// testsVariable reports whether the arguments of test may hold a -v with a subscript after it.
func testsVariable(args []word) bool {
	for i, w := range args {
		nothingToEvaluate := i+1 == len(args) || (args[i+1].exact && !strings.Contains(args[i+1].text, "["))
		if w.mayBe("-v") && (!w.single || !nothingToEvaluate) {
			return true
		}
	}
	return false
}

// ordinaryVariable reports whether name means nothing to bash, or to the programs that it starts.
func ordinaryVariable(name string) bool {
	plain := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") == "" && name != "histchars"
	return plain || (len(name) == 1 && name != "_")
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
	l.noteEffect("the command line sets a variable")
	l.assigns = true
	setsCode := n.Name != nil && codeVariables[n.Name.Value]
	if n.Index != nil || setsCode {
		l.markUnclear(evaluatesText)
	}
	if n.Value != nil {
		l.data = append(l.data, readWord(n.Value))
	}
}

func (l *Line) parameter(n *syntax.ParamExp) {
	if n.Short && n.Param != nil && n.Param.Value == "?" {
		return
	}
	l.noteEffect("the command line substitutes a variable")
	computedSlice := n.Slice != nil && (!constant(n.Slice.Offset) || (n.Slice.Length != nil && !constant(n.Slice.Length)))
	indirect := n.Excl || computedSlice || (n.Index != nil && !plainIndex(n.Index))
	transformed := n.Repl != nil || (n.Exp != nil && n.Exp.Op == syntax.OtherParamOps)
	// Whether quotes count inside ${x:-...} depends on the quotes around it.
	complexDefault := n.Exp != nil && n.Exp.Word != nil && n.Exp.Word.Lit() == ""
	if indirect || transformed || complexDefault {
		l.markUnclear(evaluatesText)
	}
}

// plainIndex reports whether a subscript is a number, or stands for the whole array.
func plainIndex(x syntax.ArithmExpr) bool {
	w, isWord := x.(*syntax.Word)
	return isWord && (constant(w) || w.Lit() == "@" || w.Lit() == "*")
}

func (l *Line) redirect(n *syntax.Redirect) {
	target := readWord(n.Word)
	standard := func(fd string) bool { return fd == "0" || fd == "1" || fd == "2" }
	if n.N != nil && !standard(n.N.Value) {
		l.noteEffect("the command line opens a file descriptor")
	}
	switch n.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		l.noteEffect("the command line has a here-document")
		if n.Hdoc != nil {
			l.data = append(l.data, readWord(n.Hdoc))
			l.hereDocuments = append(l.hereDocuments, n.Hdoc)
		}
	case syntax.WordHdoc:
		l.data = append(l.data, target)
	case syntax.RdrIn:
		// Bash itself opens a connection for /dev/tcp and /dev/udp.
		device := strings.HasPrefix(target.text, "/dev/") && target.text != "/dev/null"
		if !target.exact || device {
			l.noteEffect("the command line redirects from what may be a device or the network")
		}
	case syntax.DplIn, syntax.DplOut:
		if !target.exact || !standard(target.text) {
			// Bash expands the word after >& a second time when it turns out to be a file name.
			l.markUnclear("the command line redirects to something other than a standard stream with >& or <&")
		}
	default:
		if !target.exact || target.text != "/dev/null" {
			l.noteEffect("the command line writes through a redirect")
			l.writes = true
		}
	}
}
