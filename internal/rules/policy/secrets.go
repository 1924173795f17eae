package policy

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// secrets says whether the call's input holds a secret. The finding names its kind and place only.
func (c *parsedCall) secrets() finding {
	if c.secret == nil {
		c.secret = new(c.findSecret())
	}
	return *c.secret
}

func (c *parsedCall) findSecret() finding {
	if c.vars.InputErr == nil && !anySecret(c.vars.Input) {
		return holdsSecret(secret.FindSplitKey(c.input), "")
	}
	if f := locateSecret(c.input); f.answer == yes {
		return f
	}
	return unreadable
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
	d := jsontext.NewDecoder(bytes.NewBuffer(input), rawjson.Lenient)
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
		container, tokens := d.StackIndex(d.StackDepth())
		isKey := container == '{' && tokens%2 == 1
		if isKey {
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

func (l *loader) secrets(r *rule, n node) {
	if !n.Present() {
		return
	}
	r.secrets = true
	if strings.ToLower(l.Text(n)) != "true" {
		l.Failf(n, "secrets can only be true; leave it out of a rule that is not about secrets")
	}
	if r.then == verdict.Allow {
		l.Failf(n, "a rule about secrets cannot allow; use review or deny")
	}
}
