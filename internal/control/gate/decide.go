package gate

import (
	"cmp"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

func (o op) subjectCall(subject evidence.Subject) (*call.Ledger, *call.Call, error) {
	if !wire.ValidID(subject.Session) {
		return nil, nil, store.ErrNotFound
	}
	l := o.Ledger(subject.Session)
	c := l.Call(subject.Call)
	if c == nil || c.Class == "" {
		return nil, nil, store.ErrNotFound
	}
	return l, c, nil
}

// callAct is the signing of a call. A denial decides it, and so does the last approval it needs.
func (o op) callAct(account *service.Account, subject evidence.Subject) (act, error) {
	l, c, err := o.subjectCall(subject)
	if err != nil {
		return act{}, err
	}
	if c.Verdict != nil {
		o.judge(l, c) // in case a doubt has arisen
	}
	now := o.Now()
	o.lapseApprovals(l, c)
	return act{
		Authority: authority.ForCall(account, o.Service(), &l.Session, c, now), session: l.ID, key: c.ID,
		standIn: func(role string) string {
			if place, _ := c.Place(role, now); place != role {
				return place
			}
			return ""
		},
		then: func(s evidence.Statement) error {
			told := "A reviewer denied this call."
			if c.Verdict.MayHaveRun {
				told = mayHaveRun
			}
			switch {
			case s.Decision == evidence.Deny:
				o.decide(c, call.Decision{Result: wire.Deny, By: call.ByHuman, Why: s.Reason, Message: cmp.Or(s.Message, told)})
			case len(c.Needed()) == 0:
				o.decide(c, call.Decision{Result: wire.Allow, By: call.ByHuman, Why: s.Reason})
			}
			return nil
		},
	}, nil
}
