package gate

import (
	"cmp"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// call returns a call whose own event the log holds, and its session's ledger.
func (o op) call(session, id string) (*call.Ledger, *call.Call, error) {
	if !wire.ValidID(session) {
		return nil, nil, store.ErrNotFound
	}
	l := o.Ledger(session)
	c := l.Call(id)
	if c == nil || c.Class == "" {
		return nil, nil, store.ErrNotFound
	}
	return l, c, nil
}

// refreshCall brings a call's verdict and approvals up to date, before someone signs it.
func (o op) refreshCall(subject evidence.Subject) error {
	l, c, err := o.call(subject.Session, subject.Call)
	if err != nil {
		return err
	}
	if c.Verdict != nil {
		o.judge(l, c) // in case a doubt has arisen
	}
	o.lapseApprovals(l, c)
	return nil
}

// standsInFor returns the role that s is signed for, if an escalation lets its signer stand in for another.
func (o op) standsInFor(s evidence.Statement) string {
	if s.Act != evidence.ActDecide {
		return ""
	}
	c := o.Ledger(s.Subject.Session).Call(s.Subject.Call)
	if role, _ := c.SignsFor(s.Role, o.Now()); role != s.Role {
		return role
	}
	return ""
}

// decideBySignature decides a call whose signature has just been appended, if that is a denial or
// the last approval that the call needs.
func (o op) decideBySignature(s evidence.Statement) error {
	c := o.Ledger(s.Subject.Session).Call(s.Subject.Call)
	switch {
	case s.Decision == evidence.Deny:
		told := "A reviewer denied this call."
		if c.Verdict.MayHaveRun {
			told = mayHaveRun
		}
		o.decide(c, call.Decision{Result: wire.Deny, By: call.ByHuman, Why: s.Reason, Message: cmp.Or(s.Message, told)})
	case len(c.Needed()) == 0:
		o.decide(c, call.Decision{Result: wire.Allow, By: call.ByHuman, Why: s.Reason})
	}
	return nil
}

func (o op) decide(c *call.Call, d call.Decision) {
	// The platform's limit is unknown; this much is safe.
	if message := []rune(d.Message); len(message) > MaxMessage {
		d.Message = string(message[:MaxMessage-1]) + "…"
	}
	d.Policy = o.policy.Version()
	o.appendOn(c, call.KindDecision, d)
}
