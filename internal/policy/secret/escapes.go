package secret

import (
	"slices"
	"strconv"
	"strings"
)

// escaped reads the JSON escape with which text begins, as one byte. Its size is 0 if there is none.
// No format has a character beyond ASCII, so one byte stands for all of those.
func escaped(text string) (c byte, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
		return "\"\\/\b\f\n\r\t"[i], 2
	}
	if len(text) < 6 || text[1] != 'u' {
		return 0, 0
	}
	code, err := strconv.ParseUint(text[2:6], 16, 16)
	if err != nil {
		return 0, 0
	}
	return byte(min(code, 0x80)), 6
}

// unescape undoes the JSON escapes in text, which need not be JSON.
func unescape(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 {
			b.WriteString(text)
			return b.String()
		}
		c, size := escaped(text[i:])
		if size == 0 {
			c, size = '\\', 1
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
			_, size := escaped(text[inText:])
			inText += max(size, 1)
		}
		*bound = inText
	}
	return spans
}
