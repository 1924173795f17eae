package simulator

import (
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An object is decoded JSON. Once stored it is shared and never changed.
type object = map[string]any

// lenient accepts the JSON that a model may produce and a strict reader refuses.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func decode(data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return invalid("%v", err)
	}
	return nil
}

func decodeObject(data []byte) (object, error) {
	var o object
	if err := decode(data, &o); err != nil {
		return nil, err
	}
	if o == nil {
		return nil, invalid("expected a JSON object")
	}
	return o, nil
}

func encode(v any) []byte {
	return must(json.Marshal(v, json.Deterministic(true), lenient))
}

// member returns o[name], or the zero value if it is absent or of another type.
func member[T any](o object, name string) T {
	v, _ := o[name].(T)
	return v
}

// A rawObject is an object whose members stay undecoded, so it accepts any
// number and any duplicate key.
type rawObject map[string]jsontext.Value

func decodeRaw(text string) (rawObject, error) {
	var o rawObject
	if err := json.Unmarshal([]byte(text), &o, lenient); err != nil || o == nil {
		return nil, invalid("not a JSON object: %.80s", text)
	}
	return o, nil
}

// text returns the named member if it is a string, and otherwise "".
func (o rawObject) text(name string) string {
	text, _ := jsontext.AppendUnquote(nil, o[name])
	return string(text)
}

// fields are the members of a JSON object, each after a comma. Events are built
// this way because it is fast and leaves embedded JSON exactly as it was given.
// As with append, the result may share memory, so do not extend one value twice.
type fields []byte

func (f fields) name(name string) fields {
	return append(append(append(f, `,"`...), name...), `":`...)
}

func (f fields) raw(name string, value []byte) fields { return append(f.name(name), value...) }

func (f fields) literal(name, value string) fields { return append(f.name(name), value...) }

func (f fields) value(name string, value any) fields { return f.raw(name, encode(value)) }

func (f fields) int(name string, value int64) fields {
	return strconv.AppendInt(f.name(name), value, 10)
}

func (f fields) text(name, value string) fields {
	f, _ = jsontext.AppendQuote(f.name(name), value) // invalid UTF-8 is replaced, which is all we want
	return f
}

// textOrNull writes null for the empty string.
func (f fields) textOrNull(name, value string) fields {
	if value == "" {
		return f.literal(name, "null")
	}
	return f.text(name, value)
}

// objectOrNull writes null for a nil object.
func (f fields) objectOrNull(name string, value object) fields {
	if value == nil {
		return f.literal(name, "null")
	}
	return f.value(name, value)
}

// time writes null for the zero time, and otherwise 3 decimals or 6.
func (f fields) time(name string, t time.Time) fields {
	if t.IsZero() {
		return f.literal(name, "null")
	}
	layout := `"2006-01-02T15:04:05.000000Z"`
	if t.Nanosecond()%int(time.Millisecond) == 0 {
		layout = `"2006-01-02T15:04:05.000Z"`
	}
	return t.UTC().AppendFormat(f.name(name), layout)
}

// content writes a message body of one text block.
func (f fields) content(text string) fields {
	return append(f.literal("content", `[{"type":"text"`).text("text", text), "}]"...)
}

// object closes f, which must hold a member, and takes over its memory.
func (f fields) object() []byte {
	f[0] = '{'
	return append(f, '}')
}

// membersOf returns the members of a valid JSON object, byte for byte.
func membersOf(text string) fields {
	text = strings.TrimSpace(text)
	if inner := text[1 : len(text)-1]; strings.TrimSpace(inner) != "" {
		return fields("," + inner)
	}
	return nil
}

// merged returns a new object with the members of all, later ones winning.
func merged(all ...object) object {
	result := object{}
	for _, o := range all {
		maps.Copy(result, o)
	}
	return result
}

// patched returns base with patch merged in, level by level. A null removes a member, and an object
// of another type replaces the one in base.
func patched(base, patch object) object {
	result := object{}
	if patch["type"] == nil || patch["type"] == base["type"] {
		maps.Copy(result, base)
	}
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(result, name)
		case object:
			result[name] = patched(member[object](result, name), value)
		default:
			result[name] = value
		}
	}
	return result
}
