package expr

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/common/types"
	"github.com/go-json-experiment/json/jsontext"
)

// Limits on what Decode reads.
const (
	MaxBytes = 4 << 20
	MaxDepth = 64
)

// maxExact is the size from which a floating-point number cannot tell an integer from the next one.
const maxExact = 1 << 53

// RepeatedKey is Decode's error for a key that an object holds twice, in the same case or another.
type RepeatedKey struct{ Key string }

func (*RepeatedKey) Error() string { return "repeats a key" }

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// Decode reads a JSON object that has only one reading. An error completes the sentence "the input ...".
// Integers keep every digit; a number too large for that fails only the expressions that use it.
func Decode(raw []byte) (map[string]any, error) {
	if len(raw) > MaxBytes {
		return nil, fmt.Errorf("is larger than %d bytes", MaxBytes)
	}
	d := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(d)
	d.Reset(bytes.NewBuffer(raw))
	if d.PeekKind() != '{' {
		return nil, errors.New("is not a JSON object")
	}
	object, err := decodeObject(d)
	if err == nil {
		if _, end := d.ReadToken(); !errors.Is(end, io.EOF) {
			return nil, errors.New("goes on after its JSON object")
		}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return nil, &RepeatedKey{syntax.JSONPointer.LastToken()}
		}
		return nil, fmt.Errorf("is not valid JSON: %w", syntax.Err)
	}
	return object, err
}

func decodeValue(d *jsontext.Decoder) (any, error) {
	kind := d.PeekKind()
	nests := kind == '{' || kind == '['
	switch {
	case nests && d.StackDepth() >= MaxDepth:
		return nil, fmt.Errorf("is nested more than %d deep", MaxDepth)
	case kind == '{':
		return decodeObject(d)
	case kind == '[':
		return decodeArray(d)
	}
	t, err := d.ReadToken()
	switch t.Kind() {
	case '"':
		return t.String(), nil
	case '0':
		return number(t.String()), nil
	case 't', 'f':
		return t.Bool(), nil
	default:
		return types.NullValue, err
	}
}

func decodeArray(d *jsontext.Decoder) ([]any, error) {
	if _, err := d.ReadToken(); err != nil {
		return nil, err
	}
	array := []any{}
	for d.PeekKind() != ']' {
		value, err := decodeValue(d)
		if err != nil {
			return nil, err
		}
		array = append(array, value)
	}
	_, err := d.ReadToken()
	return array, err
}

func decodeObject(d *jsontext.Decoder) (map[string]any, error) {
	if _, err := d.ReadToken(); err != nil {
		return nil, err
	}
	object := map[string]any{}
	// Many decoders, Go's among them, ignore the case of keys. To them "Path" repeats "path".
	folded := map[string]bool{}
	for d.PeekKind() != '}' {
		t, err := d.ReadToken()
		if err != nil {
			return nil, err
		}
		key := t.String()
		fold := strings.ToLower(strings.ToUpper(key))
		if folded[fold] {
			return nil, &RepeatedKey{key}
		}
		folded[fold] = true
		object[key], err = decodeValue(d)
		if err != nil {
			return nil, err
		}
	}
	_, err := d.ReadToken()
	return object, err
}

func number(text string) any {
	if i, err := strconv.ParseInt(text, 10, 64); err == nil {
		return i
	}
	if u, err := strconv.ParseUint(text, 10, 64); err == nil {
		return u
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(f) < maxExact {
		return f
	}
	return types.NewErr("the number %.40s is too large to compare exactly", text)
}

// jsonOrText returns raw as a value: parsed if it is a JSON object or array, and otherwise text.
func jsonOrText(name string, raw []byte) any {
	text := jsontext.Value(raw)
	structured := text.Kind() == '{' || text.Kind() == '['
	if !structured || !text.IsValid(jsontext.AllowDuplicateNames(true)) {
		return string(raw)
	}
	value, err := decodeValue(jsontext.NewDecoder(bytes.NewBuffer(raw)))
	if err != nil {
		return types.NewErr("the %s has more than one reading: %v", name, err)
	}
	return value
}
