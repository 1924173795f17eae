package gate

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

func (o op) exception(id string) (*call.Ledger, *call.Exception, error) {
	session := o.SessionOf(id)
	if session == "" {
		return nil, nil, store.ErrNotFound
	}
	l := o.Ledger(session)
	return l, l.Exception(id), nil
}

// recheckBaseline follows a disposition, since a drift that is said to be corrected may still be there.
func (o op) recheckBaseline(s evidence.Statement) error {
	o.checkBaseline(o.Ledger(s.Subject.Session))
	return nil
}

const onlyReads authority.Refusal = "Your account only reads."

// OwnCall makes owner.User the person who looks after a waiting call, or nobody if that is empty.
func (g *Gate) OwnCall(session, id string, owner call.Owner) error {
	return g.update(func(o op) error {
		if !wire.ValidID(session) {
			return store.ErrNotFound
		}
		l := o.Ledger(session)
		switch c := l.Call(id); {
		case c == nil || o.isLimitedElsewhere(owner.By, l.Workflow):
			return store.ErrNotFound
		case !c.Waiting():
			return authority.Refusal("This call no longer waits.")
		case owner.User != "" && !o.signer(owner.User).ForCall(&l.Session, c).Wanted():
			return authority.Refusal("Only someone who can sign this call can own it.")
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
		case o.isLimitedElsewhere(owner.By, l.Workflow):
			return store.ErrNotFound
		case !x.Open():
			return authority.Refusal("This exception has a disposition.")
		case owner.User != "" && !authority.CanOwn(o.Service().Accounts[owner.User], l.Workflow, o.Now()):
			return authority.Refusal("That account cannot own an exception.")
		case !owner.Due.IsZero() && owner.Due.Before(o.Now()) && !owner.Due.Equal(x.Due):
			return authority.Refusal("That due date has passed. Choose today or a later day.")
		}
		owner.Due = owner.Due.UTC()
		return o.own(l.ID, id, owner)
	})
}

func (o op) own(session, key string, owner call.Owner) error {
	if !authority.CanOperate(o.Service().Accounts[owner.By], o.Now()) {
		return onlyReads
	}
	o.Append(store.Record{Kind: call.KindOwner, Session: session, Key: key, Data: owner})
	return nil
}
