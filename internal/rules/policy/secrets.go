package policy

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// secrets says whether the call's input holds a secret. The finding names its kind and place only.
func (s *subject) secrets() finding {
	switch {
	case s.secret != nil:
	case s.vars.InputErr == nil && !anySecret(s.vars.Input):
		s.secret = &finding{answer: no}
	default:
		if s.secret = new(locateSecret(s.input)); s.secret.answer == no {
			s.secret = &unreadable
		}
	}
	return *s.secret
}

// anySecret spares the usual input, which is sound and holds no secret, a second parse.
func anySecret(v any) bool {
	switch v := v.(type) {
	case string:
		return secret.Find(v) != ""
	case []any:
		return slices.ContainsFunc(v, anySecret)
	case map[string]any:
		for key, value := range v {
			if secret.Find(key) != "" || anySecret(value) {
				return true
			}
		}
	}
	return false
}

// locateSecret reads the raw input and not the decoded one, so that it sees both values of a repeated
// key, and so that the first secret in it is always the same one.
func locateSecret(input []byte) finding {
	if len(input) > expr.MaxBytes {
		return finding{answer: no}
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(input), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		t, err := d.ReadToken()
		if err != nil {
			return holdsSecret(secret.Find(string(input[d.InputOffset():])), "")
		}
		if t.Kind() != '"' {
			continue
		}
		kind := secret.Find(t.String())
		if kind == "" {
			continue
		}
		if within, read := d.StackIndex(d.StackDepth()); within == '{' && read%2 == 1 {
			return holdsSecret(kind, " in a key")
		}
		// The keys on the way here were read first, so they hold no secret.
		return holdsSecret(kind, " at "+strconv.Quote(shorten(strings.TrimPrefix(string(d.StackPointer()), "/"))))
	}
}

func holdsSecret(kind, where string) finding {
	if kind == "" {
		return finding{answer: no}
	}
	return finding{answer: yes, phrase: "the input holds " + kind + where}
}

// words spells out f. Nothing is quoted from an input that holds a secret anywhere, because a quote
// may have been cut short or put in lower case, and would no longer be recognised as one.
func (s *subject) words(f finding) string {
	switch {
	case f.quote == "":
		return f.phrase
	case s.secrets().answer == yes:
		return f.phrase + " [not shown: the input holds a secret]"
	}
	return naming(f.phrase, f.quote)
}

func (l *loader) secrets(r *rule, n node) {
	if r.secrets = n.Present(); !r.secrets {
		return
	}
	if strings.ToLower(l.Text(n)) != "true" {
		l.Failf(n, "secrets can only be true; leave it out of a rule that is not about secrets")
	}
	if r.then == verdict.Allow {
		l.Failf(n, "a rule about secrets cannot allow; use review or deny")
	}
}
