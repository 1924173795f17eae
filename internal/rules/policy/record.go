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

// maxName bounds an id or a version, in bytes. A longer one counts as not shown.
const maxName = 2000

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
		system: l.Text(f["system"]),
		id:     l.expression(f["id"], expr.OfCall.Value), version: l.expression(f["version"], expr.OfCall.Value),
		values: l.expression(f["values"], expr.OfCall.Object), oldValues: l.expression(f["old_values"], expr.OfCall.Object),
		newVersion: l.expression(f["new_version"], expr.AfterCall.Value), auditID: l.expression(f["audit_id"], expr.AfterCall.Value),
	}
	lookup, listed := l.policy.systems[r.system]
	switch {
	case !listed && r.system != "" && len(l.policy.systems) > 0:
		// A slip of the pen would otherwise switch the lookup off.
		l.Failf(f["system"], "unknown system %q%s", r.system, yamltree.Suggest(r.system, slices.Sorted(maps.Keys(l.policy.systems))))
	case f["lookup"].Present():
		if strings.ToLower(l.Text(f["lookup"])) != "false" {
			l.Failf(f["lookup"], "lookup can only be false here; its URL belongs under systems")
		}
	case lookup != nil && r.id == nil:
		l.Failf(n, "the lookup of %q cannot be used without an id; add one, or lookup: false", r.system)
	default:
		r.lookup = lookup
	}
	return r
}

// name evaluates an expression for an id or a version.
func name(e *expr.Expr, vars *expr.Vars) string {
	if e == nil {
		return ""
	}
	if text := e.Text(vars); len(text) <= maxName && secret.Find(text) == "" {
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	return ""
}

// record returns what the strictest rule says, of those that say most. A rule that wants a lookup
// comes first, so that no other rule can spare the call one.
func record(hits []hit, s *subject) *verdict.Record {
	var best [4]*verdict.Record
	for _, h := range hits {
		source := h.rule.record
		if source == nil {
			continue
		}
		r := &verdict.Record{Rule: h.Name, System: source.system, ID: name(source.id, &s.vars), Version: name(source.version, &s.vars)}
		rank := 2
		if source.lookup != nil {
			r.Lookup, rank = source.lookup.template, 0
			if r.Version == "" && source.version != nil && !source.version.Absent(&s.vars) {
				r.Version = unusableVersion
			}
		}
		if r.ID == "" {
			rank++
		}
		if *r != (verdict.Record{Rule: h.Name}) {
			best[rank] = cmp.Or(best[rank], r)
		}
	}
	return cmp.Or(best[:]...)
}

// NamesRecords reports whether any rule about t has a record.
func (p *Policy) NamesRecords(t agentconfig.Tool) bool {
	return slices.ContainsFunc(p.index.candidates(t), func(i int) bool { return p.rules[i].record != nil && p.rules[i].names(t) })
}

func (p *Policy) sourceOf(r *verdict.Record) *recordSource {
	i, found := slices.BinarySearchFunc(p.rules, r.Rule, func(r *rule, name string) int { return cmp.Compare(r.name, name) })
	if !found || p.rules[i].record == nil {
		return &recordSource{}
	}
	return p.rules[i].record
}

// ReadsResult reports whether Effect can find anything for r, which this policy named.
func (p *Policy) ReadsResult(r *verdict.Record) bool {
	source := p.sourceOf(r)
	return source.newVersion != nil || source.auditID != nil
}

// Effect reads what c did to r from its result. What the result does not show is empty.
func (p *Policy) Effect(r *verdict.Record, c Call, result []byte) (version, auditID string) {
	source, vars := p.sourceOf(r), p.subject(c).vars
	vars.Result = result
	return name(source.newVersion, &vars), name(source.auditID, &vars)
}

// Values returns, by field, what c proposes for r and what the agent says that r holds now. It
// returns nothing if there is neither a lookup nor a word of the rule to compare the input by.
// chosen says that the rule picks the proposed values out; otherwise they are the whole input.
func (p *Policy) Values(r *verdict.Record, c Call) (proposed, asserted map[string]string, chosen bool) {
	source := p.sourceOf(r)
	if source.lookup == nil && source.values == nil && source.oldValues == nil {
		return nil, nil, false
	}
	vars := p.subject(c).vars
	if source.oldValues != nil {
		asserted = source.oldValues.Fields(&vars)
	}
	return cmp.Or(source.values, wholeInput()).Fields(&vars), asserted, source.values != nil
}
