package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends n as JSON. A scalar without quotes is a number, true or false if it is spelt
// as one in JSON, so numbers keep every digit, and 007 and no stay text.
func (n Node) AppendJSON(b []byte) []byte {
	switch n.Kind {
	case Text:
		if lower := strings.ToLower(n.Text); n.Plain && (lower == "true" || lower == "false") {
			return append(b, lower...)
		}
		if v := jsontext.Value(n.Text); n.Plain && v.Kind() == '0' && v.IsValid() {
			return append(b, v...)
		}
		return appendQuoted(b, n.Text)
	case List:
		return append(n.appendItems(append(b, '[')), ']')
	case Map:
		return append(n.appendItems(append(b, '{')), '}')
	}
	return append(b, "null"...)
}

func (n Node) appendItems(b []byte) []byte {
	for i, item := range n.Items {
		if i > 0 {
			b = append(b, ',')
		}
		if n.Kind == Map {
			b = append(appendQuoted(b, item.Key), ':')
		}
		b = item.AppendJSON(b)
	}
	return b
}

func appendQuoted(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // fails only for invalid UTF-8, which it still replaces
	return b
}

// ParseJSON reads one JSON value. Any error is a *Error.
func ParseJSON(src []byte) (Node, error) {
	r := jsonReader{Decoder: jsontext.NewDecoder(bytes.NewReader(src), jsontext.AllowInvalidUTF8(true)), src: src}
	root, err := r.read()
	if err == nil && len(bytes.TrimSpace(src[r.InputOffset():])) > 0 {
		err = errors.New("more follows the first value")
	}
	if err == nil {
		return root, nil
	}
	offset := r.InputOffset()
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = fault.ByteOffset, fault.Err
		if errors.Is(err, jsontext.ErrDuplicateName) {
			err = fmt.Errorf("the key %q is set twice", fault.JSONPointer.LastToken())
		}
	}
	line := 1 + bytes.Count(src[:min(int(offset), len(src))], []byte("\n"))
	return Node{}, &Error{Line: line, Cause: "this is not valid JSON: " + err.Error()}
}

const maxJSONDepth = 100

type jsonReader struct {
	*jsontext.Decoder
	src     []byte
	counted int64 // the bytes in which newlines have been counted
	lines   int
}

func (r *jsonReader) read() (Node, error) {
	t, err := r.ReadToken()
	if err != nil {
		return Node{}, err
	}
	r.lines += bytes.Count(r.src[r.counted:r.InputOffset()], []byte("\n"))
	r.counted = r.InputOffset()
	n := Node{Kind: Text, Line: r.lines + 1}
	switch t.Kind() {
	case 'n':
		n.Kind = Empty
	case '"', 't', 'f', '0':
		n.Text, n.Plain = t.String(), t.Kind() != '"'
	case '[':
		n.Kind = List
		n.Items, err = r.items(List)
	default:
		n.Kind = Map
		n.Items, err = r.items(Map)
	}
	return n, err
}

// items reads the rest of a List or a Map, with its closing bracket.
func (r *jsonReader) items(kind Kind) (items []Node, err error) {
	if r.StackDepth() > maxJSONDepth {
		return nil, errors.New("values are nested too deeply")
	}
	for r.PeekKind() != '}' && r.PeekKind() != ']' {
		var key Node
		if kind == Map {
			key, err = r.read()
			if err != nil {
				return nil, err
			}
		}
		item, err := r.read()
		if err != nil {
			return nil, err
		}
		item.Key = key.Text
		items = append(items, item)
	}
	_, err = r.ReadToken()
	return items, err
}
