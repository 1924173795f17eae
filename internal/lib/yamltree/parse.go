// Package yamltree reads one YAML document into a tree of text that remembers its lines.
// It refuses whatever could make the file mean something other than what it appears to say.
package yamltree

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file that Parse reads.
const MaxBytes = 1 << 20

// maxExpanded bounds the bytes that a document may stand for once aliases are followed.
const maxExpanded = 4 << 20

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
func Parse(src []byte) (root Node, err error) {
	defer func() {
		// The YAML parser panics on some malformed files.
		if cause := recover(); cause != nil {
			err = errorf(1, "this is not valid YAML (%v)", cause)
		}
	}()
	text, err := decode(src)
	if err != nil {
		return Node{}, err
	}
	tokens := lexer.Tokenize(text)
	if err := screen(tokens); err != nil {
		return Node{}, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		// Text copied from a web page or a word processor has these, and they look like spaces.
		if at := misplacedSpace.FindStringIndex(text); at != nil {
			return Node{}, errorf(1+strings.Count(text[:at[0]], "\n"), "YAML does not take a no-break space (U+00A0) for a space; type it again")
		}
		if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
			return Node{}, errorf(e.GetToken().Position.Line, "this is not valid YAML: %s", e.GetMessage())
		}
		return Node{}, errorf(1, "this is not valid YAML: %v", err)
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

var misplacedSpace = regexp.MustCompile(`(?m)^[ -]*([\w-]+:)?\x{a0}`)

const secondDocument = "a second YAML document starts here; a file holds one"

// decode returns src as UTF-8 with plain line feeds.
func decode(src []byte) (string, error) {
	if len(src) > MaxBytes {
		return "", errorf(1, "the file is larger than %d bytes", MaxBytes)
	}
	decoded, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), src)
	if err != nil {
		return "", errorf(1, "the file is not text: %v", err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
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

// screen refuses what the parser would drop in silence, or spend too long on.
func screen(tokens token.Tokens) error {
	var content []*token.Token
	var begun, ended bool
	directive := 0
	for _, t := range tokens {
		line := t.Position.Line
		switch t.Type {
		case token.TagType:
			return errorf(line, `YAML reads %q as a tag and would drop it; put a value that starts with "!" in quotes`, strings.TrimSpace(t.Value))
		case token.DirectiveType:
			directive = line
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
		begun = begun || line != directive
		content = append(content, t)
	}
	return checkShape(content)
}

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }

// anchors holds the finished values that an alias may repeat, so no value can contain itself.
type anchors map[string]Node

func (a anchors) build(from ast.Node) (Node, error) {
	n := Node{Line: lineOf(from)}
	var err error
	switch from := from.(type) {
	case *ast.AnchorNode:
		n, err = a.build(from.Value)
		a[from.Name.GetToken().Value] = n
		return n, err
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if anchored, ok := a[name]; ok {
			return anchored, nil
		}
		return n, errorf(n.Line, `no anchor &%s comes before this alias; put a value that starts with "*" in quotes`, name)
	case *ast.NullNode:
		n.Kind = Empty
	case *ast.LiteralNode:
		n.Kind, n.Text = Text, from.Value.Value
	case ast.ScalarNode:
		n.Kind, n.Text = Text, from.GetToken().Value
		n.Plain = from.GetToken().Indicator != token.QuotedScalarIndicator
	case *ast.SequenceNode:
		n.Kind = List
		n.Items, err = a.list(from.Values)
	case *ast.MappingNode:
		n.Kind = Map
		n.Items, err = a.pairs(from.Values)
	default:
		err = errorf(n.Line, "this YAML form (%s) is not supported", from.Type())
	}
	n.size = 4 + len(n.Text)
	for _, item := range n.Items {
		if n.size += len(item.Key) + item.size; n.size > maxExpanded {
			return n, errorf(n.Line, "aliases expand this value to more than %d bytes", maxExpanded)
		}
	}
	return n, err
}

func (a anchors) list(values []ast.Node) ([]Node, error) {
	items := make([]Node, len(values))
	for i, value := range values {
		var err error
		if items[i], err = a.build(value); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// pairs builds a map's values. Its own keys override those merged in with "<<".
func (a anchors) pairs(pairs []*ast.MappingValueNode) ([]Node, error) {
	var items, merged []Node
	seen := map[string]int{}
	for _, pair := range pairs {
		key, err := a.build(pair.Key)
		if err != nil {
			return nil, err
		}
		if key.Kind != Text {
			return nil, errorf(key.Line, "a key must be text")
		}
		if first, ok := seen[key.Text]; ok {
			return nil, errorf(key.Line, "the key %q is already set on line %d", key.Text, first)
		}
		seen[key.Text] = key.Line
		value, err := a.build(pair.Value)
		if err != nil {
			return nil, err
		}
		value.Key, value.Line = key.Text, key.Line
		switch {
		case !pair.Key.IsMergeKey():
			items = append(items, value)
		case value.Kind == List:
			merged = value.Items
		default:
			merged = []Node{value}
		}
	}
	for _, m := range merged {
		if m.Kind != Map {
			return nil, errorf(m.Line, "<< merges keys and values, not %s", m.Kind)
		}
		for _, item := range m.Items {
			if _, ok := seen[item.Key]; !ok {
				seen[item.Key] = item.Line
				items = append(items, item)
			}
		}
	}
	return items, nil
}
