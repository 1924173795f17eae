package secret

import (
	"regexp"
	"strings"
)

const schemeEnd = "://"

var (
	// credentialName is the name of a parameter that holds a credential.
	credentialName = regexp.MustCompile(`(?i)(token|secret|passw(or)?d|credentials?|signature|(api|access|auth|subscription)[-_]?key)$|` +
		`^(key|sig|auth|pwd|pass)$`)
	// cursorName is the name of one that only seems to, as page_token does.
	cursorName = regexp.MustCompile(`(?i)page|next|skip|continu|delta|sync`)
	// recordID is a value of the parameter "key" that names a record, as in DEV-1042.
	recordID = regexp.MustCompile(`^([A-Z]{1,10}-)*[0-9]{1,10}(-[0-9]{1,10})*$`)
)

// inURLs finds what is plainly a credential in any URL: a user and password, a token in their
// place, and a parameter that is named like one. An ordinary query is evidence, and stays.
func inURLs(text string) (spans []span) {
	from := 0
	for {
		i := strings.Index(text[from:], schemeEnd)
		if i < 0 {
			return spans
		}
		start := from + i + len(schemeEnd)
		url := upTo(text[start:], " \t\r\n\f\"<>")
		from = start + len(url)
		spans = append(spans, inParameters(url, start)...)
		for part := range strings.SplitAfterSeq(url, schemeEnd) { // one URL can hold another
			if user := credentialBeforeHost(part); user != "" {
				spans = append(spans, span{start: start, end: start + len(user)})
			}
			start += len(part)
		}
	}
}

// upTo returns text up to the first of some characters.
func upTo(text, characters string) string {
	if i := strings.IndexAny(text, characters); i >= 0 {
		return text[:i]
	}
	return text
}

// credentialBeforeHost returns what stands before the host, unless that is only a user's name.
func credentialBeforeHost(url string) string {
	// A backslash may begin an escaped line break. What follows it is read once the escapes are undone.
	authority := upTo(url, `/?#\`)
	user := authority[:max(strings.LastIndex(authority, "@"), 0)]
	name, password, _ := strings.Cut(user, ":")
	if isToken(name) || !isPlaceholder(password) {
		return user
	}
	return ""
}

// isToken reports whether what stands for a user's name in a URL is a credential.
func isToken(name string) bool {
	return len(name) >= 20 && !isPlaceholder(name) && !ordinaryName.MatchString(name) && !strings.Contains(name, "%40")
}

// inParameters finds the credentials in a URL's query and fragment. The URL begins at offset in its text.
func inParameters(url string, offset int) (spans []span) {
	const separators = "?#&;"
	for i := len(upTo(url, separators)) + 1; i < len(url); {
		pair := upTo(url[i:], separators)
		name, value, _ := strings.Cut(pair, "=")
		value = strings.TrimRight(upTo(value, `\'`), ".,:)]}`")
		namesRecord := name == "key" && recordID.MatchString(value)
		harmless := isPlaceholder(value) || namesRecord
		if !harmless && credentialName.MatchString(name) && !cursorName.MatchString(name) {
			start := offset + i + len(name) + 1
			spans = append(spans, span{start: start, end: start + len(value)})
		}
		i += len(pair) + 1
	}
	return spans
}
