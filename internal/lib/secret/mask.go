package secret

import (
	"cmp"
	"slices"
	"strings"
)

// Masked stands where a credential was. It needs no escaping in JSON, HTML or CSV, and is never taken
// for a credential itself.
const Masked = "***masked***"

// span is a part of a text that is not to be shown.
type span struct {
	start, end int
	with       string // what is shown in its place; empty for Masked
}

// Mask replaces the credentials in text with Masked, and changes nothing else. It knows the formats
// that Find knows, the credentials in URLs, and the URLs of a configuration's MCP servers. It sees
// through the escapes of JSON and of URLs. Valid JSON stays valid, though two keys may become the same.
//
// Mask a text before cutting or splitting it, since part of a credential is not recognised.
func Mask(text string) string {
	spans := locate(text, maxEscaping)
	if len(spans) == 0 {
		return text
	}
	// Of spans that overlap, the one that sorts first gives the replacement for all.
	slices.SortStableFunc(spans, func(a, b span) int {
		return cmp.Or(a.start-b.start, b.end-a.end, len(b.with)-len(a.with))
	})
	var b strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			b.WriteString(text[done:s.start])
			b.WriteString(cmp.Or(s.with, Masked))
		}
		done = max(done, s.end)
	}
	b.WriteString(text[done:])
	return b.String()
}

// Contains reports whether Mask would change text.
func Contains(text string) bool { return len(locate(text, maxEscaping)) > 0 }

// maxEscaping is how often a text may have been encoded as a JSON string: a tool's JSON result,
// in an event, in an answer of the API, and once more.
const maxEscaping = 4

// locate finds the credentials in text as it stands, and after undoing its escapes up to so many times.
func locate(text string, escaping int) []span {
	spans := slices.Concat(inFormats(text), inURLs(text), inServers(text))
	if escaping == 0 || !strings.ContainsAny(text, escapeStarts) {
		return spans
	}
	plain := unescape(text)
	if len(plain) == len(text) {
		return spans
	}
	return append(spans, beforeUnescaping(text, locate(plain, escaping-1))...)
}

// inFormats finds every match of the published formats.
func inFormats(text string) (spans []span) {
	for s, from := range searchesIn(text) {
		if s.start != schemeEnd { // inURLs finds those, and more
			spans = append(spans, s.all(text, from)...)
		}
	}
	return spans
}

// all returns the secret part of each match from a place on. The start of a match is left, since it is
// public and tells the reader its kind.
func (s *search) all(text string, from int) (spans []span) {
	for {
		start, end, found := s.next(text, from)
		if !found {
			return spans
		}
		if closing := keyEndings[strings.TrimSpace(s.start)]; closing != "" {
			spans = append(spans, keyLines(text, end, s.start, closing)...)
			from = end
			continue
		}
		value := s.value(text[start:end])
		from = tokenEnd(text, end)
		spans = append(spans, span{start: end - len(value), end: from})
	}
}

// tokenEnd returns the end of the token that goes on at i. A format may match only its first characters.
func tokenEnd(text string, i int) int {
	for i < len(text) && (alphanumeric(text[i]) || strings.IndexByte("_-=", text[i]) >= 0) {
		i++
	}
	return i
}
