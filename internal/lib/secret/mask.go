package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Masked stands where a credential was. It needs no escaping in JSON, HTML or CSV, and is never taken for a credential itself.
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
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end, len(b.with)-len(a.with)) })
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

// Holds reports whether Mask would change text.
func Holds(text string) bool { return len(locate(text, maxEscaping)) > 0 }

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
	var done []*search
	for i := range len(text) - 1 {
		row := searches[text[i]]
		if row == nil {
			continue
		}
		for _, s := range row[text[i+1]] {
			if strings.HasPrefix(text[i:], s.start) && !slices.Contains(done, s) {
				spans, done = append(spans, s.all(text, i)...), append(done, s)
			}
		}
	}
	return spans
}

// all returns the secret part of each match from a place on. How a match starts is public, and tells the reader its kind.
func (s *search) all(text string, from int) (spans []span) {
	if s.start == schemeEnd { // inURLs finds these, and more
		return nil
	}
	for {
		found := s.pattern().FindStringIndex(text[from:])
		if found == nil {
			return spans
		}
		start, end := from+found[0], from+found[1]
		from = end
		if alphanumeric(text[start]) && !endsBetweenWords(text[:start]) {
			continue
		}
		if closing := keyEndings[strings.TrimSpace(s.start)]; closing != "" {
			spans = append(spans, keyLines(text, end, s.start, closing)...)
			continue
		}
		value := strings.TrimLeft(text[start+len(s.start):end], "\"'=: \t\r\n\f")
		from = tokenEnd(text, end)
		spans = append(spans, span{start: end - len(value), end: from})
	}
}

// tokenEnd goes on to the end of a token of which a format has matched only the least that it must have.
func tokenEnd(text string, i int) int {
	for i < len(text) && (alphanumeric(text[i]) || strings.IndexByte("_-=", text[i]) >= 0) {
		i++
	}
	return i
}

// keyEndings has, for the formats that match only a key's first line, what follows the key.
var keyEndings = map[string]string{"-----BEGIN": "-----END ", "PuTTY-User-Key-File-": "Private-MAC"}

const (
	maxKey    = 16 << 10 // bytes from a key's first line to its last
	maxKeyGap = 200      // bytes between two of its lines

	// The least length of what is taken for a key's line, and of one that has words before it.
	minKeyLine, minLoneKeyLine = 16, 40
)

// base64Run also matches escapes, so that no run begins inside one.
var base64Run = regexp.MustCompile(`\\+(?:u[0-9a-fA-F]{4}|.)|[[:alnum:]+/=]+`)

// keyLines finds the lines of the private key that begins at from. Only they are masked, whatever
// stands between them, so that a key's first and last line cannot hide a command.
func keyLines(text string, from int, opening, closing string) (spans []span) {
	body, _, _ := strings.Cut(text[from:min(from+maxKey, len(text))], opening)
	body, _, closed := strings.Cut(body, closing)
	reached := 0
	for _, run := range base64Run.FindAllStringIndex(body, -1) {
		line, gap := body[run[0]:run[1]], body[reached:run[0]]
		if len(gap) > maxKeyGap {
			break
		}
		isLast := closed && strings.TrimSpace(body[run[1]:]) == "" && !strings.HasSuffix(gap, hidden)
		if line[0] == '\\' || !isLast && !isKeyLine(line, gap) {
			continue
		}
		if len(spans) > 0 && strings.TrimSpace(gap) == "" {
			spans[len(spans)-1].end = from + run[1]
		} else {
			spans = append(spans, span{start: from + run[0], end: from + run[1]})
		}
		reached = run[1]
	}
	return spans
}

// isKeyLine tells a line of a key from the numbers, digests and ids that follow a key that was cut off.
func isKeyLine(line, gap string) bool {
	if strings.Trim(line, "0123456789abcdefE+") == "" {
		return false
	}
	return len(line) >= minLoneKeyLine || len(line) >= minKeyLine && !strings.ContainsFunc(gap, unicode.IsLetter)
}
