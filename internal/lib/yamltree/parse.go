// Package yamltree reads one YAML or JSON document into a tree of text that remembers its lines.
// It refuses whatever could make the file mean something other than what it appears to say.
package yamltree

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file that Parse reads.
const MaxBytes = 1 << 20

// Kind is the shape of a Node.
type Kind string

// The shapes, named as messages name them.
const (
	Empty Kind = "nothing"
	Text  Kind = "text"
	List  Kind = "a list"
	Map   Kind = "keys and values"
)

// Node is a YAML value. Every scalar is text as written, so 007 and no are never 7 and false.
type Node struct {
	Kind  Kind
	Line  int
	Key   string // the key that holds this value, or the list that it is in
	Text  string
	Plain bool   // Text had no quotes around it
	Items []Node // of a List or a Map

	size int // roughly, the bytes it would take with no aliases
}

// Error is a fault at a line.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("%d: %s", e.Line, e.Cause) }

func errorf(line int, format string, args ...any) error {
	return &Error{line, fmt.Sprintf(format, args...)}
}

// ReadFile returns enough of the file at path for Parse to read it or to refuse it as too large.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxBytes+1))
}

// Parse reads src, which is UTF-8, or UTF-16 with a byte-order mark. Any error is an *Error.
func Parse(src []byte) (Node, error) { return parse(src, checkSlips, checkTokens) }

// ParseAccepted is Parse for a text that was accepted before, and must keep its meaning. In it, a
// quote may run on over lines that look like keys, and a tab between words is dropped.
func ParseAccepted(src []byte) (Node, error) { return parse(src, checkTokens) }

func parse(src []byte, checks ...func(token.Tokens) error) (root Node, err error) {
	defer func() {
		// The YAML parser panics on some malformed files.
		if cause := recover(); cause != nil {
			err = errorf(1, "this is not valid YAML (%v)", cause)
		}
	}()
	text, err := decodeChecked(src)
	if err != nil {
		return Node{}, err
	}
	tokens := lexer.Tokenize(text)
	for _, check := range checks {
		if err := check(tokens); err != nil {
			return Node{}, err
		}
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return Node{}, syntaxError(text, err)
	}
	docs := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool {
		return d.Body == nil || d.Body.Type() == ast.DirectiveType
	})
	if len(docs) == 0 {
		return Node{}, errorf(1, "the file is empty")
	}
	if len(docs) > 1 {
		return Node{}, errorf(lineOf(docs[1].Body), secondDocument)
	}
	return anchors{}.build(docs[0].Body)
}

const secondDocument = "a second YAML document starts here; a file holds one"

// Decode returns a file as UTF-8 with plain line feeds. It knows UTF-16 by its byte-order mark.
func Decode(src []byte) (string, error) {
	decoded, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), src)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), err
}

// decodeChecked is Decode, but refuses a file that is too large or has invisible characters.
func decodeChecked(src []byte) (string, error) {
	if len(src) > MaxBytes {
		return "", errorf(1, "the file is larger than %d bytes", MaxBytes)
	}
	text, err := Decode(src)
	if err != nil {
		return "", errorf(1, "the file is not text: %v", err)
	}
	line := 1
	for _, r := range text {
		switch {
		case r == '\n':
			line++
		case r == unicode.ReplacementChar || r == 0:
			return "", errorf(line, "this is not UTF-8 text; save the file as UTF-8")
		case r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			return "", errorf(line, "the invisible character %U could hide what this line says; remove it", r)
		}
	}
	return text, nil
}

// checkTokens refuses what the parser would drop in silence, or spend too long on.
func checkTokens(tokens token.Tokens) error {
	var content []*token.Token
	var begun, ended bool
	directiveLine := 0
	for _, t := range tokens {
		line := t.Position.Line
		switch t.Type {
		case token.TagType:
			tag := strings.TrimSpace(t.Value)
			return errorf(line, `YAML reads %q as a tag and would drop it; put a value that starts with "!" in quotes`, tag)
		case token.DirectiveType:
			directiveLine = line
		case token.CommentType:
			continue
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = begun
			continue
		case token.MappingKeyType:
			return errorf(line, `YAML reads "?" as the start of a key; put a value that starts with it in quotes`)
		}
		if ended {
			return errorf(line, secondDocument)
		}
		begun = begun || line != directiveLine
		content = append(content, t)
	}
	return checkShape(content)
}
