package yamltree

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

var (
	// misplacedSpace matches a no-break space where YAML needs a space. Text copied from a web page has them.
	misplacedSpace = regexp.MustCompile(`(?m)^[ -]*([\w-]+:)?\x{a0}`)
	// entryStart matches the start of a key or of a list's item, and captures its indentation.
	entryStart      = regexp.MustCompile(`^( *)(- |[\w-]+:( |$))`)
	tabBetweenWords = regexp.MustCompile(`\S\t+\S`)
)

// syntaxError gives the parser's error a line.
func syntaxError(text string, err error) error {
	if at := misplacedSpace.FindStringIndex(text); at != nil {
		line := 1 + strings.Count(text[:at[0]], "\n")
		return errorf(line, "YAML does not take a no-break space (U+00A0) for a space; type it again")
	}
	e, ok := errors.AsType[yaml.Error](err)
	if !ok || e.GetToken() == nil {
		return errorf(1, "this is not valid YAML: %v", err)
	}
	return errorf(e.GetToken().Position.Line, "this is not valid YAML: %s", e.GetMessage())
}

// CheckSlips finds what Parse would of unclosed quotes and stray tabs, for a text that another parser is to read.
func CheckSlips(src []byte) error {
	text, _ := Decode(src) // it replaces what it cannot decode
	return checkSlips(lexer.Tokenize(text))
}

func checkSlips(tokens token.Tokens) error { return cmp.Or(checkQuotes(tokens), checkTabs(tokens)) }

// checkTabs finds a tab that indents, and one in text with no quotes. The parser would drop that, and join the words beside it.
func checkTabs(tokens token.Tokens) error {
	for _, t := range tokens {
		if strings.Contains(t.Error, "\t") || strings.Contains(t.Error, "tab character") {
			return errorf(t.Position.Line, "YAML does not take a tab here; use spaces")
		}
		plain := t.Indicator == token.NotIndicator && t.Type != token.InvalidType
		if plain && !strings.Contains(t.Value, "\t") && tabBetweenWords.MatchString(t.Origin) {
			return errorf(t.Position.Line, "a tab stands between two words here; use a space, or put the text in quotes")
		}
	}
	return nil
}

// checkQuotes finds a quote that was left open. The parser would read on to the next one, and then
// fail far from the cause, or take the keys between the two for text.
func checkQuotes(tokens token.Tokens) error {
	owner := 0 // the column of the last key or dash
	for _, t := range tokens {
		if t.Type == token.SequenceEntryType || t.NextType() == token.MappingValueType {
			owner = t.Position.Column
		}
		written := strings.TrimLeft(t.Origin, " \t\n")
		quoted := t.Indicator == token.QuotedScalarIndicator
		broken := t.Type == token.InvalidType && strings.IndexAny(written, `"'`) == 0
		if !quoted && !broken {
			continue
		}
		laterLines := strings.Split(written, "\n")[1:]
		line := t.Position.Line
		neverEnds := strings.HasPrefix(t.Error, "could not find end")
		if broken && !neverEnds {
			line -= len(laterLines) // its position is that of the fault in it
		}
		isEntry := func(line string) bool {
			match := entryStart.FindStringSubmatch(line)
			return match != nil && len(match[1]) < owner
		}
		endsBadly := quoted && len(laterLines) > 0 && textFollows(t.Next, line+len(laterLines))
		atSeparator := strings.Contains(t.Error, "document separator")
		if neverEnds || atSeparator || endsBadly || slices.ContainsFunc(laterLines, isEntry) {
			return errorf(line, "a quote (%c) opens on this line, and is not closed", written[0])
		}
	}
	return nil
}

// textFollows reports whether next is on a line, and cannot come after a closing quote there.
func textFollows(next *token.Token, line int) bool {
	mayFollow := []token.Type{token.CommentType, token.CollectEntryType, token.SequenceEndType, token.MappingEndType}
	return next != nil && next.Position.Line == line && !slices.Contains(mayFollow, next.Type)
}
