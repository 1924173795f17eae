// Package secret recognises credentials by their published formats. It does not guess from
// randomness, since ids, lot numbers and digests are what regulated records are made of.
package secret

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// formats lists each kind of secret: the ways it starts, each of at least two bytes, and a pattern
// for the rest. One that starts with a letter counts only at the start of a word.
var formats = []struct{ kind, starts, rest string }{
	{privateKey, "-----BEGIN ", `[A-Z0-9 ]{0,20}PRIVATE KEY( BLOCK)?-----`},
	{privateKey, "PuTTY-User-Key-File-", `\d: `},
	{"an age key", "AGE-SECRET-KEY-1", `[0-9A-Z]{58}`},
	{"an Anthropic key", "sk-ant-", `[a-z]+\d\d-[\w-]{20,}`},
	{"a Holdpoint token", "holdpoint_", `[A-Z2-7]{26}`},
	{"an OpenAI key", "sk-", `(proj|svcacct|admin)-[\w-]{40,}|[[:alnum:]]{20}T3BlbkFJ`},
	{"an AWS access key", "AKIA|ASIA", `[A-Z2-7]{16}\b`},
	{"an AWS secret key", "aws_secret_access_key|AWS_SECRET_ACCESS_KEY", `["']?\s*[=:]\s*["']?[[:alnum:]/+]{40}`},
	{"an Azure key", "AccountKey=|SharedAccessKey=", `[[:alnum:]/+]{43,}=`},
	{"a Google API key", "AIza", `[\w-]{35}`},
	{"a Google token", "ya29.", `[\w.-]{40,}`},
	{"a Google client secret", "GOCSPX-", `[\w-]{28}`},
	{"a GitHub token", "gho_|ghp_|ghr_|ghs_|ghu_", `[[:alnum:]]{36}`},
	{"a GitHub token", "github_pat_", `\w{82}`},
	{"a GitLab token", "glpat-|gldt-|glrt-|glptt-", `[\w-]{20,}`},
	{"an Atlassian token", "ATATT3", `[\w=-]{100,}`},
	{"a Slack token", "xoxb-|xoxe-|xoxp-|xapp-", `\d+-[[:alnum:]-]{20,}`},
	{"a Slack webhook", "hooks.slack.com/", `(services|workflows|triggers)/[[:alnum:]/]{40,}`},
	{"a Stripe key", "sk_live_|sk_test_|rk_live_|rk_test_", `[[:alnum:]]{24,}`},
	{"a webhook signing key", "whsec_", `[[:alnum:]/+]{32,}`},
	{"a SendGrid key", "SG.", `[\w-]{22}\.[\w-]{43}`},
	{"an npm token", "npm_", `[[:alnum:]]{36}\b`},
	{"a PyPI token", "pypi-AgE", `[\w-]{50,}`},
	{"a Hugging Face token", "hf_", `[[:alpha:]]{34}\b`},
	{"a Databricks token", "dapi", `[0-9a-f]{32}\b`},
	{"a Vault token", "hvb.|hvs.", `[\w-]{90,}`},
	{"a JSON Web Token", "eyJ", `[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}`},
	{"a bearer token", "Bearer ", `[\w.~/+-]{32,}`},
	{"a password in a header", "Authorization: Basic ", `[[:alnum:]/+]{12,}`},
	// The password's first character rules out $PASSWORD, <password>, {password} and ***.
	{"a password in a URL", "://", `[^\s/?#:@"]*:[^\s/?#@"$<{*][^\s/?#@"]{2,}@[\w\[]`},
}

// search looks for one start of one format.
type search struct {
	kind, start string
	pattern     func() *regexp.Regexp
}

// searches holds them by the first two bytes of their start, so that one pass over a text finds
// the few that are worth running.
var searches = indexSearches()

func indexSearches() (byStart [256]*[256][]*search) {
	for _, f := range formats {
		for start := range strings.SplitSeq(f.starts, "|") {
			source := regexp.QuoteMeta(start) + "(?:" + f.rest + ")"
			pattern := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
			if byStart[start[0]] == nil {
				byStart[start[0]] = new([256][]*search)
			}
			row := byStart[start[0]]
			row[start[1]] = append(row[start[1]], &search{f.kind, start, pattern})
		}
	}
	return byStart
}

// searchesIn yields each search whose start is in text, once, with the first place where it is.
// Its caller searches all the rest at once. Trying each place by itself would read a long run of
// near misses again and again.
func searchesIn(text string) iter.Seq2[*search, int] {
	return func(yield func(*search, int) bool) {
		var done []*search
		for i := range len(text) - 1 {
			row := searches[text[i]]
			if row == nil {
				continue
			}
			for _, s := range row[text[i+1]] {
				if !strings.HasPrefix(text[i:], s.start) || slices.Contains(done, s) {
					continue
				}
				if !yield(s, i) {
					return
				}
				done = append(done, s)
			}
		}
	}
}

// Find names a kind of secret that text holds, as in "a GitHub token". It returns "" if there is
// none. It takes time in proportion to the length of text.
func Find(text string) string {
	for s, from := range searchesIn(text) {
		if _, _, found := s.next(text, from); found {
			return s.kind
		}
	}
	return ""
}

// next returns the first match from a place on that does not begin inside a word, and is no placeholder.
func (s *search) next(text string, from int) (start, end int, found bool) {
	for {
		match := s.pattern().FindStringIndex(text[from:])
		if match == nil {
			return 0, 0, false
		}
		start, end = from+match[0], from+match[1]
		beginsWord := !alphanumeric(text[start]) || endsBetweenWords(text[:start])
		if beginsWord && !s.holdsNothing(text, start, end) {
			return start, end, true
		}
		from = end
	}
}

// endsBetweenWords takes the escapes of text that was encoded twice, such as \n and %3D, for separators.
func endsBetweenWords(text string) bool {
	n := len(text)
	jsonEscape := n >= 2 && text[n-2] == '\\'
	urlEscape := n >= 3 && text[n-3] == '%'
	return n == 0 || !alphanumeric(text[n-1]) || jsonEscape || urlEscape
}

func alphanumeric(c byte) bool {
	return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || ('0' <= c && c <= '9')
}
