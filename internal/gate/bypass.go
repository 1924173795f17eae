package gate

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/policy"
	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/wire"
)

// judgeProven is judgeAfterwards for a call of which history has just shown an event.
func (o op) judgeProven(l *call.Ledger, shown call.Proof) {
	c := l.Call(shown.Call)
	// A call that the platform ran unasked is judged with its own event. The other routes rest on a
	// confirmation or a result, and wait until history has shown all of those.
	due := !c.HasUnlisted()
	if c.Permission == wire.Allow && !c.Custom() {
		due = shown.Event == c.ID
	}
	if due {
		o.judgeAfterwards(l, c)
	}
}

// judgeAfterwards holds a call that ran without our allow against the rules, once history has shown
// it or never will. The call cannot be stopped any more, but its session can.
func (o op) judgeAfterwards(l *call.Ledger, c *call.Call) {
	route, doubt := c.RouteAround()
	if route == "" || c.Bypass != nil || !o.hasRuleFor(c) {
		return
	}
	// Holdpoint was not deciding then, so the one exception of the session's outside confirmations says it all.
	if route == call.Outsider && (!o.Service().LiveAt(c.At) || o.mayBeForgotten(c)) {
		return
	}

	governed := o.assign(l)
	v := o.verdictAfterwards(l, c)
	rule, objects := v.Objection()
	if c.Verdict == nil && !c.Asked() && (objects || governed && len(v.Rules) > 0) {
		o.Append(store.Record{Kind: call.KindVerdict, Session: l.ID, Key: c.ID, Data: call.Verdict{Policy: o.policy.Version(), Verdict: v}})
	}
	if !objects {
		return
	}

	b := call.Bypass{Route: route, Policy: o.policy.Version(), Rule: rule, Doubt: doubt}
	if !c.Asked() {
		b.Setting = l.Agent(c.Config).Setting(c.Tool)
	}
	if c.Custom() && o.mayBeForgotten(c) {
		b.Doubt = "It was made before Holdpoint came back from a backup, which may have lost its grant."
	}
	b.Stopped = b.Doubt == "" && rule.Grave() && o.bypassStops(l, c) && o.wasGraveThen(l, c)
	o.Append(store.Record{Kind: call.KindBypass, Session: l.ID, Key: c.ID, Data: b})
	if b.Stopped {
		o.stopForBypass(l, c, b)
	}
}

// mayStop reports whether c, as a stream has shown it, will stop its session if history bears that out.
func (o op) mayStop(l *call.Ledger, c *call.Call) bool {
	if c.Bypass != nil || !c.HasUnlisted() {
		return false
	}
	route, doubt := c.RouteAround()
	if route == "" || doubt != "" || !o.policy.NamesTool(c.Tool) || !o.bypassStops(l, c) {
		return false
	}
	return slices.ContainsFunc(o.policy.Judge(o.subject(l, c)).Rules, policy.Match.Grave)
}

func (o op) hasRuleFor(c *call.Call) bool {
	return o.policy.NamesTool(c.Tool) || len(o.gate.goRules) > 0
}

// verdictAfterwards is what the rules make of a call that nobody can review any more.
func (o op) verdictAfterwards(l *call.Ledger, c *call.Call) policy.Verdict {
	subject := o.subject(l, c)
	subject.Opinions = o.opinions(subject)
	v := o.policy.Judge(subject)
	v.Reviews = nil
	return v
}

// bypassStops reports whether c's session is to be stopped if c went around a grave rule.
func (o op) bypassStops(l *call.Ledger, c *call.Call) bool {
	return o.policy.StopsOnBypass() && o.governs(l) && l.Ended() == "" && o.Service().LiveAt(c.At)
}

// wasGraveThen reports whether a grave rule matched c under the policy of its own time too. A call
// that is read late is no bypass of a rule that came after it.
func (o op) wasGraveThen(l *call.Ledger, c *call.Call) bool {
	if !c.At.Before(o.Service().PolicySince) {
		return true
	}
	then, err := o.policyBefore(c.At)
	if err != nil {
		return true // what cannot be told does not spare the session
	}
	subject := o.subject(l, c)
	subject.Earlier = l.Past().Before(c)
	return slices.ContainsFunc(then.Judge(subject).Rules, policy.Match.Grave)
}

// policyBefore returns the last policy that came into force before t.
func (o op) policyBefore(t time.Time) (*policy.Policy, error) {
	latestFirst, err := o.Reader().ServiceEntries(context.Background(), service.KindPolicy, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(latestFirst, func(e evidence.Entry) bool { return !e.Time.After(t) })
	if i < 0 || len(latestFirst[i].Body) == 0 {
		return noPolicy, nil
	}
	return o.policyAt(latestFirst[i].Seq)
}

// stopForBypass stops c's session in the system's name, unless an earlier bypass has done so.
func (o op) stopForBypass(l *call.Ledger, c *call.Call, b call.Bypass) {
	stopped := slices.ContainsFunc(o.Service().Stops, func(s service.Stop) bool { return s.By == service.System && s.Session == l.ID })
	if stopped {
		return
	}
	// The stop outlives an erasure of the session, so its reason has nothing of the call's input.
	o.Append(store.Record{Kind: service.KindStop, Data: service.Stop{
		Session: l.ID, SessionWorkflow: l.Workflow, By: service.System, Reason: b.Words(c.Tool), Call: c.ID,
	}})
	for _, open := range l.Unresolved() {
		o.halt(l, open)
	}
}
