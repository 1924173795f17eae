// Package secret recognises credentials by their published formats. It does not guess from
// randomness, since ids, lot numbers and digests are what regulated records are made of.
package secret

import (
	"regexp"
	"strings"
	"sync"
)

// shortest is the length of the shortest text that any format matches.
const shortest = len("://:abc@h")

// formats lists each kind of secret. A pattern starts with literal text, so that it costs next to
// nothing where that is absent. One that starts with a letter counts only at the start of a word.
var formats = [][2]string{
	{"a private key", `-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY( BLOCK)?-----`},
	{"a private key", `PuTTY-User-Key-File-\d: `},
	{"an age key", `AGE-SECRET-KEY-1[0-9A-Z]{58}`},
	{"an Anthropic key", `sk-ant-[a-z]+\d\d-[\w-]{20,}`},
	{"an OpenAI key", `sk-((proj|svcacct|admin)-[\w-]{40,}|[[:alnum:]]{20}T3BlbkFJ)`},
	{"an AWS access key", `AKIA[A-Z2-7]{16}\b`},
	{"an AWS access key", `ASIA[A-Z2-7]{16}\b`},
	{"an AWS secret key", `aws_secret_access_key` + assigned + `[[:alnum:]/+]{40}`},
	{"an AWS secret key", `AWS_SECRET_ACCESS_KEY` + assigned + `[[:alnum:]/+]{40}`},
	{"an Azure key", `AccountKey=[[:alnum:]/+]{86}==`},
	{"an Azure key", `SharedAccessKey=[[:alnum:]/+]{43}=`},
	{"a Google API key", `AIza[\w-]{35}`},
	{"a Google token", `ya29\.[\w.-]{40,}`},
	{"a Google client secret", `GOCSPX-[\w-]{28}`},
	{"a GitHub token", `gh[oprsu]_[[:alnum:]]{36}`},
	{"a GitHub token", `github_pat_\w{82}`},
	{"a GitLab token", `gl(pat|dt|rt|ptt)-[\w-]{20,}`},
	{"an Atlassian token", `ATATT3[\w=-]{100,}`},
	{"a Slack token", `x(ox[abeprs]|app)-\d+-[[:alnum:]-]{20,}`},
	{"a Slack webhook", `hooks\.slack\.com/(services|workflows|triggers)/[[:alnum:]/]{40,}`},
	{"a Stripe key", `sk_(live|test)_[[:alnum:]]{24,}`},
	{"a Stripe key", `rk_(live|test)_[[:alnum:]]{24,}`},
	{"a webhook signing key", `whsec_[[:alnum:]/+]{32,}`},
	{"a SendGrid key", `SG\.[\w-]{22}\.[\w-]{43}`},
	{"an npm token", `npm_[[:alnum:]]{36}\b`},
	{"a PyPI token", `pypi-AgE[\w-]{50,}`},
	{"a Hugging Face token", `hf_[[:alpha:]]{34}\b`},
	{"a Databricks token", `dapi[0-9a-f]{32}\b`},
	{"a Vault token", `hv[bs]\.[\w-]{90,}`},
	{"a JSON Web Token", `eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}`},
	{"a bearer token", `Bearer [\w.~/+-]{32,}`},
	{"a password in a header", `Authorization: Basic [[:alnum:]/+]{12,}`},
	// The first character rules out $PASSWORD, <password>, {password} and ***.
	{"a password in a URL", `://[^\s/?#:@"]*:[^\s/?#@"$<{*][^\s/?#@"]{2,}@[\w\[]`},
}

const assigned = `["']?\s*[=:]\s*["']?`

type format struct {
	kind   string
	prefix string
	*regexp.Regexp
}

var compiled = sync.OnceValue(func() (all []format) {
	for _, f := range formats {
		pattern := regexp.MustCompile(f[1])
		prefix, _ := pattern.LiteralPrefix()
		all = append(all, format{f[0], prefix, pattern})
	}
	return all
})

// Find names a kind of secret that text holds, as in "a GitHub token". It returns "" if there is
// none. It takes time in proportion to the length of text.
func Find(text string) string {
	if len(text) < shortest {
		return ""
	}
	for _, f := range compiled() {
		if strings.Contains(text, f.prefix) && f.in(text) {
			return f.kind
		}
	}
	return ""
}

func (f format) in(text string) bool {
	for from := 0; ; {
		found := f.FindStringIndex(text[from:])
		if found == nil {
			return false
		}
		if start := from + found[0]; !alphanumeric(text[start]) || endsBetweenWords(text[:start]) {
			return true
		}
		from += found[1]
	}
}

// endsBetweenWords takes the escapes of text that was encoded twice, such as \n and %3D, for separators.
func endsBetweenWords(text string) bool {
	n := len(text)
	return n == 0 || !alphanumeric(text[n-1]) || n >= 2 && text[n-2] == '\\' || n >= 3 && text[n-3] == '%'
}

func alphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
