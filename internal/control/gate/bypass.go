package gate

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

// judgeProven is judgeAfterwards for a call of which history has just shown an event.
func (o op) judgeProven(l *call.Ledger, shown call.Proof) {
	c := l.Call(shown.Call)
	// A call that the platform ran unasked is judged with its own event. The other routes rest on a
	// confirmation or a result, and wait until history has shown all of those.
	due := !c.HasUnlisted()
	if c.Permission == wire.Allow && !o.needsGrant(l, c) {
		due = shown.Event == c.ID
	}
	if due {
		o.judgeAfterwards(l, c)
	}
}

// judgeAfterwards holds a call that ran without our allow against the rules, once history has shown
// it or never will. The call cannot be stopped any more, but its session can.
func (o op) judgeAfterwards(l *call.Ledger, c *call.Call) {
	b, v := o.findBypass(l, c)
	worthKeeping := len(v.Rules) > 0 && (b != nil || o.governs(l))
	if worthKeeping && c.Verdict == nil && !c.Asked() {
		o.appendOn(c, call.KindVerdict, call.Verdict{Policy: o.policy.Version(), Verdict: v})
	}
	if b != nil {
		o.recordBypass(l, c, b)
	}
}

func (o op) recordBypass(l *call.Ledger, c *call.Call, b *call.Bypass) {
	o.appendOn(c, call.KindBypass, b)
	if b.Stopped {
		// The stop outlives an erasure of the session, so its reason has nothing of the call's input.
		o.stopForBypass(l, b.Words(c.Tool), c.ID)
	}
}

// mayStop reports whether c, as a stream has shown it, will stop its session if history bears that out.
func (o op) mayStop(l *call.Ledger, c *call.Call) bool {
	if !c.HasUnlisted() || !o.policy.NamesTool(c.Tool) {
		return false
	}
	b, _ := o.findBypass(l, c)
	return b != nil && b.Stopped
}

// findBypass returns the bypass that is to be recorded of c, or nil, and what the policy in force
// makes of c. That is empty if c did not run without our allow.
func (o op) findBypass(l *call.Ledger, c *call.Call) (*call.Bypass, verdict.Verdict) {
	route, doubt := o.routeAround(l, c)
	recorded := c.Bypass != nil && (c.Bypass.Doubt == "" || doubt != "")
	if route == "" || recorded {
		return nil, verdict.Verdict{}
	}
	return o.weighBypass(l, c, route, doubt)
}

// weighBypass is findBypass for a call that is known to have gone around by the given route.
func (o op) weighBypass(l *call.Ledger, c *call.Call, route call.Route, doubt string) (*call.Bypass, verdict.Verdict) {
	// A call that is read late answers to the policy of its own time as well.
	then := o.policyAtTime(c.At)
	now := o.verdictAfterwards(o.policy, l, c)
	was := now
	if then != o.policy {
		was = o.verdictAfterwards(then, l, c)
	}

	b := &call.Bypass{Route: route, Policy: o.policy.Version(), Doubt: doubt}
	var objects bool
	b.Rule, objects = now.Objection()
	if !objects {
		b.Policy = then.Version()
		b.Rule, objects = was.Objection()
	}
	if !objects {
		return nil, now
	}
	if !c.Asked() {
		b.Setting = l.Agent(c.Config).WherePermissionIsSet(c.Tool)
	}
	canStop := doubt == "" && l.Ended() == "" && o.Service().LiveAt(c.At)
	stoppedThen := then == o.policy || (governedBy(then, l) && callsForStop(then, was))
	b.Stopped = canStop && o.governs(l) && callsForStop(o.policy, now) && stoppedThen
	return b, now
}

// routeAround is c.RouteAround, with what only the service's state can tell.
func (o op) routeAround(l *call.Ledger, c *call.Call) (route call.Route, doubt string) {
	route, doubt = c.RouteAround(o.needsGrant(l, c))
	if route == "" || route == call.Unasked {
		return route, doubt
	}
	forgotten := o.mayBeForgotten(c)
	if route == call.Outsider && (forgotten || !o.Service().LiveAt(c.At)) {
		return "", "" // Holdpoint was not deciding, or may itself be the outsider; the confirmation has its exception
	}
	if forgotten {
		doubt = "It was made before Holdpoint came back from a backup, which may have lost its allow."
	}
	return route, doubt
}

// verdictAfterwards is what p and the Go rules make of a call that nobody can review any more.
func (o op) verdictAfterwards(p *policy.Policy, l *call.Ledger, c *call.Call) verdict.Verdict {
	if !p.NamesTool(c.Tool) && len(o.gate.goRules) == 0 {
		return verdict.Verdict{}
	}
	o.assign(l)
	subject := op{o.Tx, o.gate, p}.subject(l, c)
	subject.Opinions = o.opinions(subject)
	v := p.Judge(subject)
	v.Reviews = nil
	return v
}

// callsForStop reports whether, by p, a bypass of which it says v stops a session.
func callsForStop(p *policy.Policy, v verdict.Verdict) bool {
	return p.StopsOnBypass() && slices.ContainsFunc(v.Rules, verdict.Match.IsHighStakes)
}

// governedBy reports whether an earlier policy has a place for the session.
func governedBy(p *policy.Policy, l *call.Ledger) bool {
	_, fits := p.Workflow(l.Config().Agent.ID, l.Placing(l.Metadata))
	placed := slices.ContainsFunc(p.WorkflowsFor(""), func(name string) bool { return verdict.InWorkflow(l.Workflow, name) })
	return fits || placed
}

// stopForBypass stops a session in the system's name, unless an earlier bypass has done so.
func (o op) stopForBypass(l *call.Ledger, reason, callID string) {
	stopped := slices.ContainsFunc(o.Service().Stops, func(s service.Stop) bool { return s.By == service.System && s.Session == l.ID })
	if stopped {
		return
	}
	o.Append(store.Record{Kind: service.KindStop, Data: service.Stop{
		Session: l.ID, SessionWorkflow: l.Workflow, By: service.System, Reason: reason, Call: callID,
	}})
	for _, open := range l.AwaitingResult() {
		if o.isStopped(l, open) {
			o.halt(l, open)
		}
	}
}
