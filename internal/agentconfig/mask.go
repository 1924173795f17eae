package agentconfig

import (
	"regexp"
	"strings"
)

const masked = "***"

var (
	anyURL = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*:/+[^\s"<>]*[^\s"<>'.,;:)]`)
	scheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:/+`)
	// hostOnly is the start of a URL that has no user and no password.
	hostOnly = regexp.MustCompile(`^([^@:/?#]*|\[[0-9a-fA-F:.]*\])(:[0-9]{1,5})?([/?#]|$)`)
	// words are what people name things with, as in quality-records, v2beta1 or 2026-04-01.
	words = regexp.MustCompile(`^@?(([A-Z]?[a-z]{1,15}[0-9]?|v[0-9]+[a-z]*[0-9]?|[0-9]{1,4})([-_.]|$))+$`)
	label = regexp.MustCompile(`(?i)(key|token|secret|password|auth|credential|^sig|^s)s?$`)
)

// Mask hides the credentials in every URL within text.
func Mask(text string) string { return anyURL.ReplaceAllStringFunc(text, maskURL) }

// maskURL hides a URL's user and password, the values of its query, its fragment and the parts of
// its path that could be tokens. It does without net/url, since a malformed URL is as secret.
func maskURL(url string) string {
	start := scheme.FindString(url)
	rest := url[len(start):]
	if at := strings.LastIndex(rest, "@"); at >= 0 && !hostOnly.MatchString(rest) {
		// A password can hold any character, and so can what follows the host. Where the
		// boundary is in doubt, neither side of it is shown.
		if strings.ContainsAny(rest[:at], "?#") {
			return start + masked
		}
		start, rest = start+masked+"@", rest[at+1:]
	}
	rest, _, hasFragment := strings.Cut(rest, "#")
	rest, query, hasQuery := strings.Cut(rest, "?")

	parts := strings.Split(rest, "/")
	for i := len(parts) - 1; i > 0; i-- {
		part := parts[i]
		labelled := i > 1 && part != "" && label.MatchString(parts[i-1])
		if labelled || strings.ContainsAny(part, "=:") || len(part) >= 10 && !words.MatchString(part) {
			parts[i] = masked
		}
	}
	url = start + strings.Join(parts, "/")
	if hasQuery {
		pairs := strings.Split(query, "&")
		for i, pair := range pairs {
			pairs[i] = masked
			if name, value, _ := strings.Cut(pair, "="); strings.Trim(value, "=") != "" {
				pairs[i] = name + "=" + masked
			}
		}
		url += "?" + strings.Join(pairs, "&")
	}
	if hasFragment {
		url += "#" + masked
	}
	return url
}

// maskedError is an error that says nothing secret.
type maskedError struct{ error }

func (e maskedError) Error() string { return Mask(e.error.Error()) }
func (e maskedError) Unwrap() error { return e.error }
