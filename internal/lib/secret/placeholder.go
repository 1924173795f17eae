package secret

import (
	"regexp"
	"strings"
)

var (
	// A sample is made of nothing but fillers, so no secret can be passed off as one. One of them must mark it,
	// since people do choose passwords such as secret and 0000.
	onlyFillers = regexp.MustCompile(`(?i)^(?:[-_./=x0]|` + sampleMarks +
		`|my|the|db|database|user|api|access|auth|key|token|secret|pass(?:word)?|goes|insert|with|me|real|actual|anthropic)+$`)
	marked = regexp.MustCompile(`(?i)` + sampleMarks + `|^pass(?:word)?$`)
	// formatTag is the part of a format, after its start, that every key of the kind has.
	formatTag = regexp.MustCompile(`^(?:[a-z]{3,5}\d\d-|proj-|svcacct-|admin-|services/T0+/B0+/)`)
)

const sampleMarks = `xxx|your|here|example|placeholder|redacted|replace`

// documented are the keys that AWS prints in its manuals.
var documented = map[string]bool{"IOSFODNN7EXAMPLE": true, "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY": true}

// isSample reports whether a value only shows where a credential goes, as your-password-here and xxxx do.
func isSample(value string) bool {
	return documented[value] || (onlyFillers.MatchString(value) && marked.MatchString(value))
}

// isPlaceholder reports whether a value is too short for a credential, or stands for one: $TOKEN, {token} or ***.
func isPlaceholder(value string) bool {
	value = unescape(value)
	return len(value) < 3 || strings.IndexByte("$<{[*", value[0]) >= 0 || isSample(value)
}

// holdsNothing reports whether the match text[start:end] has only the shape of a secret.
func (s *search) holdsNothing(text string, start, end int) bool {
	switch {
	case s.kind == privateKey:
		return !keyFollows(text[end:], s.start)
	case s.start == schemeEnd:
		authority := upTo(text[start+len(schemeEnd):], "/?#\" \t\r\n\f")
		name, password, _ := strings.Cut(authority[:strings.LastIndex(authority, "@")], ":")
		return isSample(password) && !isToken(name)
	}
	value := s.value(text[start:tokenEnd(text, end)])
	return isSample(value[len(formatTag.FindString(value)):])
}

// value returns the secret part of a match.
func (s *search) value(match string) string {
	return strings.TrimLeft(match[len(s.start):], "\"'=: \t\r\n\f")
}
