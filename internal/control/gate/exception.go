package gate

import (
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// ExceptionAuthority says whether the holder of account may dispose of x.
func ExceptionAuthority(account *service.Account, state *service.State, s *call.Session, x *call.Exception, now time.Time) Authority {
	switch {
	case !x.Open():
		return refuse("This exception has a disposition.")
	case barred(account, now) != "":
		return refuse(barred(account, now))
	}
	a := Authority{
		Subject: evidence.Subject{Session: x.Session, Exception: x.ID, Entry: x.Latest.Seq},
		Roles:   state.ApproverRoles(account, s.Workflow, now),
		Choices: []Choice{
			{Decision: evidence.Accept, Meaning: "Disposition of this exception as acceptable"},
			{Decision: evidence.Correct, Meaning: "Disposition of this exception as corrected, or taken up in another record"},
		},
	}
	switch {
	case len(a.Roles) == 0:
		return refuse("A disposition needs an approver's role that the policy names, in this session's workflow.")
	case x.Cause == call.CauseDrift && state.Started(account, s.StartedBy):
		return refuse("You started this session, so someone else must settle its drift.")
	case x.Cause == call.CauseDrift:
		a.Choices[0].Meaning, a.Choices[0].NeedsRetest = "Acceptance of this configuration for this session, so that rules allow its calls again", true
	}
	return a
}

func (o op) exception(id string) (*call.Ledger, *call.Exception, error) {
	session := o.SessionOf(id)
	if session == "" {
		return nil, nil, store.ErrNotFound
	}
	l := o.Ledger(session)
	return l, l.Exception(id), nil
}

func (o op) exceptionAct(account *service.Account, subject evidence.Subject) (act, error) {
	l, x, err := o.exception(subject.Exception)
	if err != nil {
		return act{}, err
	}
	return act{
		Authority: ExceptionAuthority(account, o.Service(), &l.Session, x, o.Now()), session: l.ID, key: x.ID,
		then: func(evidence.Statement) error {
			o.checkBaseline(l) // a drift that is said to be corrected may still be there
			return nil
		},
	}, nil
}

// Works reports whether an account takes part in the work, and so can own things, stop agents
// and propose policies. Auditors and programs do not.
func Works(a *service.Account, now time.Time) bool {
	return a != nil && !a.Token && len(a.Roles(now)) > 0 && !a.Has(service.Auditor, now)
}

const onlyReads Refusal = "Your account only reads."

// OwnCall makes owner.User the person who looks after a waiting call, or nobody if that is empty.
func (g *Gate) OwnCall(session, id string, owner call.Owner) error {
	return g.update(func(o op) error {
		if !wire.ValidID(session) {
			return store.ErrNotFound
		}
		l := o.Ledger(session)
		switch c := l.Call(id); {
		case c == nil:
			return store.ErrNotFound
		case !c.Waiting():
			return Refusal("This call no longer waits.")
		case owner.User != "" && !CallAuthority(o.Service().Accounts[owner.User], o.Service(), &l.Session, c, o.Now()).Wanted():
			return Refusal("Only someone who can sign this call can own it.")
		}
		return o.own(session, id, call.Owner{User: owner.User, By: owner.By})
	})
}

// OwnException sets who looks after an open exception, and by when.
func (g *Gate) OwnException(id string, owner call.Owner) error {
	return g.update(func(o op) error {
		l, x, err := o.exception(id)
		switch {
		case err != nil:
			return err
		case !x.Open():
			return Refusal("This exception has a disposition.")
		case owner.User != "" && !Works(o.Service().Accounts[owner.User], o.Now()):
			return Refusal("That account cannot own an exception.")
		}
		owner.Due = owner.Due.UTC()
		return o.own(l.ID, id, owner)
	})
}

func (o op) own(session, key string, owner call.Owner) error {
	if !Works(o.Service().Accounts[owner.By], o.Now()) {
		return onlyReads
	}
	o.Append(store.Record{Kind: call.KindOwner, Session: session, Key: key, Data: owner})
	return nil
}
