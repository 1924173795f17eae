package yamltree

import (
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
	case List, Map:
		brackets := map[Kind]string{List: "[]", Map: "{}"}[n.Kind]
		b = append(b, brackets[0])
		for i, item := range n.Items {
			if i > 0 {
				b = append(b, ',')
			}
			if n.Kind == Map {
				b = append(appendQuoted(b, item.Key), ':')
			}
			b = item.AppendJSON(b)
		}
		return append(b, brackets[1])
	default:
		return append(b, "null"...)
	}
}

func appendQuoted(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // fails only for invalid UTF-8, which it still replaces
	return b
}
