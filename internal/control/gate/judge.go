package gate

import (
	"cmp"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/view/facts"
)

// stalePause is the age from which a pause that we see for the first time is left to a person.
const stalePause = 24 * time.Hour

// judge gives c a verdict if it lacks a current one, and a decision if a rule makes one.
func (o op) judge(l *call.Ledger, c *call.Call) {
	if o.isStopped(l, c) {
		o.halt(l, c)
	} else {
		o.judgeByPolicy(l, c)
	}
}

func (o op) judgeByPolicy(l *call.Ledger, c *call.Call) {
	if !o.canJudge(c) || !o.needsVerdict(l, c) {
		return
	}
	if o.expiredBeforePolicy(c) {
		o.expire(c)
		return
	}
	v := o.verdict(l, c)
	if c.Verdict == nil && o.verdictIsPremature(l, c, v) {
		return
	}
	if c.Decision != nil {
		why := cmp.Or(o.whyRestoreVoidsAllow(c), whyOutdated(c, v))
		if why == "" {
			return
		}
		o.appendOn(c, call.KindVoid, call.Void{Why: why})
	}
	if o.linkForCondition(l, c, v) {
		return
	}
	o.appendOn(c, call.KindVerdict, v)
	o.link(l, c, v.Verdict)
	if v.Observing || v.Held != "" {
		return
	}
	switch v.Then {
	case verdict.Allow:
		o.decide(c, call.Decision{Result: wire.Allow, By: call.ByRule, Why: v.Why})
	case verdict.Deny:
		o.decide(c, call.Decision{Result: wire.Deny, By: call.ByRule, Why: v.Why, Message: v.Why})
	}
}

func (o op) canJudge(c *call.Call) bool {
	waitsForUs := c.Asked() || c.Claim != nil
	return waitsForUs && !c.Imported && !o.gate.lacksGoRules(o.Service())
}

func (o op) needsVerdict(l *call.Ledger, c *call.Call) bool {
	if c.Verdict == nil && l.Outdated && c.Decidable() {
		return false // the session object has to be read first
	}
	if c.Verdict == nil && o.Service().Observing {
		return true // also once someone else has answered, for comparison
	}
	canChange := c.Decidable() && (c.Decision == nil || c.Voidable())
	return canChange && !o.verdictIsCurrent(l, c)
}

func (o op) verdictIsCurrent(l *call.Ledger, c *call.Call) bool {
	v, state := c.Verdict, o.Service()
	if v == nil || c.Stale {
		return false
	}
	nowGoverned := v.Ungoverned() && l.Workflow != ""
	sameRules := v.Policy == o.policy.Version() && v.Seq > state.GoRulesEntry
	restoredSince := v.Seq <= state.Custody.Restored
	return sameRules && v.Observing == state.Observing && !nowGoverned && !restoredSince
}

// verdictIsPremature reports whether v may be strict only because the last read failed to list c's thread.
// A verdict never loosens, so the next reads get a minute to show the thread's configuration.
func (o op) verdictIsPremature(l *call.Ledger, c *call.Call, v call.Verdict) bool {
	doubtful := v.Then == verdict.Review || (v.Then == verdict.Deny && len(v.Doubts) > 0)
	return doubtful && !l.KnowsThreadOf(c) && l.Behind && c.Decidable() && o.Now().Sub(c.Time).Abs() < gapAfter
}

func (o op) verdict(l *call.Ledger, c *call.Call) call.Verdict {
	v := call.Verdict{Policy: o.policy.Version(), Observing: o.Service().Observing}
	o.assign(l)
	if !o.governs(l) {
		v.Verdict = verdict.ForUngoverned()
		return v
	}
	subject := o.subject(l, c)
	v.ViaGateway = !c.Custom() && o.needsGrant(l, c) && !o.policy.AllowsOutright(c.Tool, subject.Input)
	if l.Drifting() {
		subject.Doubts = append(subject.Doubts, drifting)
	}
	if !v.Observing {
		v.Held = o.whyOnlyAPerson(c)
	}
	if v.Held != "" {
		subject.Doubts = append(subject.Doubts, v.Held)
		v.MayHaveRun = c.RunsOnGrant() && o.mayBeForgotten(c)
	}
	if o.policy.HasLimit(c.Tool) {
		v.CountedAt = o.Now()
		subject.Counting = policy.Counting{Counters: o.Tx, At: v.CountedAt, Debited: c.Debits}
	}
	subject.Opinions, subject.LacksCriticality = o.opinions(subject), o.lacksCriticality(l)
	v.Verdict = o.policy.Judge(subject)

	switch previous := c.Verdict; {
	case v.Then == verdict.Allow && previous != nil && previous.Then != verdict.Allow && !v.Observing:
		subject.Doubts = append(subject.Doubts, "The call was already waiting when the policy came to allow it.")
		v.Verdict = o.policy.Judge(subject)
		if len(previous.Reviews) > 0 {
			v.Reviews = previous.Reviews
		}
	case v.Then == verdict.Deny && v.Held != "":
		v.Reviews = []verdict.Requirement{o.policy.Unmatched()} // who may send the denial
	}
	return v
}

// needsHistory reports whether c's verdict depends on more than its own event, and so on events
// that a stream may have lost.
func (o op) needsHistory(l *call.Ledger, c *call.Call) bool {
	if c.Asked() && o.stopOf(l) != nil {
		return false
	}
	if !l.KnowsThreadOf(c) || l.Outdated { // its configuration is not known for sure
		return true
	}
	return c.Asked() && (o.policy.LooksBack(c.Tool) || len(o.policy.Baselines(l.Workflow)) > 0)
}

func (o op) subject(l *call.Ledger, c *call.Call) policy.Call {
	subject := facts.Of(&l.Session, c, wire.ParseEvent(o.Entry(c.Seq).Body))
	if o.policy.LooksBack(c.Tool) {
		subject.Earlier = l.Past().Before(c)
	}
	if o.policy.ReadsRecord(c.Tool) {
		var answer []byte
		if c.Seen != nil {
			answer = o.Entry(c.Seen.Seq).Body
		}
		subject.Fetched = facts.Fetched(c, answer)
	}
	return subject
}

// whyOnlyAPerson says why only a person may answer c. It is empty if a rule or a timer may.
func (o op) whyOnlyAPerson(c *call.Call) string {
	previous := c.Verdict
	switch {
	case o.mayBeForgotten(c):
		return forgotten(c)
	case previous != nil && previous.Held != "":
		return previous.Held
	case c.At.IsZero():
		return "The call does not say when it was made."
	case previous != nil && previous.Observing, c.At.Before(o.Service().LiveSince):
		return "The call was already waiting when Holdpoint went from observing to live."
	case (previous == nil || previous.Ungoverned()) && o.Now().Sub(c.At) > stalePause:
		return "The call had waited for over a day when Holdpoint first judged it."
	}
	return ""
}

// whyOutdated says why c's unsent allow does not survive the verdict v. It is empty if it does.
func whyOutdated(c *call.Call, v call.Verdict) string {
	if c.Stale {
		return cmp.Or(c.Moved, "A doubt about the call arose before the allow was delivered.")
	}
	stillAllowed := v.Then == verdict.Allow || (c.Decision.By == call.ByHuman && call.SameApprovers(c.Verdict, &v))
	if stillAllowed && c.SameLookup(v.Record) {
		return ""
	}
	return "The policy changed before the allow was delivered."
}
