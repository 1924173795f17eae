package console

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// maxDepth is the nesting from which a value is shown as JSON, since a phone has no room for more.
const maxDepth = 4

// field is a part of a call's input, laid out for reading. Nothing is dropped, reordered or
// rounded: a repeated key appears each time, and a number keeps its digits.
type field struct {
	Name     string
	Repeated bool    // an earlier field of the same object has this name
	Fields   []field // of an object or a list that is not empty
	Text     string  // of anything else
	Note     string  // what the text is, unless it is a string that speaks for itself

	Block string     // command, file or edit, for a value that is set apart as such
	Diff  []diffLine // of an edit
	value *string    // of a well-formed string
}

// readInput lays out raw JSON. What is not JSON stays as it is.
func readInput(raw []byte) field {
	if len(raw) == 0 {
		return field{Note: "no input"}
	}
	f, err := readField(jsontext.NewDecoder(bytes.NewReader(raw), rawjson.Lenient), 0)
	if err != nil {
		return field{Text: string(raw), Note: "not JSON"}
	}
	return f
}

func readField(d *jsontext.Decoder, depth int) (field, error) {
	kind := d.PeekKind()
	nests := kind == '{' || kind == '['
	if !nests || depth == maxDepth {
		value, err := d.ReadValue()
		return leaf(value), err
	}
	if _, err := d.ReadToken(); err != nil {
		return field{}, err
	}
	var f field
	seen := map[string]bool{}
	for d.PeekKind() != '}' && d.PeekKind() != ']' {
		name := strconv.Itoa(len(f.Fields) + 1)
		if kind == '{' {
			key, err := d.ReadValue()
			if err != nil {
				return field{}, err
			}
			name = leaf(key).Text
		}
		inner, err := readField(d, depth+1)
		if err != nil {
			return field{}, err
		}
		inner.Name, inner.Repeated = name, seen[name]
		seen[name] = true
		f.Fields = append(f.Fields, inner)
	}
	if len(f.Fields) == 0 {
		f.Note = "empty " + kinds[kind]
	} else if kind == '[' {
		f.Note = "list of " + strconv.Itoa(len(f.Fields))
	}
	_, err := d.ReadToken()
	return f, err
}

var kinds = map[jsontext.Kind]string{'{': "object", '[': "list", '0': "number", 't': "boolean", 'f': "boolean", 'n': "no value"}

func leaf(value jsontext.Value) field {
	if value.Kind() != '"' {
		return field{Text: string(value), Note: kinds[value.Kind()]}
	}
	unquoted, err := jsontext.AppendUnquote(nil, value)
	if err != nil {
		return field{Text: string(value), Note: "broken Unicode, shown as JSON"}
	}
	s := string(unquoted)
	f := field{Text: s, value: &s}
	lines := strings.Count(strings.TrimSuffix(s, "\n"), "\n") + 1
	switch {
	case s == "":
		f.Note = "empty text"
	case strings.TrimSpace(s) == "":
		f.Text, f.Note = string(value), "blank text, shown as JSON"
	case lines > 1:
		f.Note = prose.Count(lines, "line")
	}
	return f
}

// Short reports whether the name and the value fit side by side on a phone.
func (f field) Short() bool {
	return f.Block == "" && f.Fields == nil && len(f.Name) <= 16 && len(f.Text+f.Note) <= 16
}

// Hides reports whether any name or text in f has a hidden character.
func (f field) Hides() bool {
	return strings.ContainsFunc(f.Name+f.Text, visible.Hidden) || slices.ContainsFunc(f.Fields, field.Hides) ||
		slices.ContainsFunc(f.Diff, func(l diffLine) bool { return strings.ContainsFunc(l.Text, visible.Hidden) })
}

// maxPreview is the length of a value in a list, in characters. A whole input gets half as much again.
const maxPreview = 100

// excerpt is the start of a text.
type excerpt struct {
	Text      string
	Shortened bool
}

var onOneLine = strings.NewReplacer("\n", " ⏎ ", "\t", " ")

// preview puts an input on one line. If that is too long, its long values give way, so that none hides the fields after it.
func preview(input string) excerpt {
	const leastOfAValue = 20
	fields := readInput([]byte(secret.Mask(input)))
	var e excerpt
	for _, perValue := range []int{maxPreview, maxPreview / 2, leastOfAValue} {
		line := strings.TrimSuffix(strings.Join(fields.words(perValue), " "), " ·")
		e.Text, e.Shortened = prose.Start(line, maxPreview*3/2)
		if !e.Shortened {
			break
		}
	}
	return e
}

// words lists the names and the values in f, with each value cut to a length.
func (f field) words(perValue int) (words []string) {
	if f.Name != "" {
		words = append(words, f.Name+":")
	}
	if f.Text != "" {
		value, shortened := prose.Start(f.Text, perValue)
		if shortened {
			value += "…"
		}
		words = append(words, onOneLine.Replace(value), "·")
	}
	for _, inner := range f.Fields {
		words = append(words, inner.words(perValue)...)
	}
	return words
}
