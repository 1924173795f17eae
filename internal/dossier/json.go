package dossier

import (
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/visible"
)

// JSON returns the dossier as Marshal writes it.
func (d *Dossier) JSON() ([]byte, error) { return Marshal(d) }

// Marshal returns v as indented JSON with a final newline. Hidden characters are written as JSON
// escapes, which decode to the same text and are safe to print on a terminal.
func Marshal(v any) ([]byte, error) {
	plain, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	out := make([]byte, 0, len(plain)+1)
	for _, r := range string(plain) {
		if !visible.Hidden(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return append(out, '\n'), nil
}
