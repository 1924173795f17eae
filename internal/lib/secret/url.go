package secret

import (
	"regexp"
	"strings"
)

const schemeEnd = "://"

var (
	// credentialName is the name of a parameter that holds a credential, and cursorName that of one that only seems to.
	credentialName = regexp.MustCompile(`(?i)(token|secret|passw(or)?d|credentials?|signature|(api|access|auth|subscription)[-_]?key)$|` +
		`^(key|sig|auth|pwd|pass)$`)
	cursorName = regexp.MustCompile(`(?i)page|next|skip|continu|delta|sync`)
	// recordID is a value of the parameter "key" that names a record, as in DEV-1042.
	recordID = regexp.MustCompile(`^([A-Z]{1,10}-)*[0-9]{1,10}(-[0-9]{1,10})*$`)
)

// inURLs finds what is plainly a credential in any URL: a user and password, a token in their
// place, and a parameter that is named like one. An ordinary query is evidence, and stays.
func inURLs(text string) (spans []span) {
	for from := 0; ; {
		i := strings.Index(text[from:], schemeEnd)
		if i < 0 {
			return spans
		}
		start := from + i + len(schemeEnd)
		url := before(text[start:], " \t\r\n\f\"<>")
		from = start + len(url)
		spans = append(spans, inParameters(url, start)...)
		for rest, more := url, true; more; _, rest, more = strings.Cut(rest, schemeEnd) { // one URL can hold another
			if user := credentialBeforeHost(rest); user != "" {
				spans = append(spans, span{start: from - len(rest), end: from - len(rest) + len(user)})
			}
		}
	}
}

// before returns text up to the first of some characters.
func before(text, characters string) string {
	if i := strings.IndexAny(text, characters); i >= 0 {
		return text[:i]
	}
	return text
}

// credentialBeforeHost returns what stands before the host, unless that is only a user's name.
func credentialBeforeHost(url string) string {
	// An escape is read once it is undone: it may be a line break.
	authority := before(url, `/?#\`)
	user := authority[:max(strings.LastIndex(authority, "@"), 0)]
	name, password, _ := strings.Cut(user, ":")
	isToken := len(name) >= 20 && !placeholder(name) && !words.MatchString(name) && !strings.Contains(name, "%40")
	if isToken || !placeholder(password) {
		return user
	}
	return ""
}

// inParameters finds the credentials in a URL's query and fragment. The URL begins at offset in its text.
func inParameters(url string, offset int) (spans []span) {
	const separators = "?#&;"
	for i := len(before(url, separators)) + 1; i < len(url); {
		pair := before(url[i:], separators)
		name, value, _ := strings.Cut(pair, "=")
		value = strings.TrimRight(before(value, `\'`), ".,:)]}`")
		namesRecord := name == "key" && recordID.MatchString(value)
		if !placeholder(value) && !namesRecord && credentialName.MatchString(name) && !cursorName.MatchString(name) {
			start := offset + i + len(name) + 1
			spans = append(spans, span{start: start, end: start + len(value)})
		}
		i += len(pair) + 1
	}
	return spans
}

// placeholder reports whether a value is too short for a credential, or stands for one: $TOKEN, {token} or ***.
func placeholder(value string) bool {
	value = unescape(value)
	return len(value) < 3 || strings.IndexByte("$<{[*", value[0]) >= 0
}
