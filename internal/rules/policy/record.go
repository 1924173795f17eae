package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// unusableVersion stands for an expected version that is given but cannot be used. No record is at it.
const unusableVersion = "(unreadable)"

// maxIdentifier bounds an id or a version, in bytes. A longer one counts as not shown.
const maxIdentifier = 2000

// recordSource says where a call and its result name the record. An expression is nil if absent.
type recordSource struct {
	system              string
	lookup              *Lookup // nil for none
	id, version         *expr.Expr
	values, oldValues   *expr.Expr
	newVersion, auditID *expr.Expr
}

func (l *loader) record(n node) *recordSource {
	if !n.Present() {
		return nil
	}
	f := l.Fields(n, nil, "system", "id", "version", "values", "old_values", "new_version", "audit_id", "lookup")
	r := &recordSource{
		system:     l.Text(f["system"]),
		id:         l.expression(f["id"], expr.OfCall.Value),
		version:    l.expression(f["version"], expr.OfCall.Value),
		values:     l.expression(f["values"], expr.OfCall.Object),
		oldValues:  l.expression(f["old_values"], expr.OfCall.Object),
		newVersion: l.expression(f["new_version"], expr.AfterCall.Value),
		auditID:    l.expression(f["audit_id"], expr.AfterCall.Value),
	}
	system, listed := l.policy.systems[r.system]
	switch {
	case !listed && r.system != "" && len(l.policy.systems) > 0:
		// A mistyped name would otherwise switch the lookup off.
		known := slices.Sorted(maps.Keys(l.policy.systems))
		l.Failf(f["system"], "unknown system %q%s", r.system, yamltree.Suggest(r.system, known))
	case f["lookup"].Present():
		if strings.ToLower(l.Text(f["lookup"])) != "false" {
			l.Failf(f["lookup"], "lookup can only be false here; its URL belongs under systems")
		}
	case system.Lookup != nil && r.id == nil:
		l.Failf(n, "the lookup of %q cannot be used without an id; add one, or lookup: false", r.system)
	default:
		r.lookup = system.Lookup
	}
	return r
}

// identifier evaluates an expression for an id or a version. It returns "" for one that cannot be shown.
func identifier(e *expr.Expr, vars *expr.Vars) string {
	if e == nil {
		return ""
	}
	text := e.Text(vars)
	if len(text) > maxIdentifier || secret.Find(text) != "" {
		return ""
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// namedRecord returns the most useful of the records that the rules name, and of equals the first.
// It returns nil if they name none. The rules that read the record come last, whether or not they
// match, so that what a lookup shows cannot change which record is looked up.
func namedRecord(rules []*rule, c *parsedCall) (best *verdict.Record) {
	rules = slices.DeleteFunc(rules, func(r *rule) bool { return slices.Contains(c.readers, r) })
	for _, rule := range append(rules, c.readers...) {
		r := rule.record.read(&c.vars)
		if r == (verdict.Record{}) {
			continue
		}
		r.Rule = rule.name
		if best == nil || usefulness(r) > usefulness(*best) {
			best = new(r)
		}
		best.ForCondition = best.ForCondition || (slices.Contains(c.readers, rule) && best.Is(r))
	}
	return best
}

// usefulness counts a lookup for more than an id, so that no other rule can spare a call its lookup.
func usefulness(r verdict.Record) (score int) {
	if r.Lookup != "" {
		score += 2
	}
	if r.ID != "" {
		score++
	}
	return score
}

func (s *recordSource) read(vars *expr.Vars) verdict.Record {
	r := verdict.Record{System: s.system, ID: identifier(s.id, vars), Version: identifier(s.version, vars)}
	if s.lookup == nil {
		return r
	}
	r.Lookup = s.lookup.spelling
	if r.Version == "" && s.version != nil && !s.version.Absent(vars) {
		r.Version = unusableVersion
	}
	return r
}

// NamesRecords reports whether any rule about t has a record.
func (p *Policy) NamesRecords(t agentconfig.Tool) bool {
	return slices.ContainsFunc(p.rulesAbout(t), func(r *rule) bool { return r.record != nil })
}

func (p *Policy) sourceOf(r *verdict.Record) *recordSource {
	namer := p.ruleNamed(r.Rule)
	if namer == nil || namer.record == nil {
		return &recordSource{}
	}
	return namer.record
}

// ReadsResult reports whether Effect can find anything for r, which this policy named.
func (p *Policy) ReadsResult(r *verdict.Record) bool {
	source := p.sourceOf(r)
	return source.newVersion != nil || source.auditID != nil
}

// Effect reads what c did to r from its result. What the result does not show is empty.
func (p *Policy) Effect(r *verdict.Record, c Call, result []byte) (version, auditID string) {
	source, vars := p.sourceOf(r), p.parseCall(c).vars
	vars.Result = result
	return identifier(source.newVersion, &vars), identifier(source.auditID, &vars)
}

// Values returns, by field, what c proposes for r and what the agent says that r holds now.
// It returns nothing if the rule has no lookup, values or old_values. chosen is true if the rule's
// values pick out the proposed ones; otherwise they are the whole input.
func (p *Policy) Values(r *verdict.Record, c Call) (proposed, asserted map[string]string, chosen bool) {
	source := p.sourceOf(r)
	if source.lookup == nil && source.values == nil && source.oldValues == nil {
		return nil, nil, false
	}
	vars := p.parseCall(c).vars
	if source.oldValues != nil {
		asserted = source.oldValues.Fields(&vars)
	}
	return cmp.Or(source.values, wholeInput()).Fields(&vars), asserted, source.values != nil
}
