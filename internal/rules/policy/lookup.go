package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Lookup says how to ask a system for one of its records: by a GET, or by a call to one of its MCP tools.
type Lookup struct {
	template string // the URL; for a tool it has no placeholder

	tool      string // empty for a GET
	arguments map[string]*expr.Expr
	toolNode  node

	spelling        string // all that says what is asked, so that a change of it is noticed
	version, values *expr.Expr
}

// Query is the request for one record.
type Query struct {
	URL       string
	Tool      string // empty for a GET
	Arguments []byte
}

const placeholder = "{id}"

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

func (l *loader) lookup(system node, f map[string]node, mcp string) *Lookup {
	if !f["lookup"].Present() {
		for _, key := range []string{"version", "values"} {
			if f[key].Present() {
				l.Failf(f[key], "%s has no effect on a system with no lookup", key)
			}
		}
		return nil
	}
	lookup := &Lookup{version: l.expression(f["version"], expr.OfLookup.Value), values: l.expression(f["values"], expr.OfLookup.Object)}
	if f["lookup"].Kind == yamltree.Map {
		l.lookupByTool(lookup, f["lookup"], mcp)
	} else {
		l.lookupByGet(lookup, f["lookup"])
	}
	if lookup.version == nil {
		l.Failf(system, "a system with a lookup needs version, such as answer.version")
	}
	return lookup
}

func (l *loader) lookupByGet(lookup *Lookup, n node) {
	lookup.template, lookup.spelling = l.Text(n), l.Text(n)
	err := checkAddress(strings.ReplaceAll(lookup.template, placeholder, "id"))
	before, _, found := strings.Cut(lookup.template, placeholder)
	followsHost := found && strings.Count(before, "/") >= 3
	if err == nil && !followsHost {
		err = errors.New("it needs {id} in its path or query")
	}
	if err != nil {
		l.Failf(n, "the lookup URL cannot be used: %v", err)
	}
}

func (l *loader) lookupByTool(lookup *Lookup, n node, mcp string) {
	f := l.Fields(n, []string{"tool", "arguments"})
	if mcp == "" {
		l.Failf(n, "a lookup by a tool needs the system's mcp URL")
	}
	lookup.template, lookup.tool, lookup.toolNode = mcp, l.Text(f["tool"]), f["tool"]
	lookup.arguments = map[string]*expr.Expr{}
	var spelt []string
	for _, pair := range l.Pairs(f["arguments"]) {
		lookup.arguments[pair.Key] = l.expression(pair, expr.OfID.Argument)
		spelt = append(spelt, pair.Key+": "+pair.Text)
	}
	slices.Sort(spelt)
	lookup.spelling = fmt.Sprintf("%s %s(%s)", mcp, lookup.tool, strings.Join(spelt, ", "))
}

// checkLookupTools refuses a lookup by a tool that the policy itself takes for a write, since nobody approves a lookup.
func (l *loader) checkLookupTools() {
	for _, s := range l.policy.Gatewayed() {
		if s.Lookup.Tool() == "" {
			continue
		}
		tool := Pattern{Kind: agentconfig.MCP, Server: s.Name, Name: s.Lookup.tool}
		for _, r := range l.policy.rules {
			isWrite := r.tier == verdict.Controlled || r.tier == verdict.Reserved
			if isWrite && l.policy.alwaysMatches(r, "") && slices.Contains(r.tools, tool) {
				l.Failf(s.Lookup.toolNode, "a lookup's tool must only read, and the rule %q has %s in the tier %s", r.name, tool, r.tier)
			}
		}
	}
}

// Query returns the request for the record with the given id.
func (l *Lookup) Query(id string) (Query, error) {
	switch {
	case l == nil:
		return Query{}, errors.New("the policy has no lookup for the system")
	case strings.TrimSpace(id) == "":
		return Query{}, errors.New("the call does not show the record's id")
	case l.tool == "":
		return l.queryByGet(id)
	}
	arguments := map[string]any{}
	for name, e := range l.arguments {
		value, err := e.Native(&expr.Vars{ID: id})
		if err != nil {
			return Query{}, fmt.Errorf("its id does not fit the argument %s", name)
		}
		arguments[name] = value
	}
	encoded, err := json.Marshal(arguments, json.Deterministic(true))
	return Query{URL: l.template, Tool: l.tool, Arguments: encoded}, err
}

// queryByGet refuses an id that could lead anywhere else, even at a server that unescapes a path before it routes it.
func (l *Lookup) queryByGet(id string) (Query, error) {
	path, _, _ := strings.Cut(l.template, "?")
	changesPath := strings.ContainsAny(id, `/\?#%;`) || strings.Trim(id, ". ") == ""
	if !printable(id) || (strings.Contains(path, placeholder) && changesPath) {
		return Query{}, errors.New("its id cannot safely be put in a URL")
	}
	escaped := strings.ReplaceAll(url.QueryEscape(id), "+", "%20")
	return Query{URL: strings.ReplaceAll(l.template, placeholder, escaped)}, nil
}

// Tool names the tool that a lookup calls. It is empty for a GET, and for no lookup.
func (l *Lookup) Tool() string {
	if l == nil {
		return ""
	}
	return l.tool
}

// PicksValues reports whether the policy says which parts of an answer are the record's own values.
func (l *Lookup) PicksValues() bool { return l.values != nil }

// Version reads the record's version from a lookup's answer. It is empty if that shows none.
func (l *Lookup) Version(answer []byte) string {
	return identifier(l.version, &expr.Vars{Answer: answer})
}

// Values reads the record's values from a lookup's answer, by field.
func (l *Lookup) Values(answer []byte) map[string]string {
	return l.valuesExpr().Fields(&expr.Vars{Answer: answer})
}

func (l *Lookup) valuesExpr() *expr.Expr { return cmp.Or(l.values, wholeAnswer()) }
