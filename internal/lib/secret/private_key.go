package secret

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const privateKey = "a private key"

// keyEndings has, for the formats that match only a key's first line, what follows the key.
var keyEndings = map[string]string{"-----BEGIN": "-----END ", "PuTTY-User-Key-File-": "Private-MAC"}

const (
	maxKey     = 16 << 10 // bytes from a key's first line to its last
	maxKeyGap  = 200      // bytes between two of its lines
	maxHeaders = 2000     // bytes before the first of them, where comments go

	// The least length of what is taken for a key's line, and of one that has words before it.
	minKeyLine, minLoneKeyLine = 16, 40
)

// base64Run also matches escapes, so that no run begins inside one.
var base64Run = regexp.MustCompile(`\\+(?:u[0-9a-fA-F]{4}|.)|[[:alnum:]+/=]+`)

// keyFollows reports whether the text after a key's first line has any of the key. It asks for less
// than keyLines does, so that neither escapes nor short lines hide one.
func keyFollows(text, opening string) bool {
	body, _, _ := strings.Cut(text[:min(maxHeaders+minLoneKeyLine, len(text))], opening)
	return slices.ContainsFunc(base64Run.FindAllString(body, -1), func(run string) bool {
		capitals := 0
		for _, c := range run {
			if unicode.IsUpper(c) {
				capitals++
			}
		}
		// Two in five of a key's characters are capitals. Paths and names have far fewer.
		return len(run) >= minKeyLine && 4*capitals >= len(run) && !isSample(run)
	})
}

// FindSplitKey is Find for private keys alone. It is for JSON, where a key's lines can be separate strings.
func FindSplitKey(json []byte) string {
	if !bytes.Contains(json, []byte("PRIVATE KEY")) && !bytes.Contains(json, []byte("PuTTY")) {
		return ""
	}
	text := string(json)
	for s, from := range searchesIn(text) {
		if _, _, found := s.next(text, from); found && s.kind == privateKey {
			return privateKey
		}
	}
	return ""
}

// keyLines finds the lines of the private key that begins at from. Only they are masked, whatever
// stands between them, so that a key's first and last line cannot hide a command.
func keyLines(text string, from int, opening, closing string) (spans []span) {
	body, _, _ := strings.Cut(text[from:min(from+maxKey, len(text))], opening)
	body, _, closed := strings.Cut(body, closing)
	reached := 0
	for _, run := range base64Run.FindAllStringIndex(body, -1) {
		line, gap := body[run[0]:run[1]], body[reached:run[0]]
		if len(gap) > maxHeaders || (len(spans) > 0 && len(gap) > maxKeyGap) {
			break
		}
		isLast := closed && strings.TrimSpace(body[run[1]:]) == "" && !strings.HasSuffix(gap, hiddenPart)
		isEscape := line[0] == '\\'
		inKey := isLast || isKeyLine(line, gap)
		if isEscape || !inKey {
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
	if strings.ContainsFunc(gap, unicode.IsLetter) {
		return len(line) >= minLoneKeyLine
	}
	return len(line) >= minKeyLine
}
