package secret

import (
	"slices"
	"strconv"
	"strings"
)

// escapeStarts are the characters that begin an escape of JSON, and of a URL.
const escapeStarts = `\%`

// readEscape reads the escape with which text begins, as one byte. Its size is 0 if there is none.
func readEscape(text string) (c byte, size int) {
	switch {
	case len(text) >= 3 && text[0] == '%':
		return hexEscape(text[1:3], 3)
	case len(text) >= 6 && text[:2] == `\u`:
		return hexEscape(text[2:6], 6)
	case len(text) < 2 || text[0] != '\\':
		return 0, 0
	}
	i := strings.IndexByte(`"\/bfnrt`, text[1])
	if i < 0 {
		return 0, 0
	}
	return "\"\\/\b\f\n\r\t"[i], 2
}

// hexEscape reads the hexadecimal digits of an escape of the given size. No format has a character
// beyond ASCII, so one byte stands for all of those.
func hexEscape(digits string, size int) (byte, int) {
	code, err := strconv.ParseUint(digits, 16, 16)
	if err != nil {
		return 0, 0
	}
	return byte(min(code, 0x80)), size
}

// unescape undoes the escapes in text, which need be neither JSON nor a URL.
func unescape(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for {
		i := strings.IndexAny(text, escapeStarts)
		if i < 0 {
			b.WriteString(text)
			return b.String()
		}
		c, size := readEscape(text[i:])
		if size == 0 {
			c, size = text[i], 1
		}
		b.WriteString(text[:i])
		b.WriteByte(c)
		text = text[i+size:]
	}
}

// beforeUnescaping moves spans of unescape(text) to the places in text that they came from.
func beforeUnescaping(text string, spans []span) []span {
	var bounds []*int
	for i := range spans {
		bounds = append(bounds, &spans[i].start, &spans[i].end)
	}
	slices.SortFunc(bounds, func(a, b *int) int { return *a - *b })
	inText, inPlain := 0, 0
	for _, bound := range bounds {
		for ; inPlain < *bound; inPlain++ {
			_, size := readEscape(text[inText:])
			inText += max(size, 1)
		}
		*bound = inText
	}
	return spans
}
