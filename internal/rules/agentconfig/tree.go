package agentconfig

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// node is a definition as its author wrote it, in YAML or JSON: keys in order, each with its line.
type node = yamltree.Node

const maxDepth = 100

// field returns the value of a key, which is not Present if n lacks it or it is null.
func field(n node, key string) node {
	if i := position(n, key); i >= 0 && n.Items[i].Kind != yamltree.Empty {
		return n.Items[i]
	}
	return node{}
}

func position(n node, key string) int {
	return slices.IndexFunc(n.Items, func(item node) bool { return n.Kind == yamltree.Map && item.Key == key })
}

func word(key, s string) node { return node{Kind: yamltree.Text, Key: key, Text: s} }

// jsonTree reads one JSON value. Any error is a *yamltree.Error.
func jsonTree(src []byte) (node, error) {
	r := jsonReader{Decoder: jsontext.NewDecoder(bytes.NewReader(src), lenient), src: src}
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
	return node{}, &yamltree.Error{Line: line, Cause: "this is not valid JSON: " + err.Error()}
}

type jsonReader struct {
	*jsontext.Decoder
	src     []byte
	counted int64 // the bytes in which newlines have been counted
	lines   int
}

func (r *jsonReader) read() (node, error) {
	t, err := r.ReadToken()
	if err != nil {
		return node{}, err
	}
	r.lines += bytes.Count(r.src[r.counted:r.InputOffset()], []byte("\n"))
	r.counted = r.InputOffset()
	n := node{Kind: yamltree.Text, Line: r.lines + 1}
	switch t.Kind() {
	case 'n':
		n.Kind = yamltree.Empty
	case '"', 't', 'f', '0':
		n.Text, n.Plain = t.String(), t.Kind() != '"'
	case '[':
		n.Kind = yamltree.List
		return n, r.fill(&n)
	default:
		n.Kind = yamltree.Map
		return n, r.fill(&n)
	}
	return n, nil
}

func (r *jsonReader) fill(n *node) (err error) {
	if r.StackDepth() > maxDepth {
		return errors.New("values are nested too deeply")
	}
	for r.PeekKind() != '}' && r.PeekKind() != ']' {
		var key, item node
		if n.Kind == yamltree.Map {
			if key, err = r.read(); err != nil {
				return err
			}
		}
		if item, err = r.read(); err != nil {
			return err
		}
		item.Key = key.Text
		n.Items = append(n.Items, item)
	}
	_, err = r.ReadToken()
	return err
}

// yamlLines writes a map or a list in block style. Unlike a YAML library it escapes hidden
// characters, so the text is safe to show and still reads back the same.
func yamlLines(n node) (lines []string) {
	for _, item := range n.Items {
		head := "-"
		if n.Kind == yamltree.Map {
			head = yamlScalar(word("", item.Key)) + ":"
		}
		if short, ok := yamlInline(item); ok {
			lines = append(lines, head+" "+short)
			continue
		}
		inner := yamlLines(item)
		if n.Kind == yamltree.List {
			head, inner = "- "+inner[0], inner[1:]
		}
		lines = append(lines, head)
		for _, line := range inner {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

// yamlInline writes the values that read best on one line.
func yamlInline(n node) (text string, ok bool) {
	var items []string
	for _, item := range n.Items {
		if item.Kind != yamltree.Text || !yamlWord.MatchString(item.Text) {
			return "", false
		}
		items = append(items, yamlScalar(item))
	}
	switch {
	case n.Kind == yamltree.List:
		return "[" + strings.Join(items, ", ") + "]", true
	case n.Kind != yamltree.Map:
		return yamlScalar(n), true
	case len(items) == 0:
		return "{}", true
	}
	return "{type: " + items[0] + "}", len(items) == 1 && n.Key != "" && n.Items[0].Key == "type"
}

var (
	yamlWord    = regexp.MustCompile(`^[\w.-]+$`)
	yamlPlain   = regexp.MustCompile(`^[a-zA-Z]([\w ./,;()*@=?-]|:[\w/])*$`)
	yamlKeyword = regexp.MustCompile(`(?i)^(true|false|null|yes|no|on|off|y|n)$| $`)
)

func yamlScalar(n node) string {
	if yamlPlain.MatchString(n.Text) && !yamlKeyword.MatchString(n.Text) {
		return n.Text
	}
	line, _ := visible.JSONLine(jsontext.Value(n.AppendJSON(nil))) // that is valid JSON
	return strings.TrimSpace(string(line))
}
