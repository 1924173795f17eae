package visible

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// JSON returns v as indented JSON with a final newline, and with its credentials masked. Hidden
// characters are written as JSON escapes, which decode to the same text and are safe to print on a terminal.
func JSON(v any) ([]byte, error) { return marshal(v, jsontext.WithIndent("  ")) }

// JSONLine is JSON on one line.
func JSONLine(v any) ([]byte, error) { return marshal(v, jsontext.Multiline(false)) }

// Unmasked is an object with members that its reader signs or runs, and so must get byte for byte.
type Unmasked interface {
	// UnmaskedMembers names them as the JSON does.
	UnmaskedMembers() []string
}

func marshal(v any, layout json.Options) ([]byte, error) {
	plain, err := json.Marshal(v, layout, json.Deterministic(true), rawjson.Lenient) // v may hold JSON as it was received
	if err != nil {
		return nil, err
	}
	var spared []string
	if u, ok := v.(Unmasked); ok {
		spared = u.UnmaskedMembers()
	}
	masked, err := maskExcept(string(plain), spared)
	if err != nil {
		return nil, err
	}
	out := make([]byte, 0, len(masked)+1)
	for _, r := range masked {
		if !Hidden(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return append(out, '\n'), nil
}

// maskExcept masks a JSON value, apart from the given members of the object that it is.
func maskExcept(encoded string, spared []string) (string, error) {
	if len(spared) == 0 {
		return secret.Mask(encoded), nil
	}
	d := jsontext.NewDecoder(strings.NewReader(encoded), rawjson.Lenient)
	if _, err := d.ReadToken(); err != nil {
		return "", err
	}
	var b strings.Builder
	var done int64
	for d.PeekKind() == '"' {
		name, err := d.ReadToken()
		if err != nil {
			return "", err
		}
		whole := slices.Contains(spared, name.String())
		if err := d.SkipValue(); err != nil {
			return "", err
		}
		member := encoded[done:d.InputOffset()]
		if !whole {
			member = secret.Mask(member)
		}
		b.WriteString(member)
		done = d.InputOffset()
	}
	return b.String() + encoded[done:], nil
}
