package secret

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// hiddenPart stands for a part of a server's URL. Baselines in policies hold it, so it cannot change.
const hiddenPart = "***"

var (
	anyURL = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*:/+[^\s"<>]*[^\s"<>'.,;:)]`)
	scheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:/+`)
	// hostOnly is the start of a URL that has no user and no password.
	hostOnly = regexp.MustCompile(`^([^@:/?#]*|\[[0-9a-fA-F:.]*\])(:[0-9]{1,5})?([/?#]|$)`)
	// ordinaryName matches what people name things with, as in quality-records, v2beta1 or 2026-04-01.
	ordinaryName = regexp.MustCompile(`^@?(([A-Z]?[a-z]{1,15}[0-9]?|v[0-9]+[a-z]*[0-9]?|[0-9]{1,4})([-_.]|$))+$`)
	// credentialLabel matches a part of a path after which a credential may come.
	credentialLabel = regexp.MustCompile(`(?i)(key|token|secret|password|auth|credential|^sig|^s)s?$`)
)

// MaskServers is Mask for a text whose URLs may be those of MCP servers, such as a configuration.
// Any part of such a URL can be its credential, so all that could be one is hidden, as a baseline spells it.
func MaskServers(text string) string { return Mask(anyURL.ReplaceAllStringFunc(text, ServerURL)) }

// MaskFailure is MaskServers for an error that may quote a server's URL. It marks each hidden part as Masked.
func MaskFailure(text string) string { return Mask(anyURL.ReplaceAllStringFunc(text, markedServerURL)) }

// markedServerURL is ServerURL with Masked for each hidden part.
func markedServerURL(url string) string {
	shown := ServerURL(url)
	if shown == url {
		return url
	}
	return strings.ReplaceAll(shown, hiddenPart, Masked)
}

// ServerURL hides a URL's user and password, the values of its query, its fragment and the parts of
// its path that could be tokens. It does without net/url, since a malformed URL is as secret.
func ServerURL(url string) string {
	start := scheme.FindString(url)
	rest := url[len(start):]
	if at := strings.LastIndex(rest, "@"); at >= 0 && !hostOnly.MatchString(rest) {
		// A password can hold any character, and so can what follows the host. Where the
		// boundary is in doubt, neither side of it is shown.
		if strings.ContainsAny(rest[:at], "?#") {
			return start + hiddenPart
		}
		start, rest = start+hiddenPart+"@", rest[at+1:]
	}
	rest, _, hasFragment := strings.Cut(rest, "#")
	rest, query, hasQuery := strings.Cut(rest, "?")
	url = start + hideInPath(rest)
	if hasQuery {
		url += "?" + hideInQuery(query)
	}
	if hasFragment {
		url += "#" + hiddenPart
	}
	return url
}

// hideInPath keeps the host, and each part of the path that is plainly no token.
func hideInPath(hostAndPath string) string {
	parts := strings.Split(hostAndPath, "/")
	for i := len(parts) - 1; i > 0; i-- { // from the end, since a part is judged by the one before it
		part := parts[i]
		labelled := i > 1 && part != "" && credentialLabel.MatchString(parts[i-1])
		looksRandom := len(part) >= 10 && !ordinaryName.MatchString(part)
		if labelled || looksRandom || strings.ContainsAny(part, "=:") {
			parts[i] = hiddenPart
		}
	}
	return strings.Join(parts, "/")
}

// hideInQuery keeps only the names of the parameters that have a value.
func hideInQuery(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		pairs[i] = hiddenPart
		if name, value, _ := strings.Cut(pair, "="); strings.Trim(value, "=") != "" {
			pairs[i] = name + "=" + hiddenPart
		}
	}
	return strings.Join(pairs, "&")
}

// inServers finds the URLs in a configuration's JSON of which ServerURL would hide a part.
func inServers(text string) (spans []span) {
	const member = `"mcp_servers"`
	from := 0
	for {
		i := strings.Index(text[from:], member)
		if i < 0 {
			return spans
		}
		list := strings.TrimLeft(text[from+i+len(member):], ": \t\r\n")
		start := len(text) - len(list)
		found, read := serverURLs(list, start)
		spans = append(spans, found...)
		from = start + read
	}
}

// serverURLs reads the list of servers with which text begins, and says how many bytes it read.
func serverURLs(text string, offset int) (spans []span, read int) {
	if !strings.HasPrefix(text, "[") {
		return nil, 0
	}
	d := jsontext.NewDecoder(strings.NewReader(text), rawjson.Lenient)
	previous := ""
	for {
		token, err := d.ReadToken()
		if err != nil || d.StackDepth() == 0 {
			return spans, read
		}
		tokenStart := read
		read = int(d.InputOffset())
		value := token.String()
		// No URL has a quote. Once its escapes are undone, a text that has one may reach past the end of
		// the string that holds it.
		isURL := previous == "url" && token.Kind() == '"' && !strings.Contains(value, `"`)
		if isURL && markedServerURL(value) != value {
			quote := tokenStart + strings.IndexByte(text[tokenStart:], '"')
			shown := Mask(needsEscape.ReplaceAllString(markedServerURL(value), ""))
			spans = append(spans, span{offset + quote + 1, offset + read - 1, shown})
		}
		previous = value
	}
}

// needsEscape matches what could not stand in a JSON string as it is.
var needsEscape = regexp.MustCompile(`[\\\x00-\x1f]`)
