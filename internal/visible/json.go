package visible

import (
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON returns v as indented JSON with a final newline. Hidden characters are written as JSON
// escapes, which decode to the same text and are safe to print on a terminal.
func JSON(v any) ([]byte, error) { return marshal(v, jsontext.WithIndent("  ")) }

// JSONLine is JSON on one line.
func JSONLine(v any) ([]byte, error) { return marshal(v, jsontext.Multiline(false)) }

func marshal(v any, layout json.Options) ([]byte, error) {
	plain, err := json.Marshal(v, layout, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	out := make([]byte, 0, len(plain)+1)
	for _, r := range string(plain) {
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
