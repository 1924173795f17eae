package shell

import (
	"regexp"
	"slices"
	"strings"
)

func anyPattern(string) bool { return true }

// sedScript is the grammar of the scripts that print, skip and substitute. It has none of sed's r, w and e.
var sedScript = func() *regexp.Regexp {
	// Versions of sed differ on a delimiter or a backslash between brackets, so neither may stand there.
	const (
		member      = `(?:\[:[a-z]+:\]|[^][DELIM\\\n^])`
		expression  = `(?:[^[DELIM\\\n]|\\.|\[\^?` + member + `+\])*`
		replacement = `(?:[^DELIM\\\n]|\\.)*`
		substitute  = `sDELIM` + expression + `DELIM` + replacement + `DELIM[0-9Igip]*`
	)
	with := func(delimiter, grammar string) string { return strings.ReplaceAll(grammar, "DELIM", delimiter) }
	address := `(?:[+~]?\d+(?:~\d+)?|\$|/` + with("/", expression) + `/I?)`
	command := `(?:[=dlpq]|` + with("/", substitute) + `|` + with(`\|`, substitute) + `|` + with("#", substitute) + `)`
	return regexp.MustCompile(`^(?: *(?:` + address + `(?:, *` + address + `)? *)?!? *(?:\{|` + command + `? *(?:[;}\n]|$)))*$`)
}()

func sedOnlyReads(script string) bool { return sedScript.MatchString(script) }

// awkEscapes finds each way for awk to reach beyond its operands: by name, through one of gawk's @ forms,
// with a name that is broken across lines, or with a > or a | that may belong to a print.
var awkEscapes = regexp.MustCompile(`(?s)system|getline|extension|ARG[CV]|ENVIRON|SYMTAB|@|\\\s|print.*[>|]`)

func awkOnlyReads(script string) bool { return !awkEscapes.MatchString(script) }

// jqEscapes finds where a filter loads a file as a module, or reads the environment. A name after a dot is a field's.
var jqEscapes = regexp.MustCompile(`(^|[^.\w])(import|include|modulemeta|env|ENV)\b`)

func jqOnlyReads(filter string) bool { return !jqEscapes.MatchString(filter) }

// noNetworkFile is for gawk, to which /inet/tcp/0/host/80 is a connection.
func noNetworkFile(operands []word) bool {
	return !slices.ContainsFunc(operands, func(w word) bool { return w.mayStartWith("/inet") })
}

// onlyDateFormats is for date, which sets the clock to any other operand.
func onlyDateFormats(operands []word) bool {
	return !slices.ContainsFunc(operands, func(w word) bool { return !w.exact || !strings.HasPrefix(w.text, "+") })
}

// noOutputOperand is for uniq, which writes to a second operand.
func noOutputOperand(operands []word) bool {
	return len(operands) == 0 || (len(operands) == 1 && operands[0].isOneWord())
}
