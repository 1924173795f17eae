package policy

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/holdpoint/holdpoint/internal/lib/loopback"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
)

// Lookup says how to ask a system for one of its records.
type Lookup struct {
	TokenEnv string // the environment variable that holds a bearer token; empty for none

	template        string
	version, values *expr.Expr
}

const placeholder = "{id}"

// tokenEnv confines a policy to the variables that the host has set aside for lookups.
var tokenEnv = regexp.MustCompile(`^HOLDPOINT_LOOKUP_[A-Z0-9_]+$`)

// These are the expressions for a record's values where the policy gives none.
var (
	wholeInput  = compileOnce(expr.OfCall, "input")
	wholeAnswer = compileOnce(expr.OfLookup, "answer")
)

func compileOnce(scope expr.Scope, variable string) func() *expr.Expr {
	return sync.OnceValue(func() *expr.Expr {
		e, err := scope.Object(variable)
		if err != nil {
			panic(err)
		}
		return e
	})
}

// Lookup returns the lookup of the named system, or nil.
func (p *Policy) Lookup(system string) *Lookup { return p.systems[system] }

func (l *loader) systems(n node) map[string]*Lookup {
	systems, names := map[string]*Lookup{}, map[string]int{}
	for _, item := range l.List(n) {
		f := l.Fields(item, []string{"name"}, "lookup", "version", "values", "token_env")
		systems[l.name(f["name"], names)] = l.lookup(item, f)
	}
	return systems
}

func (l *loader) lookup(n node, f map[string]node) *Lookup {
	if !f["lookup"].Present() {
		for _, key := range []string{"version", "values", "token_env"} {
			if f[key].Present() {
				l.Failf(f[key], "%s has no effect on a system with no lookup", key)
			}
		}
		return nil
	}
	lookup := &Lookup{
		TokenEnv: l.Text(f["token_env"]),
		template: l.Text(f["lookup"]),
		version:  l.expression(f["version"], expr.OfLookup.Value),
		values:   l.expression(f["values"], expr.OfLookup.Object),
	}
	if err := checkTemplate(lookup.template); err != nil {
		l.Failf(f["lookup"], "the lookup URL cannot be used: %v", err)
	}
	if lookup.version == nil {
		l.Failf(n, "a system with a lookup needs version, such as answer.version")
	}
	if f["token_env"].Present() && !tokenEnv.MatchString(lookup.TokenEnv) {
		l.Failf(f["token_env"], "token_env must name an environment variable that starts with HOLDPOINT_LOOKUP_, "+
			"and never holds the token itself")
	}
	return lookup
}

func checkTemplate(template string) error {
	before, _, found := strings.Cut(template, placeholder)
	filled := strings.ReplaceAll(template, placeholder, "id")
	followsHost := found && strings.Count(before, "/") >= 3
	u, err := url.Parse(filled)
	switch {
	case err != nil || readAddress(filled).doubt != nil || strings.ContainsAny(filled, "#{}"):
		return errors.New("write a plain URL such as https://qms.example/records/{id}, with no user name or fragment")
	case !followsHost:
		return errors.New("it needs {id} in its path or query")
	case secret.Find(template) != "":
		return errors.New("it holds a secret, and the policy is kept in the log; use token_env")
	case u.Scheme != "https" && !loopback.Is(u.Hostname()):
		return errors.New("it must be https, unless it is on loopback")
	}
	return nil
}

// URL returns the address of the record with the given id. It refuses an id that could lead
// anywhere else, even at a server that unescapes a path before it routes it.
func (l *Lookup) URL(id string) (string, error) {
	if l == nil {
		return "", errors.New("the policy has no lookup for the system")
	}
	path, _, _ := strings.Cut(l.template, "?")
	changesPath := strings.ContainsAny(id, `/\?#%;`) || strings.Trim(id, ". ") == ""
	switch {
	case strings.TrimSpace(id) == "":
		return "", errors.New("the call does not show the record's id")
	case !printable(id), strings.Contains(path, placeholder) && changesPath:
		return "", errors.New("its id cannot safely be put in a URL")
	}
	escaped := strings.ReplaceAll(url.QueryEscape(id), "+", "%20")
	return strings.ReplaceAll(l.template, placeholder, escaped), nil
}

// Version reads the record's version from a lookup's answer. It is empty if that shows none.
func (l *Lookup) Version(answer []byte) string {
	return identifier(l.version, &expr.Vars{Answer: answer})
}

// Values reads the record's values from a lookup's answer, by field.
func (l *Lookup) Values(answer []byte) map[string]string {
	return cmp.Or(l.values, wholeAnswer()).Fields(&expr.Vars{Answer: answer})
}
