package gate

import (
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// link ties c to the record that v names. A call keeps its record when a later policy names none,
// but not its lookup.
func (o op) link(l *call.Ledger, c *call.Call, v verdict.Verdict) {
	next := call.Linking{Link: call.Link{Tier: v.Tier, Policy: o.Service().PolicyEntry}}
	switch {
	case v.Record == nil && !c.NeedsLookup():
		return
	case v.Record == nil:
		next.Record, next.Policy = c.Link.Record, c.Link.Policy
		next.Lookup = ""
	case c.Link != nil && c.Link.Record == *v.Record && c.Link.Policy == next.Policy:
		return
	default:
		next.Record = *v.Record
		next.Proposed, next.Asserted, next.Chosen = o.policy.Values(v.Record, o.subject(l, c))
	}
	o.appendOn(c, call.KindLink, next)
}

// linkForCondition links c to a record that a condition reads, and reports whether v has to wait for its lookup.
func (o op) linkForCondition(l *call.Ledger, c *call.Call, v call.Verdict) (waits bool) {
	if v.Record == nil || !v.Record.ForCondition || v.Observing {
		return false
	}
	o.link(l, c, v.Verdict)
	return c.VerdictAwaitsLookup()
}

// traceRecord links a call that has had no verdict to link it, and records what its output says of its record.
func (o op) traceRecord(l *call.Ledger, c *call.Call) {
	if c.Seq == 0 || c.Imported {
		return
	}
	if c.Link == nil && !c.Allowed() && o.policy.NamesRecords(c.Tool) { // an allow's verdict has had its say
		o.link(l, c, o.policy.Judge(o.subject(l, c)))
	}
	if c.Link == nil || c.Effect != nil {
		return
	}
	for _, seq := range c.Outputs() {
		p, err := o.policyAt(c.Link.Policy)
		if err != nil || !p.ReadsResult(&c.Link.Record) {
			return // a policy that this build cannot read must not stop the session being recorded
		}
		effect := call.Effect{From: seq}
		effect.Version, effect.AuditID = p.Effect(&c.Link.Record, o.subject(l, c), call.Output(o.Entry(seq)))
		if effect.Version != "" || effect.AuditID != "" {
			o.appendOn(c, call.KindEffect, effect)
			return
		}
	}
}
